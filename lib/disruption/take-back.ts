import { type Scene, sizeAfterRemovals, supplyOf, takesPods } from '../cluster/cluster-state.ts';
import { removalReasonOf } from '../cluster/formats/drain-record.ts';
import { isPresent } from '../cluster/pod.ts';
import { type Machine, siteOf, withDrainRecord } from '../cluster/state-node.ts';
import type { Release } from '../drain/marks.ts';
import { isRetractable, withoutRemoval } from '../drain/removal.ts';
import type { NodeDecision } from '../planner/pool-plan.ts';
import { by } from '../primitives/collections.ts';
import { decideGrowth, type Growth } from '../provisioning/scale-up.ts';
import { Order } from '../provisioning/scale-up-plan.ts';
import { addUnlaunched, layOut } from '../provisioning/upcoming-nodes.ts';
import { seatAll } from '../scheduling/bin-packing.ts';
import { protectionOf } from './blockers.ts';

type Wanted = [Machine, Release][];

/** Calls off the scale-downs whose nodes are wanted after all, and then grows for what they cannot take. */
export function takeBackAndGrow(before: Scene): { scene: Scene; takenBack: NodeDecision[]; growth: Growth } {
  const takenBack: NodeDecision[] = [];
  for (let scene = before; ; ) {
    const { now } = scene;
    const growth = decideGrowth(scene);
    const leaving = scene.machines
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
      machines: scene.machines.map((machine) => (wanted.has(machine) ? restored(machine, now) : machine)),
    };
  }
}

function restored(machine: Machine, now: number): Machine {
  return withDrainRecord(machine, machine.record && withoutRemoval(machine.record, now));
}

/** A step sees the marks on a node and its pods, but not those on their namespaces. */
function protectedAmong(leaving: Machine[], { inventory }: Scene): Wanted {
  return leaving.flatMap((machine): Wanted => {
    const protection = protectionOf(machine, inventory.namespaces);
    return protection ? [[machine, { reason: protection.reason, detail: protection.detail }]] : [];
  });
}

function noLongerOurs(leaving: Machine[], scene: Scene): Wanted {
  return leaving.flatMap((machine): Wanted => {
    const pool = supplyOf(scene, machine)?.pool;
    const { busy } = scene.inventory;
    if (busy) return [[machine, { reason: 'cluster-busy', detail: busy }]];
    const gate = scene.healthGate ?? pool?.removalBlocker;
    if (gate) return [[machine, { reason: gate.reason, detail: gate.detail }]];
    if (pool?.scaleDown.enabled && !pool.handsOff) return [];
    const { reason = 'node-needed', detail = 'its pool is not to be scaled down' } = pool?.handsOff ?? {};
    return [[machine, { reason, detail }]];
  });
}

function belowFloor(leaving: Machine[], scene: Scene): Wanted {
  return scene.supplies.flatMap((supply) =>
    leaving
      .filter((machine) => supplyOf(scene, machine) === supply)
      .slice(0, Math.max(0, supply.floor - sizeAfterRemovals(scene, supply)))
      .map((machine): Wanted[number] => [machine, { reason: 'at-minimum' }]),
  );
}

/** The leaving nodes are offered only to the pods that find no other place. */
function neededByPods(leaving: Machine[], scene: Scene, { pods, isShort }: Growth): Wanted {
  if (leaving.length === 0 || !isShort) return [];
  const { board } = layOut(
    scene,
    scene.machines.filter((machine) => !leaving.includes(machine)),
  );
  addUnlaunched(board, scene.supplies, Order.forFloors(scene));
  const hosts = leaving.map((machine) => {
    const back = restored(machine, scene.now);
    return { machine, host: board.add(siteOf(back), back.pods, { open: takesPods(back) }) };
  });
  const { left } = board.attempt(() => {
    for (const { host } of hosts) board.close(host);
    return seatAll(board, pods);
  });
  const { seats } = seatAll(board, pods);
  const used = new Set(seats.values());
  if (!left.some((pod) => seats.has(pod))) return [];
  return hosts.filter(({ host }) => used.has(host)).map(({ machine }) => [machine, { reason: 'pods-pending' }]);
}
