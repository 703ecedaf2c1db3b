import { BurstTrials } from '../packing/burst-trials.ts';
import type { BinSupply, Packing } from '../packing/fill.ts';
import { generatePackings } from '../packing/fill.ts';
import type { NodeOption } from '../packing/node-options.ts';
import { estimateLoneValues } from '../packing/node-options.ts';
import type { PodGroups } from '../packing/pod-groups.ts';
import { CROWDING_PREMIUM, isSingleSpot, type SpotShares } from '../packing/spot-diversity.ts';
import { sumPrices } from '../packing/vary-nodes.ts';
import { addVector, hasRoom, type Vector } from '../packing/vectors.ts';
import { listDistinct, sumBy } from '../primitives/collections.ts';
import type { Random } from '../primitives/random.ts';
import type { Allowance } from '../scheduling/search-budget.ts';
import type { NodeSet } from './launch-options.ts';
import { createLauncher, launchOption } from './launch-options.ts';
import type { ScaleUpPlan } from './scale-up-plan.ts';

/** Rounds take these in turn. Each is added to a node's price, as a share of the highest, and so leads to larger nodes. */
const SURCHARGES = [0, 0.02, 0, 0.2, 0, 5];
/** A pod that the scheduler leaves over has to wait for another node. */
const LEFT_OVER_PREMIUM = 1.15;
/** It counts this many times more where the limits allow no other node. */
const NO_FURTHER_NODE = 100;

export type PackedSet = NodeSet & Pick<Packing<NodeOption>, 'left'>;

export interface SetTerms {
  spot: SpotShares;
  balance: boolean;
}

/** Makes the sets of nodes that a search for some pods tries, and says what each costs. */
export class NodeSets {
  readonly launch: (wanted: NodeOption[]) => NodeSet;
  readonly #demand: Vector;

  constructor(
    readonly groups: PodGroups,
    readonly options: NodeOption[],
    readonly before: ScaleUpPlan,
    private readonly terms: SetTerms,
  ) {
    this.launch = createLauncher(before, options);
    this.#demand = groups.toVector({});
    for (const { requests, pods } of groups.all) addVector(this.#demand, requests, pods.length);
  }

  /** A tight packing for each round that the allowance lasts for. */
  pack(rounds: number, allowance: Allowance): PackedSet[] {
    const sets: PackedSet[] = [];
    const highest = Math.max(...this.options.map(({ price }) => price));
    const openSupply = (round: number): BinSupply<NodeOption> =>
      this.#openSupply(highest * (SURCHARGES[round % SURCHARGES.length] ?? 0));
    for (const { filled, left } of generatePackings(this.groups.all, this.options, openSupply, allowance))
      if (sets.push({ ...this.launch(filled.map(({ bin }) => bin)), left }) === rounds) break;
    return sets;
  }

  measureCost({ nodes, launches }: NodeSet): number {
    const offerings = launches.map(({ offering }) => offering);
    if (!offerings.some(isSingleSpot)) return sumPrices(nodes);
    const shares = this.terms.spot.replace([], offerings);
    return sumBy(
      nodes,
      ({ price, sources: [{ offering }] }) => price * (1 + CROWDING_PREMIUM * shares.measureExcess(offering)),
    );
  }

  /** Whether the nodes have, in sum, what the pods request. */
  hasRoom(nodes: NodeOption[]): boolean {
    const room = this.groups.toVector({});
    for (const node of nodes) addVector(room, node.room, 1);
    return hasRoom(room, this.#demand);
  }

  createTrials(allowance: Allowance, random: Random): BurstTrials {
    const values = estimateLoneValues(this.groups.all, this.options).map((value) => value * LEFT_OVER_PREMIUM);
    return new BurstTrials(this.groups, this.options, values, allowance, random);
  }

  /** What a set costs with the pods that the scheduler leaves over. It may stop early with any figure above the limit. */
  createScorer(trials: BurstTrials): (set: NodeSet, limit: number, firstWave?: number) => number {
    const pools = listDistinct(this.options.flatMap(({ sources }) => sources.map(({ pool }) => pool)));
    return (set, limit, firstWave) => {
      const cost = this.measureCost(set);
      const weight = pools.some((pool) => set.plan.isOpen(pool)) ? 1 : NO_FURTHER_NODE;
      return cost + weight * trials.measureLeft(set.nodes, (limit - cost) / weight, firstWave);
    };
  }

  #openSupply(surcharge: number): BinSupply<NodeOption> {
    const [plan, spot] = [this.before.copy(), this.terms.spot.replace([], [])];
    return {
      findPrice: (option) => {
        const [{ pool, offering }] = option.sources;
        const price = option.price * (spot.isCrowded(offering) ? 1 + CROWDING_PREMIUM : 1) + surcharge;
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
}
