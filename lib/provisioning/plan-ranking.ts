import type { ScalablePool } from '../cluster/node-pool.ts';
import type { Pod } from '../cluster/pod.ts';
import { compareBy, sumBy } from '../primitives/collections.ts';
import type { ExpansionContext } from './pool-fit.ts';
import { goesByPrice, listUsefulPools } from './pool-fit.ts';
import type { ScaleUpPlan } from './scale-up-plan.ts';

/** First fit counts on room that the scheduler breaks up, so its set costs more than it seems to. */
const FIRST_FIT_PREMIUM = 1.1;

export interface RankedPlan {
  plan: ScaleUpPlan;
  /** In the order in which they were scheduled. */
  pods: Pod[];
  left: Pod[];
  /** Set if it leaves pods for the next pass on purpose: what their nodes are expected to cost. */
  secondWave?: number | undefined;
}

/** Chooses between the plans of packing, and the plain ones that fill one pool at a time. */
export class PlanRanking {
  readonly #pools: ScalablePool[];

  constructor(
    private readonly context: ExpansionContext,
    private readonly floors: ScaleUpPlan,
    pending: Pod[],
  ) {
    this.#pools = listUsefulPools(context, pending);
  }

  /** Packing can go wrong only over limits, priorities and rules between pods, or for want of prices. */
  needsNoRival({ plan, pods, left }: RankedPlan): boolean {
    const { context } = this;
    if (plan.total === this.floors.total && left.length === 0) return true;
    return (
      listUsefulPools(context, left).length === 0 &&
      this.#keepsToHighestPriority(plan) &&
      !pods.some((pod) => context.simulator.dependsOnPods(pod)) &&
      goesByPrice(context, this.#pools)
    );
  }

  chooseBest(packed: RankedPlan[], plain: RankedPlan[]): RankedPlan | undefined {
    const [best] = [...plain, ...packed].sort(
      compareBy(
        ({ left }) => left.length,
        ({ plan }) => !this.#keepsToHighestPriority(plan),
        ({ plan }) =>
          plan.total === this.floors.total ? Number.NEGATIVE_INFINITY : -findHighestPriority(this.#listGrowing(plan)),
        (each) => this.#sumPrices(each.plan) * (plain.includes(each) ? FIRST_FIT_PREMIUM : 1),
        ({ plan }) => plan.total,
      ),
    );
    return best;
  }

  #keepsToHighestPriority(plan: ScaleUpPlan): boolean {
    const highest = findHighestPriority(this.#pools);
    return this.#listGrowing(plan).every(({ scaling }) => scaling.priority === highest);
  }

  #listGrowing(plan: ScaleUpPlan): ScalablePool[] {
    return this.#pools.filter((pool) => plan.count(pool) > this.floors.count(pool));
  }

  #sumPrices(plan: ScaleUpPlan): number {
    const offerings = goesByPrice(this.context, this.#pools) ? this.#pools.flatMap((pool) => plan.list(pool)) : [];
    return sumBy(offerings, ({ price = 0 }) => price);
  }
}

function findHighestPriority(pools: ScalablePool[]): number {
  return Math.max(Number.MIN_SAFE_INTEGER, ...pools.map(({ scaling }) => scaling.priority));
}
