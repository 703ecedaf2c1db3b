import type { ScalablePool } from '../cluster/node-pool.ts';
import type { Pod } from '../cluster/pod.ts';
import { compareBy } from '../primitives/collections.ts';
import { findEarliest } from '../primitives/time.ts';
import { schedulePods } from '../scheduling/bin-packing.ts';
import type { NodeInfo } from '../scheduling/node-info.ts';
import type { SchedulingSimulator } from '../scheduling/simulator.ts';
import type { ExpansionOption, NodeEstimate } from './expanders/expander.ts';
import { chooseOption } from './expanders/registry.ts';
import { addNextNode } from './next-nodes.ts';
import type { ExpansionContext } from './pool-fit.ts';
import { couldTake, wasOfNoUse } from './pool-fit.ts';
import type { ScaleUpPlan } from './scale-up-plan.ts';
import { groupSimilarPools } from './similar-groups.ts';

/** The most nodes that one pod may cost in each zone that it cannot use. */
const MAX_DETOURS = 4;

interface Expansion {
  plan: ScaleUpPlan;
  added: NodeInfo[];
  left: Pod[];
}

/** Plans nodes for the pods, from the best pools first, and leaves nodes and pods in the simulation. */
export function expandPools(context: ExpansionContext, pods: Pod[], before: ScaleUpPlan): ScaleUpPlan {
  let [plan, left] = [before, pods];
  let untried = groupSimilarPools([...context.pools.keys()], context.balance);
  while (left.length > 0) {
    const best = chooseOption(untried.map((pools) => createOption(context, pools, left, plan)));
    if (!best) break;
    ({ plan, left } = expand(context, best.pools, left, plan));
    untried = untried.filter((pools) => pools !== best.pools);
  }
  return plan;
}

function createOption(
  context: ExpansionContext,
  pools: ScalablePool[],
  pods: Pod[],
  plan: ScaleUpPlan,
): ExpansionOption {
  let nodes: NodeEstimate[] | undefined;
  // Copied, since the end of the fork takes the pods off again.
  const simulate = (): NodeEstimate[] =>
    expand(context, pools, pods, plan).added.map(({ node, free }) => ({
      allocatable: node.allocatable,
      free: { ...free },
    }));
  return {
    pools,
    failedAt: findEarliest(pools.map((pool) => findLastFailure(context, pool, pods))) ?? 0,
    estimate: () => {
      nodes ??= context.simulator.fork(simulate);
      return nodes;
    },
  };
}

/** When the pool last failed to launch while one of the pods was waiting, or 0. */
function findLastFailure({ simulator }: ExpansionContext, pool: ScalablePool, pods: Pod[]): number {
  const { lastFailedAt = 0 } = pool.scaling.launches;
  const hasWaited = (pod: Pod): boolean =>
    (pod.unschedulableSince ?? 0) <= lastFailedAt && couldTake(simulator, pool, pod);
  return lastFailedAt > 0 && pods.some(hasWaited) ? lastFailedAt : 0;
}

/** Schedules the pods that some similar pools could take, and adds a node to the smallest whenever one finds no room. */
function expand(context: ExpansionContext, pools: ScalablePool[], pods: Pod[], before: ScaleUpPlan): Expansion {
  const { simulator } = context;
  let plan = before;
  const added: NodeInfo[] = [];
  const addNodeFor = (pod: Pod): NodeInfo | undefined => {
    const useful = pools.filter((pool) => couldTake(simulator, pool, pod) && !wasOfNoUse(context, pool, pod));
    const smallestFirst = compareBy<ScalablePool>(
      (pool) => findLastFailure(context, pool, [pod]),
      (pool) => pool.scaling.size + plan.count(pool),
    );
    for (const pool of useful.sort(smallestFirst)) {
      const larger = plan.copy();
      const nodes = simulator.fork(() => launchUntilFit(simulator, pool, pod, larger), Boolean);
      if (!nodes) continue;
      plan = larger;
      added.push(...nodes);
      return nodes.at(-1);
    }
    return undefined;
  };
  const wanted = pods.filter((pod) => pools.some((pool) => couldTake(simulator, pool, pod)));
  const { placements } = schedulePods(simulator, wanted, addNodeFor);
  return { plan, added, left: pods.filter((pod) => !placements.has(pod)) };
}

/** A group that spans zones reaches the one that a pod needs only by launching in the others first. */
function launchUntilFit(
  simulator: SchedulingSimulator,
  pool: ScalablePool,
  pod: Pod,
  plan: ScaleUpPlan,
): NodeInfo[] | undefined {
  const { zones, launches } = pool.scaling;
  const nodes: NodeInfo[] = [];
  while (nodes.length < (zones.length - 1) * MAX_DETOURS + 1 && plan.add(pool, 1) === 1) {
    const nodeInfo = addNextNode(simulator, pool, launches.expected + plan.count(pool) - 1);
    nodes.push(nodeInfo);
    if (simulator.findRefusal(pod, nodeInfo) === undefined) {
      simulator.place(pod, nodeInfo);
      return nodes;
    }
  }
  return undefined;
}
