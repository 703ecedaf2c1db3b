import { type Scene, sizeAfterRemovals, supplyOf } from '../cluster/cluster-state.ts';
import { isPresent, type Pod } from '../cluster/pod.ts';
import type { StateNode } from '../cluster/state-node.ts';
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
  stateNode: StateNode;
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
  const mayGo = new Set(scene.stateNodes.filter((stateNode) => shrinkingSupply(scene, stateNode)));
  if (mayGo.size === 0) return [];
  const rehearsal = new Rehearsal(scene, awaited, mayGo);
  for (const stateNode of scene.stateNodes.filter(({ condition }) => condition === 'leaving'))
    rehearsal.evacuate(stateNode);

  const surplus = new Map(scene.supplies.map((supply) => [supply, stayingIn(scene, supply) - supply.floor]));
  const zones = new ZoneBalance(scene);
  const remove = (stateNode: StateNode, supply: Supply): Action | undefined => {
    const [coming] = awaited.get(stateNode.node.name) ?? [];
    if (coming) return hold('pod-expected', undefined, coming);
    const spare = surplus.get(supply) ?? 0;
    if (spare <= 0) return hold('at-minimum', `it keeps ${supply.floor}`);
    const uneven = zones.findLastingBlocker(stateNode);
    if (uneven) return uneven;
    const [stranded] = rehearsal.simulator.fork(
      () => rehearsal.evacuate(stateNode),
      (left) => left.length === 0,
    );
    if (stranded) return hold('no-room-elsewhere', undefined, stranded);
    surplus.set(supply, spare - 1);
    zones.take(stateNode);
    return undefined;
  };
  const candidates = rehearsal.emptiestFirst
    .flatMap((stateNode): Candidate[] => {
      const supply = shrinkingSupply(scene, stateNode);
      return supply ? [{ stateNode, supply, ripeAt: ripeAt(stateNode, supply, scene.now), blocker: undefined }] : [];
    })
    .sort(
      by(
        ({ stateNode }) => stateNode.pods.some(isPresent),
        (each) => each.ripeAt,
      ),
    );
  // A removal in one zone can make room for one in another, so those that were refused for that get further turns.
  for (let waiting = candidates, before = Number.POSITIVE_INFINITY; waiting.length < before; ) {
    for (const candidate of waiting) {
      const { stateNode, supply } = candidate;
      candidate.blocker =
        objectionTo(stateNode, supply.pool, scene, rehearsal.simulator, budgetsOf) ?? remove(stateNode, supply);
    }
    [before, waiting] = [waiting.length, waiting.filter(({ blocker }) => blocker?.reason === 'zones-uneven')];
  }
  return candidates;
}

function shrinkingSupply(scene: Scene, stateNode: StateNode): Supply | undefined {
  const { condition, node, record, instance, member } = stateNode;
  const supply = supplyOf(scene, stateNode);
  if (!supply || supply.pool.handsOff || !supply.pool.scaleDown.enabled || supply.isSurging) return undefined;
  const isKnown = instance && member?.lifecycle === 'InService' && (node.drain === undefined || record);
  return isKnown && node.compute === 'ec2' && (condition === 'usable' || condition === 'unready') ? supply : undefined;
}

/** Nodes that have yet to come do not count, since they may never. Nor do those that are set aside. */
function stayingIn(scene: Scene, supply: Supply): number {
  const staying = scene.stateNodes.filter(
    ({ group, condition, node, record }) =>
      group === supply.pool.group && condition !== 'leaving' && !findSetAside(node, record),
  );
  return Math.min(sizeAfterRemovals(scene, supply), staying.length);
}

function ripeAt({ node, condition }: StateNode, { pool: { scaleDown } }: Supply, now: number): number {
  const since = unneededSince(node, now) ?? now - (now % SECOND);
  return since + (condition === 'unready' ? scaleDown.unreadyAfter : scaleDown.after);
}
