import { by } from '../../model/collections.ts';
import { recordOf } from '../../model/drain.ts';
import { isInService } from '../../model/group.ts';
import { isPresent } from '../../model/pod.ts';
import { type Release, withRecord } from '../drain/marks.ts';
import { isRetractable, withoutRemoval } from '../drain/removal.ts';
import { protectionOf } from './blockers.ts';
import type { NodeDecision } from './decision.ts';
import { inTurn } from './growth.ts';
import { addUnlaunched, layOut } from './layout.ts';
import { type Machine, siteOf } from './machines.ts';
import { Order } from './order.ts';
import { seatAll } from './packing.ts';
import { type Scene, supplyOf, takesPods } from './scene.ts';
import type { Supply } from './supply.ts';

/** Calls off the scale-downs whose nodes are wanted after all. Returns the scene as it is then. */
export function takeBack(before: Scene, floors: Map<Supply, number>): { scene: Scene; nodes: NodeDecision[] } {
  const nodes: NodeDecision[] = [];
  let scene = before;
  for (;;) {
    const leaving = scene.machines
      .filter(({ record }) => record && isRetractable(record, scene.now))
      .sort(by(({ pods }) => -pods.filter(isPresent).length));
    const wanted = [protectedAmong, belowFloor, neededByPods].reduce(
      (found, find) => (found.size > 0 || leaving.length === 0 ? found : find(leaving, scene, floors)),
      new Map<Machine, Release>(),
    );
    if (wanted.size === 0) return { scene, nodes };
    for (const [{ node, record }, release] of wanted) {
      const rest = record && withoutRemoval(record, scene.now);
      nodes.push({ node, pool: record?.pool, actions: [{ type: 'uncordon', ...release }], record: rest });
    }
    const machines = scene.machines.map((machine) => (wanted.has(machine) ? restored(machine, scene.now) : machine));
    scene = { ...scene, machines };
  }
}

function restored(machine: Machine, now: number): Machine {
  const node = withRecord(machine.node, machine.record && withoutRemoval(machine.record, now));
  return { ...machine, node, record: recordOf(node), condition: node.kubelet === 'ready' ? 'usable' : 'unready' };
}

/** A step sees the marks on a node and its pods, but not those on their namespaces. */
function protectedAmong(leaving: Machine[], { inventory }: Scene): Map<Machine, Release> {
  return new Map(
    leaving.flatMap((machine): [Machine, Release][] => {
      const protection = protectionOf(machine, inventory.namespaces);
      return protection ? [[machine, { reason: protection.reason, detail: protection.detail }]] : [];
    }),
  );
}

function belowFloor(leaving: Machine[], scene: Scene, floors: Map<Supply, number>): Map<Machine, Release> {
  return new Map(
    scene.supplies.flatMap((supply) => {
      const { group } = supply.pool;
      const going = scene.machines.filter(({ record }) => record?.removal && isInService(group, record.instanceId));
      const lacking = (floors.get(supply) ?? 0) - (group.desired - going.length);
      return leaving
        .filter((machine) => supplyOf(scene, machine) === supply)
        .slice(0, Math.max(0, lacking))
        .map((machine): [Machine, Release] => [machine, { reason: 'at-minimum' }]);
    }),
  );
}

/** The leaving nodes are offered last, so they get only the pods for which one would have to be bought. */
function neededByPods(leaving: Machine[], scene: Scene): Map<Machine, Release> {
  if (scene.pending.length === 0) return new Map();
  const layout = layOut(
    scene,
    scene.machines.filter((machine) => !leaving.includes(machine)),
  );
  addUnlaunched(layout.board, scene.supplies, Order.empty(scene));
  const hosts = leaving.map((machine) => {
    const back = restored(machine, scene.now);
    return { machine, host: layout.board.add(siteOf(back), back.pods, { open: takesPods(back) }) };
  });
  const used = new Set(seatAll(layout.board, inTurn(scene, layout)).seats.values());
  return new Map(
    hosts.filter(({ host }) => used.has(host)).map(({ machine }) => [machine, { reason: 'pods-pending' }]),
  );
}
