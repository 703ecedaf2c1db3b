// https://github.com/kubernetes/autoscaler/blob/cluster-autoscaler-release-1.34/cluster-autoscaler/estimator/binpacking_estimator.go

import type { ClusterState } from '../cluster/cluster-state.ts';
import type { Pod } from '../cluster/pod.ts';
import { pickLargest } from '../cluster/resources.ts';
import type { Scaling } from '../config/schema.ts';
import type { PoolOffering } from '../packing/node-options.ts';
import { compareBy, groupBy } from '../primitives/collections.ts';
import type { SchedulingResult } from '../scheduling/bin-packing.ts';
import { POD_SIZES, sortLargestFirst } from '../scheduling/bin-packing.ts';
import type { NodeInfo } from '../scheduling/node-info.ts';
import { isWorthPacking, planCheapestNodes } from './cheapest-nodes.ts';
import { expandPools } from './expansion.ts';
import { countUntilEven } from './next-nodes.ts';
import { placePods } from './placement.ts';
import type { RankedPlan } from './plan-ranking.ts';
import { PlanRanking } from './plan-ranking.ts';
import type { ExpansionContext, ListFitting } from './pool-fit.ts';
import { createExpansionContext, listUsefulPools, mindsZone } from './pool-fit.ts';
import type { ScaleUpPlan } from './scale-up-plan.ts';
import type { UpcomingCluster } from './upcoming-nodes.ts';
import { addUnlaunched } from './upcoming-nodes.ts';
import { fillFirstWave, findWave } from './waves.ts';

const MAX_ROUNDS = 8;
/** Of the search budget, and on top of it. A burst that takes more is planned one pool at a time. */
const PACKING_SHARE = 1 / 4;

export interface Estimate extends SchedulingResult {
  plan: ScaleUpPlan;
  /** In the order in which they were scheduled. */
  pods: Pod[];
  /** What each of the plan's nodes is launched as. */
  planned: Map<NodeInfo, PoolOffering | undefined>;
}

/** Finds the plan that leaves the fewest pods without a place, at the lowest price and with the fewest nodes. */
export class Estimator {
  constructor(
    private readonly state: ClusterState,
    private readonly upcoming: UpcomingCluster,
    private readonly floors: ScaleUpPlan,
    private readonly listFitting: ListFitting,
  ) {}

  estimate(pending: Pod[]): Omit<RankedPlan, 'left'> {
    const { state, upcoming, floors } = this;
    const { simulator } = upcoming;
    const [orders, context] = [this.#listOrders(pending), this.#createContext()];
    const packed = isWorthPacking(context, pending)
      ? (simulator.attempt(state.searchBudget * PACKING_SHARE, () => this.#pack(orders)) ?? [])
      : [];
    if (packed[0]?.secondWave) return packed[0];
    const ranking = new PlanRanking(context, floors, pending);
    const expander = packed.length > 0 ? 'least-waste' : state.config.scaling.expander;
    const needsRival = !packed.some((each) => ranking.needsNoRival(each));
    const plain = needsRival ? orders.map((pods) => this.#planUntilStable(pods, floors, expander)) : [];
    const { plan, pods, left } = ranking.chooseBest(packed, plain) ?? { plan: floors, pods: pending, left: [] };
    // The next pass would pack the pods that are left by themselves, and must find nothing to add.
    const mayAdd =
      plan.total > floors.total &&
      isWorthPacking(context, left) &&
      listUsefulPools(context, left).some((pool) => plan.isOpen(pool));
    return mayAdd && !simulator.isSpent
      ? new Estimator(state, upcoming, plan, this.listFitting).estimate(pending)
      : { plan, pods };
  }

  /** The cheapest set for the pods that have no place, as it fares in each order. */
  #pack(orders: Pod[][]): RankedPlan[] {
    const { state, upcoming, floors } = this;
    const { simulator } = upcoming;
    const tried = orders.map((pods) => simulator.fork(() => this.place(pods, floors)));
    const [least] = tried.sort(compareBy(({ left }) => left.length));
    if (!least?.left.length) return tried.slice(0, 1);
    const { pods } = least;
    const { plan, secondWave } = simulator.fork(() => this.#planCheapest(least));
    if (plan.total === floors.total) return [];
    if (secondWave) return [{ plan: this.#pad(plan.copy(), floors, pods), pods, left: [], secondWave }];
    const corrected = this.#correct(pods, plan);
    return orders.map((each) => this.#planUntilStable(each, corrected, state.config.scaling.expander));
  }

  /** Leaves the pods that have a place in the simulation. */
  #planCheapest({ pods, placements, planned, left }: Estimate): ReturnType<typeof planCheapestNodes> {
    const { state, upcoming, floors } = this;
    const wave = findWave(state, left, upcoming.upcoming.length + planned.size);
    const placeless =
      wave === 'second' ? fillFirstWave(state, upcoming, floors, { pods, placements }) : this.place(pods, floors).left;
    return planCheapestNodes(state, this.#createContext(), placeless, floors, { allowsWaves: wave === 'first' });
  }

  /** Leaves the plan's nodes, and the pods, in the simulation. */
  place(pods: Pod[], plan: ScaleUpPlan): Estimate {
    const { simulator, upcoming } = this.upcoming;
    const planned = addUnlaunched(simulator, this.state.scalablePools, plan);
    return { ...placePods(simulator, pods, [...upcoming, ...planned.keys()]), plan, pods, planned };
  }

  /** The pods with the least choice of pools come first, so that others do not take their places. */
  #listOrders(pending: Pod[]): Pod[][] {
    const room = pickLargest(this.state.scalablePools.map(({ scaling }) => scaling.room));
    const orders = POD_SIZES.map((measure) =>
      sortLargestFirst(pending, room, measure).sort(compareBy((pod) => this.listFitting(pod).size)),
    );
    return orders.filter((pods, index) => index === 0 || pods.some((pod, place) => pod !== orders[0]?.[place]));
  }

  /** Packing knows only the commonest rules between pods, so the simulator may find some nodes of no use and some pods no place. */
  #correct(pods: Pod[], plan: ScaleUpPlan): ScaleUpPlan {
    const { state, upcoming } = this;
    const { simulator } = upcoming;
    const used = pods.some((pod) => simulator.dependsOnPods(pod)) ? this.#dropUnused(pods, plan) : plan;
    const completed = simulator.fork(() => {
      const { left } = this.place(pods, used);
      return planCheapestNodes({ ...state, searchBudget: state.searchBudget / 8 }, this.#createContext(), left, used)
        .plan;
    });
    return completed.total > used.total ? this.#dropUnused(pods, completed) : used;
  }

  #dropUnused(pods: Pod[], plan: ScaleUpPlan): ScaleUpPlan {
    const { placements, planned } = this.upcoming.simulator.fork(() => this.place(pods, plan));
    const used = new Set(placements.values());
    const launches = [...planned].flatMap(([nodeInfo, launch]) => (launch && used.has(nodeInfo) ? launch : []));
    const smaller = this.floors.copy();
    for (const [pool, own] of groupBy(launches, (launch) => launch.pool))
      for (const { offering } of own.slice(this.floors.count(pool))) smaller.launch(pool, offering);
    return launches.length < plan.total ? smaller : plan;
  }

  /**
   * Adds nodes until the pods find their places just as the next pass will look for them, which knows only which
   * nodes are coming and not what each was launched for. That pass then has nothing to add.
   */
  #planUntilStable(pods: Pod[], start: ScaleUpPlan, expander: Scaling['expander']): RankedPlan {
    const { simulator } = this.upcoming;
    const kinds = [...groupBy(pods, (pod) => simulator.findEquivalents(pod)).values()].flatMap((alike) =>
      alike.slice(0, 1),
    );
    let [plan, left] = [this.#pad(start.copy(), this.floors, kinds), pods];
    for (let round = 0; round < MAX_ROUNDS; round += 1) {
      const larger = simulator.fork(() => {
        left = this.place(pods, plan).left;
        const context = this.#createContext();
        return expandPools({ ...context, settings: { ...context.settings, expander } }, left, plan);
      });
      if (larger.total === plan.total) break;
      plan = this.#pad(larger, plan, kinds);
    }
    return { plan, pods, left };
  }

  /** Gives each pool that has just got nodes its `overProvision`, and as many more as make it sure of their zones. */
  #pad(plan: ScaleUpPlan, before: ScaleUpPlan, kinds: Pod[]): ScaleUpPlan {
    for (const pool of this.state.scalablePools.filter((each) => plan.count(each) > before.count(each))) {
      const { overProvision, launches, launchesDirectly } = pool.scaling;
      if (before.count(pool) === this.floors.count(pool)) plan.add(pool, overProvision);
      if (!launchesDirectly && kinds.some((pod) => mindsZone(this.upcoming.simulator, pool, pod)))
        plan.add(pool, countUntilEven(pool, launches.expected + plan.count(pool)));
    }
    return plan;
  }

  #createContext(): ExpansionContext {
    return createExpansionContext(this.state, this.upcoming, this.listFitting);
  }
}
