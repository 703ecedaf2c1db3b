import type { Scene } from '../cluster/cluster-state.ts';
import { type Resources, sizesOf } from '../cluster/resources.ts';
import { sumOf } from '../primitives/collections.ts';
import type { Supply } from './next-nodes.ts';

const LIMITS = ['nodes', 'cpu', 'memory', 'gpu'] as const;
type Amounts = Record<(typeof LIMITS)[number], number>;

/** How many nodes a pass means to add to each pool, within the limits of the pools and of the cluster. */
export class Order {
  private constructor(
    private readonly counts: Map<Supply, number>,
    private readonly unspent: Amounts,
  ) {}

  /** What the pools need whatever is pending. */
  static forFloors({ stateNodes, supplies, scaling: { limits } }: Scene): Order {
    const held = [
      ...stateNodes
        .filter(({ node }) => node.compute === 'ec2')
        .map(({ node }) => ({ count: 1, ...amountsOf(node.capacity) })),
      ...supplies.map(({ pool, launches }) => ({
        count: pool.joining.length + pool.unregistered.length + launches.expected,
        ...amountsOf(pool.template.capacity),
      })),
    ];
    const unspent = (limit: keyof Amounts): number =>
      (limits[limit] ?? Number.POSITIVE_INFINITY) - sumOf(held, (each) => each.count * each[limit]);
    const order = new Order(new Map(), {
      nodes: unspent('nodes'),
      cpu: unspent('cpu'),
      memory: unspent('memory'),
      gpu: unspent('gpu'),
    });
    for (const supply of supplies) if (!supply.launches.obstacle) order.add(supply, supply.floor - supply.size);
    return order;
  }

  get total(): number {
    return sumOf(this.counts.values(), Number);
  }

  /** The largest share of a limit of the cluster's that is used, if it has any. */
  usageOf(limits: Partial<Amounts>): number | undefined {
    const shares = LIMITS.flatMap((name) => (limits[name] ? 1 - this.unspent[name] / limits[name] : []));
    return shares.length > 0 ? Math.max(...shares) : undefined;
  }

  of(supply: Supply): number {
    return this.counts.get(supply) ?? 0;
  }

  copy(): Order {
    return new Order(new Map(this.counts), { ...this.unspent });
  }

  /** The limit that keeps the pool from having one more node, if one does. */
  limitOn(supply: Supply): string | undefined {
    const { max, template } = supply.pool;
    if (supply.size + this.of(supply) >= max) return `it is at its maximum of ${max}`;
    const amounts = amountsOf(template.capacity);
    const reached = LIMITS.find((limit) => amounts[limit] > 0 && amounts[limit] > this.unspent[limit]);
    return reached && `the cluster is at its limit of ${reached}`;
  }

  /** Adds as many of the nodes as the limits allow, and returns that number. */
  add(supply: Supply, wanted: number): number {
    const amounts = amountsOf(supply.pool.template.capacity);
    let added = 0;
    for (; added < wanted && !this.limitOn(supply); added += 1) {
      this.counts.set(supply, this.of(supply) + 1);
      for (const limit of LIMITS) this.unspent[limit] -= amounts[limit];
    }
    return added;
  }
}

function amountsOf(capacity: Resources): Amounts {
  return { nodes: 1, ...sizesOf(capacity) };
}
