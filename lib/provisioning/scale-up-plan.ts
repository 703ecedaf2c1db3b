import type { ClusterState } from '../cluster/cluster-state.ts';
import type { PoolBounds, ScalablePool } from '../cluster/node-pool.ts';
import { canLaunch, findFloor } from '../cluster/node-pool.ts';
import type { Resources } from '../cluster/resources.ts';
import { toSizes } from '../cluster/resources.ts';
import type { LaunchRequest } from '../planner/actions.ts';
import { groupBy, sumBy } from '../primitives/collections.ts';
import { predictLaunch } from './next-nodes.ts';

const LIMITS = ['nodes', 'cpu', 'memory', 'gpu'] as const;

type Amounts = Record<(typeof LIMITS)[number], number>;

/** How many nodes a pass means to add to each pool, within the limits of the pools and of the cluster. */
export class ScaleUpPlan {
  private constructor(
    private readonly counts: Map<ScalablePool, number>,
    private readonly unspent: Amounts,
    private readonly bounds: PoolBounds,
  ) {}

  /** What the pools need whatever is pending. */
  static reachFloors({ nodes, scalablePools, config }: ClusterState, bounds: PoolBounds): ScaleUpPlan {
    const held = [
      ...nodes
        .filter(({ node }) => node.compute === 'ec2')
        .map(({ node }) => ({ count: 1, ...toAmounts(node.capacity) })),
      ...scalablePools.map(({ scaling: { joining, unregistered, launches, template } }) => ({
        count: joining.length + unregistered.length + launches.expected,
        ...toAmounts(template.capacity),
      })),
    ];
    const findUnspent = (limit: keyof Amounts): number =>
      (config.scaling.limits[limit] ?? Number.POSITIVE_INFINITY) - sumBy(held, (each) => each.count * each[limit]);
    const plan = new ScaleUpPlan(
      new Map(),
      {
        nodes: findUnspent('nodes'),
        cpu: findUnspent('cpu'),
        memory: findUnspent('memory'),
        gpu: findUnspent('gpu'),
      },
      bounds,
    );
    for (const pool of scalablePools.filter(canLaunch)) plan.add(pool, plan.#countToFloor(pool));
    return plan;
  }

  get total(): number {
    return sumBy(this.counts.values(), Number);
  }

  /** The largest share of a limit of the cluster's that is used, if it has any. */
  measureUsage(limits: Partial<Amounts>): number | undefined {
    const shares = LIMITS.flatMap((name) => (limits[name] ? 1 - this.unspent[name] / limits[name] : []));
    return shares.length > 0 ? Math.max(...shares) : undefined;
  }

  count(pool: ScalablePool): number {
    return this.counts.get(pool) ?? 0;
  }

  listRequests(pool: ScalablePool): LaunchRequest[] {
    const { zones, launches } = pool.scaling;
    const all = Array.from(
      { length: this.count(pool) },
      (_, index) => predictLaunch(zones, launches.expected + index).zone?.name ?? '',
    );
    return [...groupBy(all, String)].map(([zone, { length: count }]) => ({ zone, count }));
  }

  /** The size to ask for. A floor is asked for as it is, whatever the weights by which it is reached. */
  findSize(pool: ScalablePool): number {
    const { size, weight } = pool.scaling;
    const count = this.count(pool);
    return count > 0 && count === this.#countToFloor(pool)
      ? Math.min(findFloor(this.bounds, pool), pool.scaling.max)
      : size + count * weight;
  }

  copy(): ScaleUpPlan {
    return new ScaleUpPlan(new Map(this.counts), { ...this.unspent }, this.bounds);
  }

  /** The limit that keeps the pool from having one more node, if one does. */
  findLimit(pool: ScalablePool): string | undefined {
    if (this.#countToMaximum(pool) < 1) return `it is at its maximum of ${pool.scaling.max}`;
    const reached = LIMITS.find((limit) => this.#countToLimit(pool, limit) < 1);
    return reached && `the cluster is at its limit of ${reached}`;
  }

  /** How many more nodes the limits allow. */
  countAllowed(pool: ScalablePool): number {
    return Math.max(0, Math.min(this.#countToMaximum(pool), ...LIMITS.map((limit) => this.#countToLimit(pool, limit))));
  }

  /** Adds as many of the nodes as the limits allow. */
  add(pool: ScalablePool, wanted: number): void {
    const added = Math.min(wanted, this.countAllowed(pool));
    if (added <= 0) return;
    const amounts = toAmounts(pool.scaling.template.capacity);
    this.counts.set(pool, this.count(pool) + added);
    for (const limit of LIMITS) this.unspent[limit] -= added * amounts[limit];
  }

  /** Only a floor is reached with an instance that overshoots the maximum. */
  #countToMaximum(pool: ScalablePool): number {
    const { size, max, weight } = pool.scaling;
    const nodes = (max - size) / weight;
    return Math.max(Math.floor(nodes), Math.min(Math.ceil(nodes), this.#countToFloor(pool))) - this.count(pool);
  }

  #countToLimit({ scaling }: ScalablePool, limit: keyof Amounts): number {
    const unspent = this.unspent[limit];
    const amount = unspent === Number.POSITIVE_INFINITY ? 0 : toAmounts(scaling.template.capacity)[limit];
    return amount > 0 ? Math.floor(unspent / amount) : Number.POSITIVE_INFINITY;
  }

  #countToFloor(pool: ScalablePool): number {
    return Math.ceil((findFloor(this.bounds, pool) - pool.scaling.size) / pool.scaling.weight);
  }
}

function toAmounts(capacity: Resources): Amounts {
  return { nodes: 1, ...toSizes(capacity) };
}
