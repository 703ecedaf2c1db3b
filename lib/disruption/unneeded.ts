import { type Scene, sizeAfterRemovals, supplyOf } from '../cluster/cluster-state.ts';
import { isPresent, type Pod } from '../cluster/pod.ts';
import type { Machine } from '../cluster/state-node.ts';
import { unneededSince } from '../cluster/taints.ts';
import { type Action, hold } from '../planner/plan.ts';
import { by } from '../primitives/collections.ts';
import { SECOND } from '../primitives/time.ts';
import type { Supply } from '../provisioning/next-nodes.ts';
import { findSetAside } from './blockers.ts';
import { type BudgetFinder, objectionTo } from './scale-down-blockers.ts';
import { Rehearsal } from './simulation.ts';
import { ZoneBalance } from './zones.ts';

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
  const mayGo = new Set(scene.machines.filter((machine) => shrinkingSupply(scene, machine)));
  if (mayGo.size === 0) return [];
  const rehearsal = new Rehearsal(scene, awaited, mayGo);
  for (const machine of scene.machines.filter(({ condition }) => condition === 'leaving')) rehearsal.evacuate(machine);

  const surplus = new Map(scene.supplies.map((supply) => [supply, stayingIn(scene, supply) - supply.floor]));
  const zones = new ZoneBalance(scene);
  const remove = (machine: Machine, supply: Supply): Action | undefined => {
    const [coming] = awaited.get(machine.node.name) ?? [];
    if (coming) return hold('pod-expected', undefined, coming);
    const spare = surplus.get(supply) ?? 0;
    if (spare <= 0) return hold('at-minimum', `it keeps ${supply.floor}`);
    const uneven = zones.findLastingBlocker(machine);
    if (uneven) return uneven;
    const [stranded] = rehearsal.board.attempt(
      () => rehearsal.evacuate(machine),
      (left) => left.length === 0,
    );
    if (stranded) return hold('no-room-elsewhere', undefined, stranded);
    surplus.set(supply, spare - 1);
    zones.take(machine);
    return undefined;
  };
  const candidates = rehearsal.emptiestFirst
    .flatMap((machine): Candidate[] => {
      const supply = shrinkingSupply(scene, machine);
      return supply ? [{ machine, supply, ripeAt: ripeAt(machine, supply, scene.now), blocker: undefined }] : [];
    })
    .sort(
      by(
        ({ machine }) => machine.pods.some(isPresent),
        (each) => each.ripeAt,
      ),
    );
  // A removal in one zone can make room for one in another, so those that were refused for that get further turns.
  for (let waiting = candidates, before = Number.POSITIVE_INFINITY; waiting.length < before; ) {
    for (const candidate of waiting) {
      const { machine, supply } = candidate;
      candidate.blocker =
        objectionTo(machine, supply.pool, scene, rehearsal.board, budgetsOf) ?? remove(machine, supply);
    }
    [before, waiting] = [waiting.length, waiting.filter(({ blocker }) => blocker?.reason === 'zones-uneven')];
  }
  return candidates;
}

function shrinkingSupply(scene: Scene, machine: Machine): Supply | undefined {
  const { condition, node, record, instance, member } = machine;
  const supply = supplyOf(scene, machine);
  if (!supply || supply.pool.handsOff || !supply.pool.scaleDown.enabled || supply.isSurging) return undefined;
  const isKnown = instance && member?.lifecycle === 'InService' && (node.drain === undefined || record);
  return isKnown && node.compute === 'ec2' && (condition === 'usable' || condition === 'unready') ? supply : undefined;
}

/** Nodes that have yet to come do not count, since they may never. Nor do those that are set aside. */
function stayingIn(scene: Scene, supply: Supply): number {
  const staying = scene.machines.filter(
    ({ group, condition, node, record }) =>
      group === supply.pool.group && condition !== 'leaving' && !findSetAside(node, record),
  );
  return Math.min(sizeAfterRemovals(scene, supply), staying.length);
}

function ripeAt({ node, condition }: Machine, { pool: { scaleDown } }: Supply, now: number): number {
  const since = unneededSince(node, now) ?? now - (now % SECOND);
  return since + (condition === 'unready' ? scaleDown.unreadyAfter : scaleDown.after);
}
