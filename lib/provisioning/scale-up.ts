import type { BlockedPod, ClusterState } from '../cluster/cluster-state.ts';
import type { PoolBounds, ScalablePool } from '../cluster/node-pool.ts';
import type { Pod } from '../cluster/pod.ts';
import { pickLargest } from '../cluster/resources.ts';
import type { StateNode } from '../cluster/state-node.ts';
import { takesPods, toSimulatedNode } from '../cluster/state-node.ts';
import { compareBy, groupBy } from '../primitives/collections.ts';
import { MINUTE } from '../primitives/time.ts';
import type { PodSize } from '../scheduling/bin-packing.ts';
import { POD_SIZES, schedulePods, sortLargestFirst } from '../scheduling/bin-packing.ts';
import { expandPools } from './expansion.ts';
import { countUntilEven } from './next-nodes.ts';
import { couldTake, createExpansionContext, mindsZone } from './pool-fit.ts';
import { ScaleUpPlan } from './scale-up-plan.ts';
import { explainPlaced, explainUnplaced, UNMET } from './unhelped-pods.ts';
import type { UpcomingCluster } from './upcoming-nodes.ts';
import { addUnlaunched, simulateUpcoming } from './upcoming-nodes.ts';

const MAX_ROUNDS = 8;

export interface ScaleUp {
  plan: ScaleUpPlan;
  /** The pending pods, in the order in which they were scheduled. */
  pods: Pod[];
  /** Some pod has no place unless a node is launched. */
  isShort: boolean;
  /** The pods that have a place on a node that is there, by its name. */
  nominated: Map<string, Pod[]>;
  /** The pods that each pool's new nodes are for. */
  helped: Map<ScalablePool | undefined, Pod[]>;
  /** The pools that could take a pod for which there is no place. */
  wanted: Set<ScalablePool>;
  unhelped: BlockedPod[];
}

/** How many nodes each pool needs for its floor and for the pending pods. */
export function planScaleUp(state: ClusterState, bounds: PoolBounds): ScaleUp {
  const floors = ScaleUpPlan.reachFloors(state, bounds);
  if (state.pendingPods.length === 0 || !state.config.scaling.enabled) {
    return {
      plan: floors,
      pods: [],
      isShort: false,
      nominated: new Map(),
      helped: new Map(),
      wanted: new Set(),
      unhelped: [],
    };
  }
  const upcoming = simulateUpcoming(state);
  const [best] = POD_SIZES.map((measure) => {
    const pods = orderPods(state, measure);
    return { pods, ...planUntilStable(state, upcoming, pods, floors) };
  }).sort(
    compareBy(
      ({ left }) => left,
      ({ plan }) => plan.total,
    ),
  );
  return upcoming.simulator.fork(() => describeScaleUp(state, upcoming, best?.pods ?? [], best?.plan ?? floors));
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

/** The pods with the least choice of pools come first, so that others do not take their places. */
function orderPods({ scalablePools, pendingPods, emptySimulator }: ClusterState, measure: PodSize): Pod[] {
  const countChoices = (pod: Pod): number =>
    scalablePools.filter((pool) => couldTake(emptySimulator, pool, pod)).length;
  const choices = new Map(pendingPods.map((pod) => [pod, countChoices(pod)]));
  const room = pickLargest(scalablePools.map(({ scaling }) => scaling.room));
  return sortLargestFirst(pendingPods, room, measure).sort(compareBy((pod) => choices.get(pod) ?? 0));
}

/**
 * Adds nodes until the pods find their places just as the next pass will look for them, which knows only how many
 * nodes are coming and not what each was launched for. That pass then has nothing to add.
 */
function planUntilStable(
  state: ClusterState,
  upcoming: UpcomingCluster,
  pods: Pod[],
  floors: ScaleUpPlan,
): { plan: ScaleUpPlan; left: number } {
  const { simulator } = upcoming;
  const padded = new Set<ScalablePool>();
  let [plan, left] = [floors, pods.length];
  for (let round = 0; round < MAX_ROUNDS; round += 1) {
    const larger = simulator.fork(() => {
      addUnlaunched(simulator, state.scalablePools, plan);
      const result = schedulePods(simulator, pods);
      left = result.left.length;
      return expandPools(createExpansionContext(state, upcoming), result.left, plan);
    });
    if (larger.total === plan.total) break;
    for (const pool of state.scalablePools.filter((each) => larger.count(each) > plan.count(each))) {
      const { overProvision, launches } = pool.scaling;
      if (!padded.has(pool)) larger.add(pool, overProvision);
      padded.add(pool);
      if (pods.some((pod) => mindsZone(simulator, pool, pod)))
        larger.add(pool, countUntilEven(pool, launches.expected + larger.count(pool)));
    }
    plan = larger;
  }
  return { plan, left };
}

function describeScaleUp(state: ClusterState, upcoming: UpcomingCluster, pods: Pod[], plan: ScaleUpPlan): ScaleUp {
  const { simulator, ready } = upcoming;
  const planned = addUnlaunched(simulator, state.scalablePools, plan);
  const { placements, left } = schedulePods(simulator, pods);
  const findHelper = (pod: Pod): ScalablePool | undefined => {
    const nodeInfo = placements.get(pod);
    return nodeInfo && planned.get(nodeInfo);
  };
  const sized = state.scalablePools.filter(({ scaling }) => scaling.isSized);
  const onReady = [...placements].filter(([, nodeInfo]) => ready.has(nodeInfo));
  const nominated = [...groupBy(onReady, ([, { node }]) => node.name)];
  return {
    plan,
    pods,
    isShort: left.length > 0 || pods.some(findHelper),
    nominated: new Map(nominated.map(([name, own]) => [name, own.map(([pod]) => pod)])),
    helped: groupBy(pods, findHelper),
    wanted: new Set(sized.filter((pool) => left.some((pod) => couldTake(simulator, pool, pod)))),
    unhelped: [
      ...explainUnplaced(createExpansionContext(state, upcoming), sized, plan, left),
      ...onReady.map(([pod, nodeInfo]) => ({ pod, blocker: explainPlaced(pod, ready.get(nodeInfo), state.now) })),
    ],
  };
}
