import type { ClusterState } from '../cluster/cluster-state.ts';
import { isOff } from '../cluster/instance.ts';
import { roundPrice } from '../cluster/prices.ts';
import type { StateNode } from '../cluster/state-node.ts';
import { sumBy } from '../primitives/collections.ts';
import type { Measure } from './metrics.ts';

export interface Cost {
  /** Of the nodes that have a price. */
  hourly: number;
  unpricedNodes: number;
}

/** Undefined if there are nodes and none has a price. A machine that is off costs nothing. */
export function sumCost(nodes: StateNode[]): Cost | undefined {
  // Two Nodes may name one machine.
  const machines = new Map(nodes.map((each) => [each.node.instanceId ?? each.node.name, each]));
  const running = [...machines.values()].filter(({ instance }) => !isOff(instance));
  const unpricedNodes = running.filter(({ price }) => price === undefined).length;
  if (unpricedNodes > 0 && unpricedNodes === running.length) return undefined;
  return { hourly: roundPrice(sumBy(running, ({ price = 0 }) => price)), unpricedNodes };
}

/** A pool without nodes has no value, since CloudWatch charges a series for each hour in which it has one. */
export function measureCost({ nodes, scalablePools }: ClusterState): Measure[] {
  const measure = (some: StateNode[], pool?: string): Measure[] => {
    const cost = some.length > 0 ? sumCost(some) : undefined;
    return cost ? [{ name: 'HourlyCost', pool, value: cost.hourly }] : [];
  };
  return [...measure(nodes), ...scalablePools.flatMap((pool) => measure(pool.nodes, pool.name))];
}
