import type { ClusterState } from '../cluster/cluster-state.ts';
import { sumCost } from '../cluster/cost.ts';
import type { StateNode } from '../cluster/state-node.ts';
import { groupBy } from '../primitives/collections.ts';
import type { Measure } from './metrics.ts';

/** A pool without nodes has no value, since CloudWatch charges a series for each hour in which it has one. */
export function measureCost({ nodes, scalablePools }: ClusterState): Measure[] {
  const measure = (some: StateNode[], pool?: string): Measure[] => {
    const cost = some.length > 0 ? sumCost(some) : undefined;
    return cost ? [{ name: 'HourlyCost', pool, value: cost.hourly }] : [];
  };
  const byName = [...groupBy(scalablePools, ({ name }) => name)];
  return [
    ...measure(nodes),
    ...byName.flatMap(([name, own]) =>
      measure(
        own.flatMap((pool) => pool.nodes),
        name,
      ),
    ),
  ];
}
