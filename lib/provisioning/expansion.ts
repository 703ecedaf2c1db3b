import type { ScalablePool } from '../cluster/node-pool.ts';
import type { Pod } from '../cluster/pod.ts';
import { compareBy, groupBy } from '../primitives/collections.ts';
import { findEarliest } from '../primitives/time.ts';
import { schedulePods } from '../scheduling/bin-packing.ts';
import type { NodeInfo } from '../scheduling/node-info.ts';
import { GLANCE } from '../scheduling/search-budget.ts';
import type { ExpansionOption, NodeEstimate } from './expanders/expander.ts';
import { chooseOption } from './expanders/registry.ts';
import type { AddedNode } from './launch-for-pod.ts';
import { launchForPod } from './launch-for-pod.ts';
import type { ExpansionContext } from './pool-fit.ts';
import { findLastFailure, goesByPrice, listUsefulPools, wasOfNoUse } from './pool-fit.ts';
import type { ScaleUpPlan } from './scale-up-plan.ts';
import { groupSimilarPools } from './similar-groups.ts';

/** More pods or nodes than this tell no more about which option is best. */
const SAMPLE_PODS = 1000;
const SAMPLE_NODES = 300;

interface Expansion {
  plan: ScaleUpPlan;
  added: AddedNode[];
  placed: ReadonlyMap<Pod, NodeInfo>;
}

/** Plans nodes for the pods, from the best pools first, and leaves nodes and pods in the simulation. */
export function expandPools(context: ExpansionContext, pods: Pod[], before: ScaleUpPlan): ScaleUpPlan {
  let [plan, left] = [before, pods.filter((pod) => context.listFitting(pod).size > 0)];
  let untried = groupSimilarPools([...context.pools.keys()], context.settings.balance);
  while (left.length > 0 && !context.simulator.isSpent) {
    untried = untried.filter((pools) => pools.some((pool) => plan.isOpen(pool)));
    const sample = drawSample(context, left);
    const best = chooseOption(
      untried.map((pools) => createOption(context, pools, sample, plan)),
      goesByPrice(context, listUsefulPools(context, left)) ? 'price' : 'least-waste',
    );
    if (!best) break;
    const expansion = expand(context, best.pools, left, plan);
    [plan, left] = [expansion.plan, left.filter((pod) => !expansion.placed.has(pod))];
    untried = untried.filter((pools) => pools !== best.pools);
  }
  return plan;
}

/** The same share, and at least one, of the pods that have the same rules and the same choice of pools. */
function drawSample({ simulator, listFitting }: ExpansionContext, pods: Pod[]): Pod[] {
  const byPeers = groupBy(pods, (pod) => simulator.findPeers(pod));
  const nodes = [...byPeers].reduce(
    (most, [peers, { length }]) => Math.max(most, peers?.keepsApartByHost ? length : 0),
    0,
  );
  const stride = Math.ceil(Math.max(pods.length / SAMPLE_PODS, nodes / SAMPLE_NODES));
  const kinds = [...byPeers.values()].flatMap((peers) => [...groupBy(peers, listFitting).values()]);
  const drawn = new Set(kinds.flatMap((alike) => alike.filter((_, index) => index % stride === 0)));
  return pods.filter((pod) => drawn.has(pod));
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
    expand(context, pools, pods, plan).added.map(({ nodeInfo: { node, free }, price }) => ({
      price,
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

/** Schedules the pods that some similar pools could take, and adds a node to the smallest whenever one finds no room. */
function expand(context: ExpansionContext, pools: ScalablePool[], pods: Pod[], before: ScaleUpPlan): Expansion {
  const { simulator, listFitting } = context;
  const plan = before.copy();
  const added: AddedNode[] = [];
  const wanted = pods.filter((pod) => pools.some((pool) => listFitting(pod).has(pool)));
  const followers = new Map(wanted.map((pod, index) => [pod, wanted.length - index - 1]));
  const addNodeFor = (pod: Pod): NodeInfo | undefined => {
    const fitting = listFitting(pod);
    const useful = pools.filter((pool) => fitting.has(pool) && !wasOfNoUse(context, pool, pod));
    const smallestFirst = compareBy<ScalablePool>(
      (pool) => findLastFailure(context, pool, [pod]),
      (pool) => plan.countInPool(pool),
    );
    for (const pool of useful.sort(smallestFirst)) {
      const nodes = launchForPod(simulator, plan, pool, pod, followers.get(pod) ?? 0);
      if (!nodes) continue;
      added.push(...nodes);
      return nodes.at(-1)?.nodeInfo;
    }
    return undefined;
  };
  simulator.spend(pods.length * GLANCE);
  return { plan, added, placed: schedulePods(simulator, wanted, addNodeFor).placements };
}
