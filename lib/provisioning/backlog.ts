// Which pending pods go first, when there are more than one pass can decide on.

import type { ClusterState } from '../cluster/cluster-state.ts';
import { canLaunch } from '../cluster/node-pool.ts';
import type { Pod } from '../cluster/pod.ts';
import { formatPodName } from '../cluster/pod.ts';
import { compareBy, groupBy } from '../primitives/collections.ts';
import { takeTurn } from '../primitives/turns.ts';
import { schedulePods } from '../scheduling/bin-packing.ts';
import type { ListFitting } from './pool-fit.ts';
import type { ScaleUpPlan } from './scale-up-plan.ts';
import { addUnlaunched, simulateUpcoming } from './upcoming-nodes.ts';

/** For matching one kind of pod with one pool, and saying why they do not. */
const STEPS_PER_MATCH = 0.5;

const mostPressingFirst = compareBy<Pod>(
  ({ priority }) => -priority,
  ({ createdAt }) => createdAt,
  formatPodName,
);

/** The pods that the budget allows to be matched with every pool, and the others. Half are the most pressing, and the rest take turns. */
export function splitByBudget({
  pendingPods,
  scalablePools,
  searchBudget,
  emptySimulator,
  now,
}: ClusterState): [Pod[], Pod[]] {
  const half = Math.floor(searchBudget / (scalablePools.length * STEPS_PER_MATCH) / 2);
  if (pendingPods.length <= 2 * half) return [pendingPods, []];
  const kinds = [
    ...groupBy(pendingPods.toSorted(mostPressingFirst), (pod) => emptySimulator.findEquivalents(pod)).values(),
  ];
  const chosen = new Set([...kinds.slice(0, half), ...takeTurn(kinds.slice(half), half, now)].flat());
  return [pendingPods.filter((pod) => chosen.has(pod)), pendingPods.filter((pod) => !chosen.has(pod))];
}

/**
 * The pods that fit on no node that is there or on its way, the most pressing first. Those that no pool can scale up
 * for come last, or they would use up every pass's budget.
 */
export function listPlaceless(state: ClusterState, floors: ScaleUpPlan, listFitting: ListFitting): Pod[] {
  const open = state.scalablePools.filter((pool) => canLaunch(pool) && floors.isOpen(pool));
  const hopeless = new Set(state.pendingPods.filter((pod) => !open.some((pool) => listFitting(pod).has(pool))));
  const pods = state.pendingPods.toSorted(mostPressingFirst).sort(compareBy((pod) => hopeless.has(pod)));
  const { simulator } = simulateUpcoming({ ...state, searchBudget: state.searchBudget / 4 });
  addUnlaunched(simulator, state.scalablePools, floors);
  return schedulePods(simulator, pods).left;
}
