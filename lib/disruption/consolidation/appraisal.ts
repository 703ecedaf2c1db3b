import { isPresent } from '../../cluster/pod.ts';
import type { Bin } from '../../packing/node-options.ts';
import { estimateValues } from '../../packing/node-options.ts';
import type { QueuedPod } from '../../packing/scheduler-model.ts';
import { sumPrices } from '../../packing/vary-nodes.ts';
import { sumBy } from '../../primitives/collections.ts';
import type { DrainTrials } from './drain-trials.ts';
import type { Move } from './move.ts';
import { measureSavings } from './move.ts';
import type { Scope, Source } from './scope.ts';

/**
 * Each eviction has to save the lesser of these shares of what the mean pod needs and what the mean node costs. Going by
 * what pods need, and not by what they cost now, keeps it the same before and after a move.
 */
const EVICTION_COST = { ofPod: 0.35, ofNode: 0.025 };

/** Prices are sums of fractions. */
export const ROUNDING = 1e-7;

/** Weighs what a move saves against the pods that it moves. */
export class Appraisal {
  readonly #values: number[];
  readonly #leastPrice: number;
  readonly #evictionCosts: Map<Source, number>;

  constructor(
    private readonly scope: Scope,
    private readonly trials: DrainTrials,
    options: Bin[],
  ) {
    const { sources } = scope;
    const { groups } = trials;
    const present = sources.map(({ stateNode: { node, attachLimits }, price }) => ({
      room: groups.addAttachLimits(groups.toVector(node.allocatable), { attachLimits }),
      takes: groups.listMatches({ ...node, attachLimits }),
      zone: '',
      price,
    }));
    this.#values = estimateValues(groups.all, [...options, ...present]);
    this.#leastPrice = Math.min(...[...options, ...present].map(({ price }) => price));
    const queued = sources.flatMap(({ stateNode }) => trials.listQueued(stateNode));
    const perPod = Math.min(
      (EVICTION_COST.ofPod * this.sumValues(queued)) / (queued.length || 1),
      (EVICTION_COST.ofNode * sumPrices(sources)) / sources.length,
    );
    this.#evictionCosts = new Map(sources.map((each) => [each, perPod * each.stateNode.pods.filter(isPresent).length]));
  }

  /** What the pods would cost with nothing wasted. */
  sumValues(pods: QueuedPod[]): number {
    return sumBy(pods, ({ group }) => this.#values[group.index] ?? 0);
  }

  /** What pods without a place would cost. One that a rule keeps off the other nodes needs a whole one, however small it is. */
  sumUnplaced(pods: QueuedPod[]): number {
    return this.sumValues(pods) + this.#leastPrice * pods.filter(({ group }) => group.dependsOnPods).length;
  }

  /** The share of the node's price that its pods have no need of. */
  measureWaste({ stateNode, price }: Source): number {
    return price > 0 ? 1 - this.sumValues(this.trials.listQueued(stateNode)) / price : 0;
  }

  /** Its savings, less its evictions. */
  measureWorth(move: Move): number {
    return measureSavings(move) - sumBy(move.removed, (source) => this.#evictionCosts.get(source) ?? 0);
  }

  /** By how much it misses `minSavings`. */
  measureShortfall(move: Move): number {
    const least = this.scope.state.config.scaling.consolidation.minSavings * sumPrices(move.removed);
    return Math.max(0, least - measureSavings(move) - ROUNDING);
  }
}
