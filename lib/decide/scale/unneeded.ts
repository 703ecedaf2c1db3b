import { by } from '../../model/collections.ts';
import { isInService } from '../../model/group.ts';
import { type Action, hold } from '../../model/plan.ts';
import { isPresent, type Pod } from '../../model/pod.ts';
import { SECOND } from '../../model/time.ts';
import type { Board } from '../fit/board.ts';
import type { Host } from '../fit/host.ts';
import { type BudgetFinder, blockerOf, protectionOf, utilizationOf } from './blockers.ts';
import { type Machine, siteOf } from './machines.ts';
import { largestFirst, seatAll } from './packing.ts';
import { isExpendable } from './pending.ts';
import { emptyBoard, type Scene, supplyOf, takesPods } from './scene.ts';
import type { Supply } from './supply.ts';
import { unneededSince } from './taints.ts';

/** A node of a pool that may shrink. */
export interface Candidate {
  machine: Machine;
  supply: Supply;
  /** From when it may go, if it is unneeded until then. */
  ripeAt: number;
  /** Why it is needed. */
  blocker: Action | undefined;
}

/**
 * Takes the nodes away one after another on one board, so each finds room only where the earlier ones left some.
 * Those that have waited longest go first, which keeps a node's verdict the same from pass to pass.
 */
export function findUnneeded(scene: Scene, floors: Map<Supply, number>, budgetsOf: BudgetFinder): Candidate[] {
  if (!scene.machines.some((machine) => shrinkingSupply(scene, machine))) return [];
  const { board, hosts } = layOutFullestFirst(scene);
  const guests = new Map<Host, Pod[]>();
  const rehouse = (pods: Pod[], room: Host['free']): ReturnType<typeof seatAll> =>
    seatAll(
      board,
      largestFirst(
        pods.filter((pod) => isPresent(pod) && !isExpendable(pod, scene.scaling)),
        room,
      ),
    );
  const noteGuests = ({ seats }: ReturnType<typeof seatAll>): void => {
    for (const [pod, host] of seats) guests.set(host, [...(guests.get(host) ?? []), pod]);
  };

  noteGuests(rehouse(scene.pending, {}));
  for (const { machine, host } of hosts.filter((each) => each.machine.condition === 'leaving')) {
    board.vacate(host);
    noteGuests(rehouse(machine.pods, host.site.allocatable));
  }

  const surplus = new Map(
    scene.supplies.map((supply) => [supply, stayingIn(scene, supply) - (floors.get(supply) ?? 0)]),
  );
  const candidates = hosts.toReversed().flatMap(({ machine, host }) => {
    const supply = shrinkingSupply(scene, machine);
    const isEmpty = !guests.has(host) && !machine.pods.some(isPresent);
    return supply ? [{ machine, host, supply, isEmpty, ripeAt: ripeAt(machine, supply, scene.now) }] : [];
  });
  const removal = (machine: Machine, host: Host, supply: Supply): Action | undefined => {
    const spare = surplus.get(supply) ?? 0;
    if (spare <= 0) return hold('at-minimum', `it keeps ${floors.get(supply)}`);
    const move = (): ReturnType<typeof seatAll> => {
      board.vacate(host);
      return rehouse([...machine.pods, ...(guests.get(host) ?? [])], host.site.allocatable);
    };
    const seating = board.attempt(move, ({ left }) => left.length === 0);
    if (seating.left[0]) return hold('no-room-elsewhere', undefined, seating.left[0]);
    noteGuests(seating);
    surplus.set(supply, spare - 1);
    return undefined;
  };
  return candidates
    .sort(
      by(
        ({ isEmpty }) => !isEmpty,
        (each) => each.ripeAt,
      ),
    )
    .map(({ machine, host, supply, ripeAt }) => ({
      machine,
      supply,
      ripeAt,
      blocker: objectionTo(machine, supply, scene, board, budgetsOf) ?? removal(machine, host, supply),
    }));
}

function layOutFullestFirst(scene: Scene): { board: Board; hosts: { machine: Machine; host: Host }[] } {
  const board = emptyBoard(scene);
  const hosts = scene.machines
    .map((machine) => ({
      machine,
      mayGo: shrinkingSupply(scene, machine) !== undefined,
      ...utilizationOf(machine, false),
    }))
    .sort(
      by(
        ({ mayGo }) => mayGo,
        ({ share }) => -share,
        ({ machine }) => machine.node.name,
      ),
    )
    .map(({ machine }) => ({ machine, host: board.add(siteOf(machine), machine.pods, { open: takesPods(machine) }) }));
  return { board, hosts };
}

function shrinkingSupply(scene: Scene, machine: Machine): Supply | undefined {
  const { condition, node, record, instance } = machine;
  const supply = supplyOf(scene, machine);
  if (!supply || supply.pool.handsOff || !supply.pool.scaleDown.enabled) return undefined;
  const isKnown = instance && isInService(supply.pool.group, instance.id) && (node.drain === undefined || record);
  return isKnown && node.compute === 'ec2' && (condition === 'usable' || condition === 'unready') ? supply : undefined;
}

/** Nodes that have yet to come do not count, since they may never. */
function stayingIn({ machines }: Scene, { pool: { group } }: Supply): number {
  const own = machines.filter((machine) => machine.group === group);
  const going = own.filter(({ record }) => record?.removal && isInService(group, record.instanceId));
  return Math.min(group.desired - going.length, own.filter(({ condition }) => condition !== 'leaving').length);
}

function ripeAt({ node, condition }: Machine, { pool: { scaleDown } }: Supply, now: number): number {
  const since = unneededSince(node) ?? now - (now % SECOND);
  return since + (condition === 'unready' ? scaleDown.unreadyAfter : scaleDown.after);
}

function objectionTo(
  machine: Machine,
  { pool: { scaleDown } }: Supply,
  scene: Scene,
  board: Board,
  budgetsOf: BudgetFinder,
): Action | undefined {
  const { resource, share } = utilizationOf(machine, scaleDown.ignoreDaemonSets);
  const threshold = resource === 'gpu' ? scaleDown.gpuUtilization : scaleDown.utilization;
  if (share >= threshold) {
    return hold('node-in-use', `${percent(share)} of its ${resource}, and it may go below ${percent(threshold)}`);
  }
  const protection = protectionOf(machine, scene.inventory.namespaces);
  if (protection) return protection;
  for (const pod of machine.pods.filter(isPresent)) {
    const blocker = blockerOf(pod, scene, board, budgetsOf(pod));
    if (blocker) return blocker;
  }
  return undefined;
}

function percent(share: number): string {
  return `${Math.round(share * 100)}%`;
}
