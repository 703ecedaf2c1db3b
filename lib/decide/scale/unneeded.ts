import { by, remember } from '../../model/collections.ts';
import { type Action, hold } from '../../model/plan.ts';
import { isPresent, type Pod } from '../../model/pod.ts';
import { SECOND } from '../../model/time.ts';
import type { Board } from '../fit/board.ts';
import type { Host } from '../fit/host.ts';
import { type BudgetFinder, objectionTo } from './blockers.ts';
import { type Machine, siteOf } from './machines.ts';
import { largestFirst, seatAll } from './packing.ts';
import { isExpendable } from './pending.ts';
import { emptyBoard, type Scene, sizeAfterRemovals, supplyOf, takesPods } from './scene.ts';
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
export function findUnneeded(scene: Scene, awaited: Map<string, Pod[]>, budgetsOf: BudgetFinder): Candidate[] {
  if (!scene.machines.some((machine) => shrinkingSupply(scene, machine))) return [];
  const rehearsal = new Rehearsal(scene, awaited);
  for (const machine of scene.machines.filter(({ condition }) => condition === 'leaving')) rehearsal.evacuate(machine);

  const surplus = new Map(scene.supplies.map((supply) => [supply, stayingIn(scene, supply) - supply.floor]));
  const remove = (machine: Machine, supply: Supply): Action | undefined => {
    const [coming] = awaited.get(machine.node.name) ?? [];
    if (coming) return hold('pod-expected', undefined, coming);
    const spare = surplus.get(supply) ?? 0;
    if (spare <= 0) return hold('at-minimum', `it keeps ${supply.floor}`);
    const [stranded] = rehearsal.board.attempt(
      () => rehearsal.evacuate(machine),
      (left) => left.length === 0,
    );
    if (stranded) return hold('no-room-elsewhere', undefined, stranded);
    surplus.set(supply, spare - 1);
    return undefined;
  };
  return rehearsal.emptiestFirst
    .flatMap((machine) => {
      const supply = shrinkingSupply(scene, machine);
      return supply ? [{ machine, supply, ripeAt: ripeAt(machine, supply, scene.now) }] : [];
    })
    .sort(
      by(
        ({ machine }) => machine.pods.some(isPresent),
        (each) => each.ripeAt,
      ),
    )
    .map(({ machine, supply, ripeAt }) => ({
      machine,
      supply,
      ripeAt,
      blocker:
        objectionTo(machine, supply.pool.scaleDown, scene, rehearsal.board, budgetsOf) ?? remove(machine, supply),
    }));
}

/** The cluster with pods moved about. They go to the fullest nodes, which are the least likely to go themselves. */
class Rehearsal {
  readonly board: Board;
  readonly #hosts = new Map<Machine, Host>();
  readonly #guests = new Map<Host, Set<Pod>>();

  constructor(
    private readonly scene: Scene,
    awaited: Map<string, Pod[]>,
  ) {
    this.board = emptyBoard(scene);
    const mayGo = new Set(scene.machines.filter((machine) => shrinkingSupply(scene, machine)));
    const fullestFirst = by<Machine>(
      (machine) => mayGo.has(machine),
      ({ utilization }) => -utilization.overall.share,
    );
    for (const machine of scene.machines.toSorted(fullestFirst)) {
      const pods = [...machine.pods, ...(awaited.get(machine.node.name) ?? [])];
      this.#hosts.set(machine, this.board.add(siteOf(machine), pods, { open: takesPods(machine) }));
    }
  }

  get emptiestFirst(): Machine[] {
    return [...this.#hosts.keys()].reverse();
  }

  /** Moves the node's pods, and those that earlier removals sent there. Returns the ones that find no place. */
  evacuate(machine: Machine): Pod[] {
    const host = this.#hosts.get(machine);
    if (!host) return [];
    // A move that was taken back has left its pods in the list, but not on the host.
    const guests = [...(this.#guests.get(host) ?? [])].filter((pod) => host.tenants.has(pod));
    const moving = [...machine.pods, ...guests].filter(
      (pod) => isPresent(pod) && !isExpendable(pod, this.scene.scaling),
    );
    this.board.vacate(host);
    const { seats, left } = seatAll(this.board, largestFirst(moving, host.site.allocatable));
    for (const [pod, seat] of seats) remember(this.#guests, seat, () => new Set<Pod>()).add(pod);
    return left;
  }
}

function shrinkingSupply(scene: Scene, machine: Machine): Supply | undefined {
  const { condition, node, record, instance, member } = machine;
  const supply = supplyOf(scene, machine);
  if (!supply || supply.pool.handsOff || !supply.pool.scaleDown.enabled) return undefined;
  const isKnown = instance && member?.lifecycle === 'InService' && (node.drain === undefined || record);
  return isKnown && node.compute === 'ec2' && (condition === 'usable' || condition === 'unready') ? supply : undefined;
}

/** Nodes that have yet to come do not count, since they may never. */
function stayingIn(scene: Scene, supply: Supply): number {
  const staying = scene.machines.filter(
    ({ group, condition }) => group === supply.pool.group && condition !== 'leaving',
  );
  return Math.min(sizeAfterRemovals(scene, supply), staying.length);
}

function ripeAt({ node, condition }: Machine, { pool: { scaleDown } }: Supply, now: number): number {
  const since = unneededSince(node) ?? now - (now % SECOND);
  return since + (condition === 'unready' ? scaleDown.unreadyAfter : scaleDown.after);
}
