import { type Scene, sizeAfterRemovals, supplyOf, takesPods } from '../cluster/cluster-state.ts';
import { removalReasonOf } from '../cluster/formats/drain-record.ts';
import { isPresent } from '../cluster/pod.ts';
import { type StateNode, toSimulatedNode, withDrainRecord } from '../cluster/state-node.ts';
import type { Release } from '../drain/marks.ts';
import { isRetractable, withoutRemoval } from '../drain/removal.ts';
import type { NodeDecision } from '../planner/pool-plan.ts';
import { by } from '../primitives/collections.ts';
import { decideGrowth, type Growth } from '../provisioning/scale-up.ts';
import { Order } from '../provisioning/scale-up-plan.ts';
import { addUnlaunched, layOut } from '../provisioning/upcoming-nodes.ts';
import { schedulePods } from '../scheduling/bin-packing.ts';
import { protectionOf } from './blockers.ts';

type Wanted = [StateNode, Release][];

/** Calls off the scale-downs whose nodes are wanted after all, and then grows for what they cannot take. */
export function takeBackAndGrow(before: Scene): { scene: Scene; takenBack: NodeDecision[]; growth: Growth } {
  const takenBack: NodeDecision[] = [];
  for (let scene = before; ; ) {
    const { now } = scene;
    const growth = decideGrowth(scene);
    const leaving = scene.stateNodes
      .filter(({ record }) => record && removalReasonOf(record) === 'scale-down' && isRetractable(record, now))
      .sort(by(({ pods }) => -pods.filter(isPresent).length));
    const forced = [...protectedAmong(leaving, scene), ...noLongerOurs(leaving, scene), ...belowFloor(leaving, scene)];
    const wanted = new Map(forced.length > 0 ? forced : neededByPods(leaving, scene, growth));
    if (wanted.size === 0) return { scene, takenBack, growth };
    for (const [{ node, record }, release] of wanted) {
      takenBack.push({
        node,
        pool: record?.pool,
        actions: [{ type: 'uncordon', ...release }],
        record: record && withoutRemoval(record, now),
      });
    }
    scene = {
      ...scene,
      stateNodes: scene.stateNodes.map((stateNode) => (wanted.has(stateNode) ? restored(stateNode, now) : stateNode)),
    };
  }
}

function restored(stateNode: StateNode, now: number): StateNode {
  return withDrainRecord(stateNode, stateNode.record && withoutRemoval(stateNode.record, now));
}

/** A step sees the marks on a node and its pods, but not those on their namespaces. */
function protectedAmong(leaving: StateNode[], { scalingData }: Scene): Wanted {
  return leaving.flatMap((stateNode): Wanted => {
    const protection = protectionOf(stateNode, scalingData.namespaces);
    return protection ? [[stateNode, { reason: protection.reason, detail: protection.detail }]] : [];
  });
}

function noLongerOurs(leaving: StateNode[], scene: Scene): Wanted {
  return leaving.flatMap((stateNode): Wanted => {
    const pool = supplyOf(scene, stateNode)?.pool;
    const { busy } = scene.scalingData;
    if (busy) return [[stateNode, { reason: 'cluster-busy', detail: busy }]];
    const gate = scene.healthGate ?? pool?.removalBlocker;
    if (gate) return [[stateNode, { reason: gate.reason, detail: gate.detail }]];
    if (pool?.scaleDown.enabled && !pool.handsOff) return [];
    const { reason = 'node-needed', detail = 'its pool is not to be scaled down' } = pool?.handsOff ?? {};
    return [[stateNode, { reason, detail }]];
  });
}

function belowFloor(leaving: StateNode[], scene: Scene): Wanted {
  return scene.supplies.flatMap((supply) =>
    leaving
      .filter((stateNode) => supplyOf(scene, stateNode) === supply)
      .slice(0, Math.max(0, supply.floor - sizeAfterRemovals(scene, supply)))
      .map((stateNode): Wanted[number] => [stateNode, { reason: 'at-minimum' }]),
  );
}

/** The leaving nodes are offered only to the pods that find no other place. */
function neededByPods(leaving: StateNode[], scene: Scene, { pods, isShort }: Growth): Wanted {
  if (leaving.length === 0 || !isShort) return [];
  const { simulator } = layOut(
    scene,
    scene.stateNodes.filter((stateNode) => !leaving.includes(stateNode)),
  );
  addUnlaunched(simulator, scene.supplies, Order.forFloors(scene));
  const hosts = leaving.map((stateNode) => {
    const back = restored(stateNode, scene.now);
    return { stateNode, host: simulator.add(toSimulatedNode(back), back.pods, { open: takesPods(back) }) };
  });
  const { left } = simulator.fork(() => {
    for (const { host } of hosts) simulator.close(host);
    return schedulePods(simulator, pods);
  });
  const { placements } = schedulePods(simulator, pods);
  const used = new Set(placements.values());
  if (!left.some((pod) => placements.has(pod))) return [];
  return hosts.filter(({ host }) => used.has(host)).map(({ stateNode }) => [stateNode, { reason: 'pods-pending' }]);
}
