// The cheapest set of nodes across pools, for the pods that have no place.

import type { ClusterState } from '../cluster/cluster-state.ts';
import type { Offering, ScalablePool } from '../cluster/node-pool.ts';
import type { Pod } from '../cluster/pod.ts';
import { measureSize } from '../cluster/resources.ts';
import type { NodeOption } from '../packing/node-options.ts';
import { listNodeOptions, shortlistOptions } from '../packing/node-options.ts';
import { PodGroups } from '../packing/pod-groups.ts';
import { SpotShares } from '../packing/spot-diversity.ts';
import { compareBy, groupBy, sumBy } from '../primitives/collections.ts';
import { findCheapestSet } from './node-search.ts';
import { NodeSets } from './node-sets.ts';
import type { ExpansionContext } from './pool-fit.ts';
import { findLastFailure, goesByPrice, listUsefulPools, wasOfNoUse } from './pool-fit.ts';
import type { ScaleUpPlan } from './scale-up-plan.ts';
import { groupSimilarPools } from './similar-groups.ts';
import { findWaves } from './wave-search.ts';

/** Without prices or flexible types, it can only pack one kind of node more tightly, and then only pods that have no rules. */
export function isWorthPacking(context: ExpansionContext, pods: Pod[]): boolean {
  const pools = listUsefulPools(context, pods);
  if (goesByPrice(context, pools) || pools.some(isFlexible)) return true;
  return (
    groupSimilarPools(pools, context.settings.balance).length === 1 &&
    !pods.some((pod) => context.simulator.dependsOnPods(pod))
  );
}

function isFlexible({ offerings }: ScalablePool): boolean {
  return offerings.some(({ isOwn }) => !isOwn);
}

/**
 * Plans nodes for what it can of the pods, from the best pools first. The rest are left to `expandPools`, or to a
 * `secondWave`, whose price is then given.
 */
export function planCheapestNodes(
  state: ClusterState,
  context: ExpansionContext,
  pods: Pod[],
  before: ScaleUpPlan,
  { allowsWaves = false } = {},
): { plan: ScaleUpPlan; secondWave?: number } {
  const tiers = listTiers(context, pods);
  let [plan, left] = [before, pods];
  for (const [index, pools] of tiers.entries()) {
    const wanted = new Set(left.filter((pod) => pools.some((pool) => context.listFitting(pod).has(pool))));
    const groups = new PodGroups(context.simulator, [...wanted]);
    const options = listOptions(context, groups, pools);
    // No later tier may have a pod before this one has been asked for it.
    if (!options) break;
    const budget = state.searchBudget / 2 ** index;
    const terms = { spot: SpotShares.of(state.nodes), balance: context.settings.balance };
    const sets = new NodeSets(groups, options, plan, terms);
    const found = findCheapestSet(sets, budget);
    [plan, left] = [found.set.plan, [...left.filter((pod) => !wanted.has(pod)), ...found.left]];
    const isWhole = index === 0 && found.hadChoice && listUsefulPools(context, left).length === 0;
    const waves = allowsWaves && isWhole && goesByPrice(context, pools) && findWaves(sets, found.set, budget);
    if (waves)
      return {
        plan: sets.launch(waves.first).plan,
        secondWave: sumBy(waves.second, ({ sources: [{ offering }] }) => offering.price ?? 0),
      };
    if (found.left.length > 0 && pools.some((pool) => plan.isOpen(pool))) break;
  }
  return { plan };
}

/** The pools in the order of the expanders that come before price. */
function listTiers(context: ExpansionContext, pods: Pod[]): ScalablePool[][] {
  const ranked = listUsefulPools(context, pods)
    .map((pool) => ({ pool, failedAt: findLastFailure(context, pool, pods), rank: -pool.scaling.priority }))
    .sort(
      compareBy(
        ({ failedAt }) => failedAt,
        ({ rank }) => rank,
      ),
    );
  const tiers = groupBy(ranked, ({ failedAt, rank }) => `${failedAt} ${rank}`);
  return [...tiers.values()].map((tier) => tier.map(({ pool }) => pool));
}

/** Without prices, a node's size stands in for its price, unless that would choose among pools. Then it is undefined. */
function listOptions(context: ExpansionContext, groups: PodGroups, pools: ScalablePool[]): NodeOption[] | undefined {
  const similar = groupSimilarPools(pools, context.settings.balance);
  const isPriced = goesByPrice(context, pools);
  if (!isPriced && similar.length > 1 && !pools.some(isFlexible)) return undefined;
  const options = listNodeOptions(groups, similar, {
    findPrice: ({ price, capacity }: Offering) => (isPriced ? price : Math.round(measureSize(capacity) * 2) / 2),
    mayTake: (pool, { pods }) => !pods.some((pod) => wasOfNoUse(context, pool, pod)),
  });
  return shortlistOptions(groups.all, options);
}
