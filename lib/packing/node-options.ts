import type { Offering, ScalablePool } from '../cluster/node-pool.ts';
import { pickSmallest } from '../cluster/resources.ts';
import { compareBy, groupBy, listDistinct } from '../primitives/collections.ts';
import type { PodGroup, PodGroups } from './pod-groups.ts';
import type { Vector } from './vectors.ts';
import { hasRoom, measureShare } from './vectors.ts';

/** Of two sets of one price, the one with fewer nodes wins. This also keeps a node with a price of 0 from being free. */
const NODE_SURCHARGE = 1e-4;

const SHORTLIST = 64;

export interface PoolOffering {
  pool: ScalablePool;
  offering: Offering;
}

/** What can be filled with pods. */
export interface Bin {
  room: Vector;
  /** For each group, whether one of its pods could run there. */
  takes: boolean[];
  zone: string;
  price: number;
}

/** The offerings that are all the same to some pods. */
export interface NodeOption extends Bin {
  sources: [PoolOffering, ...PoolOffering[]];
  /** For each group, whether its pods could run on such a node of any size. */
  suits: boolean[];
}

export interface OptionRules {
  /** Undefined leaves the offering out. */
  findPrice(offering: Offering): number | undefined;
  mayTake(pool: ScalablePool, group: PodGroup): boolean;
}

/** The nodes that some sets of similar pools can launch for the pods. */
export function listNodeOptions(groups: PodGroups, similarPools: ScalablePool[][], rules: OptionRules): NodeOption[] {
  const mindsZones = groups.all.some(({ dependsOnPods }) => dependsOnPods);
  return similarPools.flatMap((pools) => {
    const described = pools.flatMap((pool) => describeOfferings(groups, pool, rules));
    const alike = groupBy(described, ({ source: { offering }, takes, price }) => {
      const { instanceType, capacityType, zone } = offering;
      return [
        instanceType,
        capacityType,
        price,
        (mindsZones || capacityType === 'spot') && zone,
        takes.map(Number),
      ].join();
    });
    return [...alike.values()].flatMap(([first, ...others]): NodeOption[] => {
      if (!first) return [];
      const sources: NodeOption['sources'] = [first.source, ...others.map(({ source }) => source)];
      const { sample, zone } = first.source.offering;
      const least = groups.toVector(pickSmallest(sources.map(({ offering }) => offering.room)));
      const { takes, suits, price } = first;
      return [
        { sources, room: groups.addAttachLimits(least, sample), takes, suits, zone, price: price + NODE_SURCHARGE },
      ];
    });
  });
}

/** What a pod of each group would cost on the bin that suits it best, if that were shared with its like and had no gaps. */
export function estimateValues(groups: PodGroup[], bins: Bin[]): number[] {
  return findLeast(groups, bins, (price, share) => price * share);
}

function describeOfferings(
  groups: PodGroups,
  pool: ScalablePool,
  { findPrice, mayTake }: OptionRules,
): { source: PoolOffering; takes: boolean[]; suits: boolean[]; price: number }[] {
  const allowed = groups.all.map((group) => mayTake(pool, group));
  return pool.offerings.flatMap((offering) => {
    const price = offering.isAvailable ? findPrice(offering) : undefined;
    if (price === undefined) return [];
    const room = groups.addAttachLimits(groups.toVector(offering.room), offering.sample);
    const suits = groups.listMatches(offering.sample).map((matches, index) => matches && !!allowed[index]);
    const takes = groups.all.map(({ index, requests }) => !!suits[index] && hasRoom(room, requests));
    return takes.includes(true) ? { source: { pool, offering }, takes, suits, price } : [];
  });
}

/** What a pod of each group would cost on a node that is launched for it and filled only with its like. A large pod leaves a large gap. */
export function estimateLoneValues(groups: PodGroup[], bins: Bin[]): number[] {
  return findLeast(
    groups,
    bins,
    (price, share, { isOnePerNode }) => price / (isOnePerNode ? 1 : Math.floor(1 / share)),
  );
}

function findLeast(
  groups: PodGroup[],
  bins: Bin[],
  measure: (price: number, share: number, group: PodGroup) => number,
): number[] {
  return groups.map((group) => {
    const { index, requests } = group;
    let least = Number.POSITIVE_INFINITY;
    for (const { takes, room, price } of bins)
      if (takes[index]) least = Math.min(least, measure(price, measureShare(requests, room), group));
    return Number.isFinite(least) ? least : 0;
  });
}

/**
 * A search that picks from hundreds of options seldom meets a good one. So it keeps to the cheapest of each size that suits
 * the same pods, and the cheapest for each pod.
 */
export function shortlistOptions(groups: PodGroup[], options: NodeOption[]): NodeOption[] {
  if (options.length <= SHORTLIST) return options;
  // Cpu and memory come first, and are told apart more finely than pod slots, devices and volumes.
  const toClass = (amount: number, index: number): number => Math.round((index < 2 ? 2 : 1) * Math.log2(amount));
  const bySize = groupBy(options, ({ room, zone, suits }) => [zone, room.map(toClass), suits.map(Number)].join());
  const cheapestFirst = compareBy<NodeOption>(({ price }) => price);
  const cheapest = [...bySize.values()].flatMap((alike) => alike.sort(cheapestFirst).slice(0, 1));
  const sorted = options.toSorted(cheapestFirst);
  return listDistinct([...cheapest, ...groups.map(({ index }) => sorted.find(({ takes }) => takes[index]))]);
}
