// EC2 takes spot instances back by type and zone, so the cheapest offering must not get them all.
// https://docs.aws.amazon.com/AWSEC2/latest/UserGuide/spot-best-practices.html

import type { Offering } from '../cluster/node-pool.ts';
import type { StateNode } from '../cluster/state-node.ts';
import { sumBy } from '../primitives/collections.ts';
import { Counts } from '../primitives/counts.ts';

/** Of a cluster's spot cpu. */
const MAX_SHARE = 1 / 3;
/** What an offering counts for beyond its price, once it has more than that. */
export const CROWDING_PREMIUM = 0.5;

/** How a cluster's spot cpu is divided among instance types and zones. */
export class SpotShares {
  readonly #cpu: Counts<string>;

  private constructor(cpu?: Counts<string>) {
    this.#cpu = new Counts(cpu);
  }

  static of(nodes: StateNode[]): SpotShares {
    return new SpotShares().#change(nodes, [], 1);
  }

  /** Without some nodes, and with some offerings launched. */
  replace(removed: StateNode[], launched: Offering[]): SpotShares {
    return new SpotShares(this.#cpu).#change(removed, launched, -1);
  }

  add(offering: Offering): void {
    if (isSingleSpot(offering)) this.#cpu.change(toKey(offering), offering.capacity.cpu ?? 0);
  }

  isCrowded(offering: Offering): boolean {
    return isSingleSpot(offering) && this.#cpu.count(toKey(offering)) > MAX_SHARE * this.#total;
  }

  /** Whether a move would take the largest share further above what it should be. An offering's first node has to come some time. */
  isCrowdedBy(removed: StateNode[], launched: Offering[]): boolean {
    const keys = launched.filter(isSingleSpot).map(toKey);
    const areFirst = keys.every((key, index) => !this.#cpu.has(key) && keys.indexOf(key) === index);
    if (areFirst && !removed.some(({ instance }) => instance?.capacityType === 'spot')) return false;
    return this.replace(removed, launched).measureExcess() > this.measureExcess() + 1e-9;
  }

  /** The share by which the offering, or else the largest, is above what it should have. */
  measureExcess(offering?: Offering): number {
    const cpu = offering ? this.#cpu.count(toKey(offering)) : Math.max(0, ...this.#cpu.values());
    return Math.max(0, cpu / (this.#total || 1) - MAX_SHARE);
  }

  get #total(): number {
    return sumBy(this.#cpu.values(), Number);
  }

  #change(nodes: StateNode[], launched: Offering[], sign: 1 | -1): this {
    for (const { instance, node } of nodes) {
      if (instance?.capacityType !== 'spot') continue;
      this.#cpu.change(
        toKey({ instanceType: instance.type, zone: instance.zone ?? '' }),
        sign * (node.capacity.cpu ?? 0),
      );
    }
    for (const offering of launched) this.add(offering);
    return this;
  }
}

/** A group that chooses among several types is diverse by itself. */
export function isSingleSpot({ capacityType, instanceType }: Offering): boolean {
  return capacityType === 'spot' && instanceType !== undefined;
}

function toKey({ instanceType, zone }: Pick<Offering, 'instanceType' | 'zone'>): string {
  return `${instanceType} ${zone}`;
}
