// Fills one bin at a time with the pods that are worth most for its price. Doing that again, with each pod worth what
// it cost the last time, puts the pods that are hard to pack first. The method is known as sequential value correction.

import { listDistinct, remember, sumBy } from '../primitives/collections.ts';
import type { Allowance } from '../scheduling/search-budget.ts';
import type { Bin } from './node-options.ts';
import { estimateValues } from './node-options.ts';
import type { PodGroup } from './pod-groups.ts';
import type { Vector } from './vectors.ts';
import { addVector, measureShare } from './vectors.ts';

/** How far a round moves a pod's value towards what it cost. */
const CORRECTION = 0.4;
/** A bin is filled once for each of this many large pods, beginning with that one. */
const FIRST_CHOICES = 4;

/** Where bins come from. One serves for one round. */
export interface BinSupply<Kind extends Bin> {
  /** What the next such bin counts for. */
  findPrice(bin: Kind): number;
  /** False if there is no more of it. */
  take(bin: Kind): boolean;
}

export interface Packing<Kind extends Bin> {
  /** Each with a group for every pod in it. */
  filled: { bin: Kind; pods: PodGroup[] }[];
  /** How many pods of each group have no place. */
  left: number[];
}

/** A packing for each round, for as long as the caller wants more and the allowance lasts. */
export function* generatePackings<Kind extends Bin>(
  groups: PodGroup[],
  bins: Kind[],
  openSupply: (round: number) => BinSupply<Kind>,
  allowance: Allowance,
  counts = groups.map(({ pods }) => pods.length),
): Generator<Packing<Kind>> {
  let values = estimateValues(groups, bins);
  for (let round = 0; allowance.left > 0; round += 1) {
    const packing = new Packer(groups, bins, counts, values, allowance).pack(openSupply(round));
    yield packing;
    values = correctValues(values, packing);
  }
}

function correctValues(values: number[], { filled, left }: Packing<Bin>): number[] {
  // A pod that found no place would have cost more than any.
  const [paid, counts] = [values.map((value, index) => 2 * value * (left[index] ?? 0)), [...left]];
  for (const { bin, pods } of filled) {
    const worth = sumBy(pods, ({ index }) => values[index] ?? 0);
    for (const { index } of pods) {
      paid[index] = (paid[index] ?? 0) + (bin.price * (values[index] ?? 0)) / worth;
      counts[index] = (counts[index] ?? 0) + 1;
    }
  }
  return values.map((value, index) => value + CORRECTION * ((paid[index] ?? 0) / (counts[index] || 1) - value));
}

interface Filling {
  pods: PodGroup[];
  worth: number;
}

class Packer<Kind extends Bin> {
  readonly #left: number[];
  /** For each zone, how many more pods of each group it may have. */
  readonly #quotas = new Map<string, number[]>();
  readonly #evenShares: number[];
  readonly #byValue: PodGroup[];

  constructor(
    groups: PodGroup[],
    private readonly bins: Kind[],
    counts: number[],
    private readonly values: number[],
    private readonly allowance: Allowance,
  ) {
    this.#left = [...counts];
    this.#byValue = groups.toSorted((a, b) => (values[b.index] ?? 0) - (values[a.index] ?? 0));
    this.#evenShares = groups.map(({ index, spreadsOverZones }) => {
      const zones = spreadsOverZones
        ? listDistinct(bins.map(({ takes, zone }) => (takes[index] ? zone : undefined)))
        : [];
      return Math.ceil((counts[index] ?? 0) / (zones.length || 1));
    });
  }

  pack(supply: BinSupply<Kind>): Packing<Kind> {
    const filled: Packing<Kind>['filled'] = [];
    const fillings = new Map(this.bins.map((bin) => [bin, this.#fill(bin)]));
    // A bin's filling only gets worse as pods are taken, so it is made anew only when it still looks the best.
    for (
      let best = this.#findBest(fillings, supply);
      best && this.allowance.left > 0;
      best = this.#findBest(fillings, supply)
    ) {
      const [bin, { pods }] = best;
      if (!this.#areLeft(bin, pods)) fillings.set(bin, this.#fill(bin));
      else if (!supply.take(bin)) fillings.delete(bin);
      else {
        for (const group of pods) this.#count(bin, group, -1);
        filled.push({ bin, pods });
      }
    }
    return { filled, left: this.#left };
  }

  #findBest(fillings: Map<Kind, Filling>, supply: BinSupply<Kind>): [Kind, Filling] | undefined {
    let [best, most]: [[Kind, Filling] | undefined, number] = [undefined, 0];
    for (const entry of fillings) {
      const worth = entry[1].worth / supply.findPrice(entry[0]);
      if (worth > most) [best, most] = [entry, worth];
    }
    this.allowance.spend(4 * fillings.size);
    return best;
  }

  #fill(bin: Bin): Filling {
    const fitting = this.#byValue.filter((group) => bin.takes[group.index] && this.#countLeft(bin, group) > 0);
    this.allowance.spend(this.#byValue.length);
    return [undefined, ...fitting.slice(0, FIRST_CHOICES)]
      .map((first) => this.#fillFrom(bin, fitting, first))
      .reduce((best, filling) => (filling.worth > best.worth ? filling : best));
  }

  #fillFrom(bin: Bin, fitting: PodGroup[], first: PodGroup | undefined): Filling {
    const [free, pods]: [Vector, PodGroup[]] = [bin.room.slice(), []];
    const choices = fitting.map((group) => ({ group, left: group.isOnePerNode ? 1 : this.#countLeft(bin, group) }));
    let next = first ? choices.find(({ group }) => group === first) : this.#choose(choices, free);
    for (; next; next = this.#choose(choices, free)) {
      pods.push(next.group);
      next.left -= 1;
      addVector(free, next.group.requests, -1);
    }
    return { pods, worth: sumBy(pods, ({ index }) => this.values[index] ?? 0) };
  }

  /** The pod whose like would make most of what is free. Of two that are as good, the small one can fill a gap later. */
  #choose<Choice extends { group: PodGroup; left: number }>(choices: Choice[], free: Vector): Choice | undefined {
    let [best, most]: [Choice | undefined, number] = [undefined, 0];
    for (const choice of choices) {
      const share = choice.left > 0 ? measureShare(choice.group.requests, free) : Number.POSITIVE_INFINITY;
      const worth = share > 1 ? 0 : ((this.values[choice.group.index] ?? 0) / share) * (1 + share / 4);
      if (worth > most) [best, most] = [choice, worth];
    }
    this.allowance.spend(choices.length + 2);
    return best;
  }

  #areLeft(bin: Bin, pods: PodGroup[]): boolean {
    for (const group of pods) this.#count(bin, group, -1);
    const areLeft = pods.every((group) => this.#countLeft(bin, group) >= 0);
    for (const group of pods) this.#count(bin, group, 1);
    this.allowance.spend(6 * pods.length);
    return areLeft;
  }

  #countLeft(bin: Bin, { index }: PodGroup): number {
    return Math.min(this.#left[index] ?? 0, this.#findQuotas(bin)[index] ?? 0);
  }

  #count(bin: Bin, { index }: PodGroup, change: number): void {
    for (const counts of [this.#left, this.#findQuotas(bin)]) counts[index] = (counts[index] ?? 0) + change;
  }

  #findQuotas({ zone }: Bin): number[] {
    return remember(this.#quotas, zone, () => [...this.#evenShares]);
  }
}
