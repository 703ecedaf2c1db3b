import type { Pod } from '../cluster/pod.ts';
import { anneal } from '../packing/anneal.ts';
import { BurstTrials } from '../packing/burst-trials.ts';
import type { BinSupply, Packing } from '../packing/fill.ts';
import { generatePackings } from '../packing/fill.ts';
import type { NodeOption } from '../packing/node-options.ts';
import { estimateLoneValues, estimateValues } from '../packing/node-options.ts';
import type { PodGroups } from '../packing/pod-groups.ts';
import { CROWDING_PREMIUM, isSingleSpot, type SpotShares } from '../packing/spot-diversity.ts';
import { sumPrices, varyNodes } from '../packing/vary-nodes.ts';
import { addVector, hasRoom, type Vector } from '../packing/vectors.ts';
import { compareBy, listDistinct, sumBy } from '../primitives/collections.ts';
import { Random } from '../primitives/random.ts';
import { Allowance } from '../scheduling/search-budget.ts';
import type { NodeSet } from './launch-options.ts';
import { createLauncher, launchOption } from './launch-options.ts';
import type { ScaleUpPlan } from './scale-up-plan.ts';

/** Of the search budget. */
const PACKING_SHARE = 1 / 64;
const ANNEALING_SHARE = 1 / 16;
const ROUNDS = 24;
/** Rounds take these in turn. Each is added to a node's price, as a share of the highest, and so leads to larger nodes. */
const SURCHARGES = [0, 0.02, 0, 0.2, 0, 5];
/** A pod that the scheduler leaves over has to wait for another node. */
const LEFT_OVER_PREMIUM = 1.25;
/** It counts this many times more where the limits allow no other node. */
const NO_FURTHER_NODE = 100;
/** The plan has to hold every pod, and a set that costs less than this share of the tightest packing will not. */
const LEAST_SHARE = 0.98;
/** As a share of a node's mean price. */
const TEMPERATURE = 0.08;

interface SearchTerms {
  spot: SpotShares;
  balance: boolean;
  budget: number;
}

type PackedSet = NodeSet & Pick<Packing<NodeOption>, 'left'>;

/** Finds the set of some options that costs least, once the scheduler has placed the pods on it. */
export class NodeSearch {
  readonly #values: number[];
  readonly #demand: Vector;
  readonly #launch: (wanted: NodeOption[]) => NodeSet;

  constructor(
    private readonly groups: PodGroups,
    private readonly options: NodeOption[],
    private readonly before: ScaleUpPlan,
    private readonly terms: SearchTerms,
  ) {
    this.#values = estimateValues(groups.all, options);
    this.#demand = groups.toVector({});
    for (const { requests, pods } of groups.all) addVector(this.#demand, requests, pods.length);
    this.#launch = createLauncher(before, options);
  }

  /** `left` are the pods that the limits leave no node for. */
  find(): { plan: ScaleUpPlan; left: Pod[] } {
    const { groups, options } = this;
    const highest = Math.max(...options.map(({ price }) => price));
    const [best, ...others] = this.#pack(
      ROUNDS,
      (round) => () => highest * (SURCHARGES[round % SURCHARGES.length] ?? 0),
    ).sort(
      compareBy(
        ({ left }) => sumBy(left.entries(), ([index, count]) => count * (this.#values[index] ?? 0)),
        (set) => this.#measureCost(set),
      ),
    );
    if (!best) return { plan: this.before, left: groups.all.flatMap(({ pods }) => pods) };
    const left = groups.all.flatMap(({ index, pods }) => pods.slice(pods.length - (best.left[index] ?? 0)));
    // With one kind of node there is nothing to choose, and with too few there is nothing to save.
    const hasChoice = listDistinct(options.map(({ room }) => room.join())).length > 1 && left.length === 0;
    return { plan: (hasChoice ? this.#refine([best, ...others]) : best).plan, left };
  }

  #pack(
    rounds: number,
    findSurcharge: (round: number) => (option: NodeOption) => number,
    share = PACKING_SHARE,
  ): PackedSet[] {
    const sets: PackedSet[] = [];
    const openSupply = (round: number): BinSupply<NodeOption> => this.#openSupply(findSurcharge(round));
    for (const { filled, left } of generatePackings(
      this.groups.all,
      this.options,
      openSupply,
      new Allowance(this.terms.budget * share),
    ))
      if (sets.push({ ...this.#launch(filled.map(({ bin }) => bin)), left }) === rounds) break;
    return sets;
  }

  #openSupply(findSurcharge: (option: NodeOption) => number): BinSupply<NodeOption> {
    const [plan, spot] = [this.before.copy(), this.terms.spot.replace([], [])];
    return {
      findPrice: (option) => {
        const [{ pool, offering }] = option.sources;
        const price = option.price * (spot.isCrowded(offering) ? 1 + CROWDING_PREMIUM : 1) + findSurcharge(option);
        // Of two at one price, the one that has fewer nodes wins.
        return this.terms.balance ? price * (1 + 1e-6 * plan.countInZone(pool, option.zone)) : price;
      },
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
    const shares = this.terms.spot.replace([], offerings);
    return sumBy(
      nodes,
      ({ price, sources: [{ offering }] }) => price * (1 + CROWDING_PREMIUM * shares.measureExcess(offering)),
    );
  }

  #hasRoom(nodes: NodeOption[]): boolean {
    const room = this.groups.toVector({});
    for (const node of nodes) addVector(room, node.room, 1);
    return hasRoom(room, this.#demand);
  }

  #refine(starts: [NodeSet, ...NodeSet[]]): NodeSet {
    const [allowance, random] = [new Allowance(this.terms.budget * ANNEALING_SHARE), new Random()];
    const values = estimateLoneValues(this.groups.all, this.options).map((value) => value * LEFT_OVER_PREMIUM);
    const trials = new BurstTrials(this.groups, this.options, values, allowance, random);
    const { options } = this;
    const pools = listDistinct(this.options.flatMap(({ sources }) => sources.map(({ pool }) => pool)));
    const [{ nodes }] = starts;
    const least = LEAST_SHARE * sumPrices(nodes);
    return anneal(
      starts,
      {
        vary: (set) => {
          allowance.spend(40 * set.nodes.length);
          const varied = this.#launch(varyNodes(set.nodes, options, random));
          return sumPrices(varied.nodes) >= least && this.#hasRoom(varied.nodes) ? varied : undefined;
        },
        score: (set, limit) => {
          const cost = this.#measureCost(set);
          const weight = pools.some((pool) => set.plan.isOpen(pool)) ? 1 : NO_FURTHER_NODE;
          return cost + weight * trials.measureLeft(set.nodes, (limit - cost) / weight);
        },
        temperature: (TEMPERATURE * sumPrices(nodes)) / nodes.length,
        maxTries: 300 * nodes.length,
      },
      allowance,
      random,
    );
  }
}
