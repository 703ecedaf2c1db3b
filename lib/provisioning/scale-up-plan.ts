import type { ClusterState } from '../cluster/cluster-state.ts';
import type { Offering, PoolBounds, ScalablePool } from '../cluster/node-pool.ts';
import { canLaunch, findFloor, findOffering } from '../cluster/node-pool.ts';
import type { Resources } from '../cluster/resources.ts';
import { toSizes } from '../cluster/resources.ts';
import { remember, sumBy } from '../primitives/collections.ts';
import { Counts } from '../primitives/counts.ts';
import { predictOffering } from './next-nodes.ts';

const LIMITS = ['nodes', 'cpu', 'memory', 'gpu'] as const;

type Limit = (typeof LIMITS)[number];
type Amounts = Record<Limit, number>;

/** One pool's part: its nodes in the order of their launch, and how many go to each zone. */
interface PlannedNodes {
  offerings: Offering[];
  zones: Counts<string>;
}

/** The nodes that a pass means to add to each pool, within the limits of the pools and of the cluster. */
export class ScaleUpPlan {
  private constructor(
    private readonly planned: Map<ScalablePool, PlannedNodes>,
    /** Of the cluster's limits, where it has them. */
    private readonly unspent: Map<Limit, number>,
    private readonly bounds: PoolBounds,
  ) {}

  /** What the pools need whatever is pending. */
  static reachFloors({ nodes, scalablePools, config }: ClusterState, bounds: PoolBounds): ScaleUpPlan {
    const limited = LIMITS.flatMap((name) => {
      const limit = config.scaling.limits[name];
      return limit === undefined ? [] : [[name, limit] as const];
    });
    const plan = new ScaleUpPlan(new Map(), new Map(limited), bounds);
    for (const { node } of nodes) if (node.compute === 'ec2') plan.#spend(node.capacity, 1);
    for (const pool of scalablePools) {
      const { joining, unregistered, launches, template } = pool.scaling;
      for (const member of [...joining, ...unregistered])
        plan.#spend((findOffering(pool, member) ?? template).capacity, 1);
      plan.#spend(template.capacity, launches.expected);
    }
    for (const pool of scalablePools.filter(canLaunch)) {
      const count = plan.#countToFloor(pool);
      for (const offering of count > 0 ? (bounds.get(pool)?.offerings?.slice(-count) ?? []) : [])
        plan.launch(pool, offering);
      plan.add(pool, count - plan.count(pool));
    }
    return plan;
  }

  get total(): number {
    return sumBy(this.planned.values(), ({ offerings }) => offerings.length);
  }

  /** The largest share of a limit of the cluster's that is used, if it has any. */
  measureUsage(limits: Partial<Amounts>): number | undefined {
    const shares = [...this.unspent].flatMap(([name, unspent]) => (limits[name] ? 1 - unspent / limits[name] : []));
    return shares.length > 0 ? Math.max(...shares) : undefined;
  }

  list(pool: ScalablePool): readonly Offering[] {
    return this.planned.get(pool)?.offerings ?? [];
  }

  count(pool: ScalablePool): number {
    return this.list(pool).length;
  }

  /** How many instances the pool is going to have. */
  countInPool(pool: ScalablePool): number {
    return pool.scaling.size / pool.scaling.weight + this.count(pool);
  }

  /** How many instances the pool is going to have in a zone. */
  countInZone(pool: ScalablePool, zone: string): number {
    const present = pool.scaling.zones.find(({ name }) => name === zone)?.size ?? 0;
    return present + (this.planned.get(pool)?.zones.count(zone) ?? 0);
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
    const planned = new Map<ScalablePool, PlannedNodes>();
    for (const [pool, { offerings, zones }] of this.planned)
      planned.set(pool, { offerings: [...offerings], zones: new Counts(zones) });
    return new ScaleUpPlan(planned, new Map(this.unspent), this.bounds);
  }

  /** The limit that keeps the pool from having one more node, if one does. */
  findLimit(pool: ScalablePool, { capacity }: { capacity: Resources } = pool.scaling.template): string | undefined {
    if (this.#countToTotal(pool) < 1) return `its groups together are at its maximum of ${pool.scaling.total?.max}`;
    if (this.#countToMaximum(pool) < 1) return `it is at its maximum of ${pool.scaling.max}`;
    for (const [limit, unspent] of this.unspent) {
      const amount = toAmounts(capacity)[limit];
      if (amount > 0 && amount > unspent) return `the cluster is at its limit of ${limit}`;
    }
    return undefined;
  }

  /** Whether the limits allow it any further node. */
  isOpen(pool: ScalablePool): boolean {
    return this.#countToMaximum(pool) > 0 && pool.offerings.some((offering) => !this.findLimit(pool, offering));
  }

  /** Adds one node if the limits allow. Returns what it will be, since not every pool can be told a zone. */
  launch(pool: ScalablePool, wanted?: Offering): Offering | undefined {
    const offering = predictOffering(pool, wanted, this.count(pool), (zone) => this.countInZone(pool, zone));
    if (!offering || this.findLimit(pool, offering)) return undefined;
    const own = remember(this.planned, pool, (): PlannedNodes => ({ offerings: [], zones: new Counts() }));
    own.offerings.push(offering);
    own.zones.change(offering.zone, 1);
    this.#spend(offering.capacity, 1);
    return offering;
  }

  /** Takes back the pool's last node. */
  undo(pool: ScalablePool): void {
    const own = this.planned.get(pool);
    const offering = own?.offerings.pop();
    if (!offering) return;
    own?.zones.change(offering.zone, -1);
    this.#spend(offering.capacity, -1);
  }

  /** Adds as many of the group's own nodes as the limits allow. */
  add(pool: ScalablePool, wanted: number): void {
    for (let left = wanted; left > 0 && this.launch(pool); ) left -= 1;
  }

  #spend(capacity: Resources, count: number): void {
    for (const [limit, unspent] of this.unspent) this.unspent.set(limit, unspent - count * toAmounts(capacity)[limit]);
  }

  /** Only a floor is reached with an instance that overshoots the maximum. */
  #countToMaximum(pool: ScalablePool): number {
    const { size, max, weight } = pool.scaling;
    const nodes = (max - size) / weight;
    return Math.max(Math.floor(nodes), Math.min(Math.ceil(nodes), this.#countToFloor(pool))) - this.count(pool);
  }

  #countToTotal({ config, scaling: { total, weight } }: ScalablePool): number {
    if (!total) return Number.POSITIVE_INFINITY;
    const siblings = [...this.planned.keys()].filter((each) => each.config === config);
    return Math.floor((total.headroom - sumBy(siblings, (each) => this.count(each) * each.scaling.weight)) / weight);
  }

  #countToFloor(pool: ScalablePool): number {
    return Math.ceil((findFloor(this.bounds, pool) - pool.scaling.size) / pool.scaling.weight);
  }
}

function toAmounts(capacity: Resources): Amounts {
  return { nodes: 1, ...toSizes(capacity) };
}
