import { listBilledNodes } from '../cluster/cost.ts';
import { type CapacityType, indexPriceRules, type Prices, roundPrice } from '../cluster/prices.ts';
import { identifyMachine } from '../cluster/products.ts';
import type { StateNode } from '../cluster/state-node.ts';
import { allocate, sumIdle } from '../cost/allocation.ts';
import { compareBy, groupBy, listDistinct, sumBy } from '../primitives/collections.ts';
import type { Evidence } from './explanation.ts';
import type { ShownPool } from './pools.ts';

export interface NodesCost {
  /** Of the nodes that have a price. */
  hourly: number;
  /** The part of that which no pod requests. */
  idle: number;
  nodes: number;
  unpricedNodes: number;
}

interface UsedPrice {
  instanceType: string;
  capacityType: CapacityType;
  /** Set where the price depends on it. */
  zone: string | undefined;
  os: 'windows' | undefined;
  hourly: number;
  /** `discounted` is AWS's less a rule's discount, and `configured` is a rule's own. */
  source: 'aws' | 'discounted' | 'configured';
  nodes: number;
}

/** What a cluster's nodes cost now. Its lists have the dearest first. */
export interface CostBreakdown extends NodesCost {
  pools: (NodesCost & { name: string })[];
  namespaces: { name: string; hourly: number; pods: number; unpricedPods: number }[];
  prices: UsedPrice[];
  /** Why AWS gave some prices late, or not at all. */
  priceFailures: string[];
  unpriced: { node: string; pool: string; instanceType: string | undefined }[];
}

export function breakDownCost(
  pools: ShownPool[],
  { cluster, prices }: Pick<Evidence, 'cluster' | 'prices'>,
): CostBreakdown {
  const nodes = listBilledNodes(pools.flatMap((pool) => pool.nodes));
  const billed = new Set(nodes);
  const used = pools.map(({ name, nodes: own }) => ({ name, own: own.filter((each) => billed.has(each)) }));
  return {
    ...sumNodes(nodes),
    pools: sortByCost(used.filter(({ own }) => own.length > 0).map(({ name, own }) => ({ name, ...sumNodes(own) }))),
    namespaces: sortByCost(sumNamespaces(nodes)),
    prices: listUsedPrices(nodes, cluster),
    priceFailures: listFailures(prices),
    unpriced: used.flatMap(({ name: pool, own }) =>
      own
        .filter(({ price }) => price === undefined)
        .map((stateNode) => ({
          node: stateNode.node.name,
          pool,
          instanceType: identifyMachine(stateNode)?.instanceType,
        })),
    ),
  };
}

function sumNodes(nodes: StateNode[]): NodesCost {
  return {
    hourly: roundPrice(sumBy(nodes, ({ price = 0 }) => price)),
    idle: roundPrice(sumIdle(nodes)),
    nodes: nodes.length,
    unpricedNodes: nodes.filter(({ price }) => price === undefined).length,
  };
}

function sumNamespaces(nodes: StateNode[]): CostBreakdown['namespaces'] {
  const shares = nodes.flatMap((each) =>
    [...allocate(each).pods].map(([{ namespace }, hourly]) => ({
      namespace,
      hourly,
      isPriced: each.price !== undefined,
    })),
  );
  return [...groupBy(shares, ({ namespace }) => namespace)].map(([name, own]) => ({
    name,
    hourly: roundPrice(sumBy(own, ({ hourly }) => hourly)),
    pods: own.length,
    unpricedPods: own.filter(({ isPriced }) => !isPriced).length,
  }));
}

function listUsedPrices(nodes: StateNode[], cluster: Evidence['cluster']): UsedPrice[] {
  const findRule = indexPriceRules(cluster);
  const all = nodes.flatMap((stateNode): Omit<UsedPrice, 'nodes'> | [] => {
    const { price: hourly } = stateNode;
    const machine = identifyMachine(stateNode);
    if (!machine || hourly === undefined) return [];
    const [{ instanceType, capacityType, zone, os }, rule] = [machine, findRule(machine)];
    return {
      instanceType,
      capacityType,
      zone: capacityType === 'spot' || rule?.zones ? zone : undefined,
      os: os === 'windows' ? os : undefined,
      hourly,
      source: rule ? (rule.hourly === undefined ? 'discounted' : 'configured') : 'aws',
    };
  });
  return [...groupBy(all, (each) => JSON.stringify(each)).values()]
    .flatMap((alike) => alike.slice(0, 1).map((price) => ({ ...price, nodes: alike.length })))
    .sort(
      compareBy(
        ({ hourly, nodes: count }) => -hourly * count,
        ({ instanceType }) => instanceType,
      ),
    );
}

function listFailures(prices: Prices | undefined): string[] {
  return prices ? listDistinct(Object.values(prices.failures ?? {})) : ['the snapshot has no prices'];
}

function sortByCost<Item extends { name: string; hourly: number }>(items: Item[]): Item[] {
  return items.sort(
    compareBy(
      ({ hourly }) => -hourly,
      ({ name }) => name,
    ),
  );
}
