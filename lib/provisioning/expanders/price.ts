import { measureSize, subtractResources } from '../../cluster/resources.ts';
import { sumBy } from '../../primitives/collections.ts';
import type { Expander } from './expander.ts';

/** The price of what pods get to use. It chooses for the few that `cheapest-nodes.ts` has left without a place. */
export const scorePrice: Expander = (option) => {
  const nodes = option.estimate();
  const used = sumBy(nodes, ({ allocatable, free }) => measureSize(subtractResources(allocatable, free)));
  return Math.round((1e6 * sumBy(nodes, ({ price = 0 }) => price)) / Math.max(used, 1e-3));
};
