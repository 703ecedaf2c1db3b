import { sumBy } from '../primitives/collections.ts';
import { isOff } from './instance.ts';
import { roundPrice } from './prices.ts';
import type { StateNode } from './state-node.ts';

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
