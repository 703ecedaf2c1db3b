// The cheapest set of nodes across pools, for the pods that have no place.

import type { ClusterState } from '../cluster/cluster-state.ts';
import type { Offering, ScalablePool } from '../cluster/node-pool.ts';
import type { Pod } from '../cluster/pod.ts';
import { anneal } from '../packing/anneal.ts';
import { BurstTrials } from '../packing/burst-trials.ts';
import type { BinSupply, Packing } from '../packing/fill.ts';
import { generatePackings } from '../packing/fill.ts';
import type { NodeOption } from '../packing/node-options.ts';
import { estimateValues, listNodeOptions, measureSize, shortlistOptions } from '../packing/node-options.ts';
import { PodGroups } from '../packing/pod-groups.ts';
import { CROWDING_PREMIUM, isSingleSpot, SpotShares } from '../packing/spot-diversity.ts';
import { sumPrices, varyNodes } from '../packing/vary-nodes.ts';
import { compareBy, groupBy, listDistinct, sumBy } from '../primitives/collections.ts';
import { Random } from '../primitives/random.ts';
import { Allowance } from '../scheduling/search-budget.ts';
import type { NodeSet } from './launch-options.ts';
import { createLauncher, launchOption } from './launch-options.ts';
import type { ExpansionContext } from './pool-fit.ts';
import { findLastFailure, goesByPrice, listUsefulPools, wasOfNoUse } from './pool-fit.ts';
import type { ScaleUpPlan } from './scale-up-plan.ts';
import { groupSimilarPools } from './similar-groups.ts';

/** Of the search budget. */
const PACKING_SHARE = 1 / 32;
const ANNEALING_SHARE = 1 / 16;
/** As a share of a node's mean price. */
const TEMPERATURE = 0.03;
const ROUNDS = 24;
/** Rounds take these in turn. Each is added to a node's price, as a share of the highest, and so leads to larger nodes. */
const SURCHARGES = [0, 0.02, 0, 0.2, 0, 5];
/** A pod that the scheduler leaves over has to wait for another node, and that is seldom well filled. */
const LEFT_OVER_PREMIUM = 1.4;

/** Plans nodes for what it can of the pods, from the best pools first. The rest are left to `expandPools`. */
export function planCheapestNodes(
  state: ClusterState,
  context: ExpansionContext,
  pods: Pod[],
  before: ScaleUpPlan,
): ScaleUpPlan {
  const tiers = listTiers(context, pods);
  let [plan, left] = [before, pods];
  for (const [index, pools] of tiers.entries()) {
    const wanted = new Set(left.filter((pod) => pools.some((pool) => context.listFitting(pod).has(pool))));
    const groups = new PodGroups(context.simulator, [...wanted]);
    const options = listOptions(context, groups, pools);
    // No later tier may have a pod before this one has been asked for it.
    if (!options) break;
    const budget = state.searchBudget / 2 ** index;
    const found = new CheapestNodes(groups, options, plan, SpotShares.of(state.nodes), budget).find();
    [plan, left] = [found.plan, [...left.filter((pod) => !wanted.has(pod)), ...found.left]];
    if (found.left.length > 0 && pools.some((pool) => plan.isOpen(pool))) break;
  }
  return plan;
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
  if (!isPriced && similar.length > 1 && pools.every(({ offerings }) => offerings.every(({ isOwn }) => isOwn)))
    return undefined;
  return listNodeOptions(groups, similar, {
    findPrice: ({ price, capacity }: Offering) => (isPriced ? price : Math.round(measureSize(capacity) * 2) / 2),
    mayTake: (pool, { pods }) => !pods.some((pod) => wasOfNoUse(context, pool, pod)),
  });
}

class CheapestNodes {
  readonly #values: number[];
  readonly #launch: (wanted: NodeOption[]) => NodeSet;

  constructor(
    private readonly groups: PodGroups,
    private readonly options: NodeOption[],
    private readonly before: ScaleUpPlan,
    private readonly spot: SpotShares,
    private readonly budget: number,
  ) {
    this.#values = estimateValues(groups.all, options);
    this.#launch = createLauncher(before, options);
  }

  find(): { plan: ScaleUpPlan; left: Pod[] } {
    const { groups, options } = this;
    const packings: (Packing<NodeOption> & { set: NodeSet })[] = [];
    const allowance = new Allowance(this.budget * PACKING_SHARE);
    for (const packing of generatePackings(groups.all, options, (round) => this.#openSupply(round), allowance)) {
      if (packings.push({ ...packing, set: this.#launch(packing.filled.map(({ bin }) => bin)) }) === ROUNDS) break;
    }
    const [best, ...others] = packings.sort(
      compareBy(
        ({ left }) => sumBy(left.entries(), ([index, count]) => count * (this.#values[index] ?? 0)),
        ({ set }) => this.#measureCost(set),
      ),
    );
    if (!best) return { plan: this.before, left: groups.all.flatMap(({ pods }) => pods) };
    const left = groups.all.flatMap(({ index, pods }) => pods.slice(pods.length - (best.left[index] ?? 0)));
    // With one kind of node there is nothing to choose, and with too few there is nothing to save.
    const hasChoice = listDistinct(options.map(({ room }) => room.join())).length > 1 && left.length === 0;
    return { plan: (hasChoice ? this.#refine([best.set, ...others.map(({ set }) => set)]) : best.set).plan, left };
  }

  #openSupply(round: number): BinSupply<NodeOption> {
    const [plan, spot] = [this.before.copy(), this.spot.replace([], [])];
    const surcharge =
      (SURCHARGES[round % SURCHARGES.length] ?? 0) * Math.max(...this.options.map(({ price }) => price));
    return {
      findPrice: ({ price, zone, sources: [{ pool, offering }] }) =>
        // Of two zones at one price, the emptier wins.
        (price * (spot.isCrowded(offering) ? 1 + CROWDING_PREMIUM : 1) + surcharge) *
        (1 + 1e-6 * plan.countInZone(pool, zone)),
      take: (option) => {
        const launch = launchOption(plan, option);
        if (launch) spot.add(launch.offering);
        return launch !== undefined;
      },
    };
  }

  #measureCost({ nodes, launches }: NodeSet): number {
    const offerings = launches.map(({ offering }) => offering);
    if (!offerings.some(isSingleSpot)) return sumPrices(nodes);
    const shares = this.spot.replace([], offerings);
    return sumBy(
      nodes,
      ({ price, sources: [{ offering }] }) => price * (1 + (3 * CROWDING_PREMIUM * shares.measureExcess(offering)) / 2),
    );
  }

  /** The tightest packing is not the cheapest once the scheduler has had its way with it. */
  #refine(starts: [NodeSet, ...NodeSet[]]): NodeSet {
    const [allowance, random] = [new Allowance(this.budget * ANNEALING_SHARE), new Random()];
    const values = this.#values.map((value) => value * LEFT_OVER_PREMIUM);
    const trials = new BurstTrials(this.groups, this.options, values, allowance, random);
    const options = shortlistOptions(
      this.groups.all,
      this.options,
      starts.flatMap(({ nodes }) => nodes),
    );
    const [{ nodes }] = starts;
    return anneal(
      starts,
      {
        vary: (set) => this.#launch(varyNodes(set.nodes, options, random)),
        score: (set, limit) => {
          const cost = this.#measureCost(set);
          return cost + trials.measureLeft(set.nodes, limit - cost);
        },
        temperature: (TEMPERATURE * sumPrices(nodes)) / nodes.length,
        maxTries: 300 * nodes.length,
      },
      allowance,
      random,
    );
  }
}
