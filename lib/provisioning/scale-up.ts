import type { BlockedPod, ClusterState } from '../cluster/cluster-state.ts';
import type { PoolBounds, ScalablePool } from '../cluster/node-pool.ts';
import type { Pod } from '../cluster/pod.ts';
import type { StateNode } from '../cluster/state-node.ts';
import { takesPods, toSimulatedNode } from '../cluster/state-node.ts';
import type { Blocker } from '../planner/blocker.ts';
import { hold } from '../planner/blocker.ts';
import { groupBy } from '../primitives/collections.ts';
import { MINUTE } from '../primitives/time.ts';
import { schedulePods } from '../scheduling/bin-packing.ts';
import { listPlaceless, splitByBudget } from './backlog.ts';
import { explainCheaperOfferings } from './cheaper-offerings.ts';
import type { Estimate } from './estimator.ts';
import { Estimator } from './estimator.ts';
import type { RankedPlan } from './plan-ranking.ts';
import type { ListFitting } from './pool-fit.ts';
import { createExpansionContext, indexFittingPools, listUsefulPools } from './pool-fit.ts';
import { ScaleUpPlan } from './scale-up-plan.ts';
import { explainPlaced, explainUnplaced, UNMET } from './unhelped-pods.ts';
import type { UpcomingCluster } from './upcoming-nodes.ts';
import { addUnlaunched, simulateUpcoming } from './upcoming-nodes.ts';

export interface ScaleUp {
  plan: ScaleUpPlan;
  /** The pending pods, in the order in which they were scheduled. */
  pods: Pod[];
  /** Those that the search's budget did not reach. */
  deferred: Pod[];
  /** Set if the plan is the first of two waves. */
  wave?: Blocker | undefined;
  /** Some pod has no place unless a node is launched. */
  isShort: boolean;
  /** The pods that have a place on a node that is there, by its name. */
  nominated: Map<string, Pod[]>;
  /** The pods that each pool's new nodes are for. */
  helped: Map<ScalablePool | undefined, Pod[]>;
  /** The pools that could take a pod for which there is no place. */
  wanted: Set<ScalablePool>;
  unhelped: BlockedPod[];
  /** For a pool that scales up, why a node that costs less was not taken. */
  cheaper: Map<ScalablePool, Blocker>;
}

/**
 * How many nodes each pool needs for its floor and for the pending pods. A search that spends its budget is begun again
 * with half of that, for the most pressing quarter of the pods that lack a place. What it decides is whole for those,
 * and the next pass goes on to others.
 */
export function planScaleUp(whole: ClusterState, bounds: PoolBounds): ScaleUp {
  const [pending, unseen] = whole.config.scaling.enabled ? splitByBudget(whole) : [[], []];
  const state = { ...whole, pendingPods: pending };
  const floors = ScaleUpPlan.reachFloors(state, bounds);
  const none = {
    nominated: new Map(),
    helped: new Map(),
    wanted: new Set<ScalablePool>(),
    unhelped: [],
    cheaper: new Map(),
  };
  const idle = { plan: floors, pods: [], deferred: [...pending, ...unseen], isShort: false, ...none };
  if (pending.length === 0) return idle;

  const listFitting = indexFittingPools(state);
  const search = (deferred: Pod[], searchBudget: number): ScaleUp | undefined => {
    const upcoming = simulateUpcoming({ ...state, searchBudget });
    const skipped = new Set(deferred);
    const estimator = new Estimator({ ...state, searchBudget }, upcoming, floors, listFitting);
    const { plan, pods, secondWave } = estimator.estimate(pending.filter((pod) => !skipped.has(pod)));
    const scaleUp = upcoming.simulator.isSpent
      ? undefined
      : describeScaleUp(state, upcoming, { ...estimator.place(pods, plan), secondWave }, listFitting);
    return scaleUp && !upcoming.simulator.isSpent ? { ...scaleUp, deferred: [...deferred, ...unseen] } : undefined;
  };
  let found = search([], state.searchBudget);
  const placeless = found ? [] : listPlaceless(state, floors, listFitting);
  for (let count = placeless.length >> 2, share = 2; !found && count > 0; count >>= 2, share *= 2)
    found = search(placeless.slice(count), state.searchBudget / share);
  return found ?? idle;
}

/** A pool that refuses on every pass does not count, or it would keep all the others from scaling down. */
export function addsNodes({ scalablePools, now }: ClusterState, { plan }: ScaleUp): boolean {
  return scalablePools.some((pool) => plan.count(pool) > 0 && now >= (pool.scaling.state.refusedAt ?? 0) + 5 * MINUTE);
}

/** The UIDs of the pending pods that have a place, or are going to. */
export function listHelpedPods({ pendingPods }: ClusterState, { unhelped }: ScaleUp): Set<string> {
  const helped = new Set(pendingPods.map(({ uid }) => uid));
  for (const { pod, blocker } of unhelped) if (UNMET.has(blocker.reason)) helped.delete(pod.uid);
  return helped;
}

/** The names of the cordoned nodes, given as they would be uncordoned, that would take a pod that has no other place. */
export function findNodesForPods(
  state: ClusterState,
  bounds: PoolBounds,
  { pods }: ScaleUp,
  uncordoned: StateNode[],
): Set<string> {
  const names = new Set(uncordoned.map(({ node }) => node.name));
  const { simulator } = simulateUpcoming(
    state,
    state.nodes.filter(({ node }) => !names.has(node.name)),
  );
  addUnlaunched(simulator, state.scalablePools, ScaleUpPlan.reachFloors(state, bounds));
  const offered = uncordoned.map((each) => simulator.add(toSimulatedNode(each), each.pods, { open: takesPods(each) }));

  const { left } = simulator.fork(() => {
    for (const nodeInfo of offered) simulator.close(nodeInfo);
    return schedulePods(simulator, pods);
  });
  const { placements } = schedulePods(simulator, pods);
  const used = left.some((pod) => placements.has(pod)) ? [...placements.values()] : [];
  return new Set(used.map(({ node }) => node.name).filter((name) => names.has(name)));
}

function describeScaleUp(
  state: ClusterState,
  upcoming: UpcomingCluster,
  estimate: Estimate & Pick<RankedPlan, 'secondWave'>,
  listFitting: ListFitting,
): Omit<ScaleUp, 'deferred'> {
  const { ready } = upcoming;
  const { plan, pods, planned, placements, secondWave } = estimate;
  const context = createExpansionContext(state, upcoming, listFitting);
  const findHelper = (pod: Pod): ScalablePool | undefined => {
    const nodeInfo = placements.get(pod);
    return nodeInfo && planned.get(nodeInfo)?.pool;
  };
  const sized = state.scalablePools.filter(({ scaling }) => scaling.isSized);
  const isHeldBack = ({ pod, blocker }: BlockedPod): boolean =>
    secondWave !== undefined && blocker.reason !== 'no-pool-fits' && listUsefulPools(context, [pod]).length > 0;
  const unplaced = explainUnplaced(context, sized, plan, estimate.left).filter((each) => !isHeldBack(each));
  const left = unplaced.map(({ pod }) => pod);
  const heldBack = estimate.left.length - left.length;
  const onReady = [...placements].filter(([, nodeInfo]) => ready.has(nodeInfo));
  const nominated = [...groupBy(onReady, ([, { node }]) => node.name)];
  return {
    plan,
    pods,
    wave:
      secondWave === undefined ? undefined : { ...hold('waiting-for-wave', `about ${heldBack}`), hourly: secondWave },
    isShort: left.length > 0 || pods.some(findHelper),
    nominated: new Map(nominated.map(([name, own]) => [name, own.map(([pod]) => pod)])),
    helped: groupBy(pods, findHelper),
    wanted: new Set(
      [...new Set(left.map(listFitting))].flatMap((pools) => [...pools]).filter(({ scaling }) => scaling.isSized),
    ),
    cheaper: explainCheaperOfferings(state, estimate),
    unhelped: [
      ...unplaced,
      ...onReady.map(([pod, nodeInfo]) => ({ pod, blocker: explainPlaced(pod, ready.get(nodeInfo), state.now) })),
    ],
  };
}
