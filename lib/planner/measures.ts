import type { BlockedPod, ClusterState } from '../cluster/cluster-state.ts';
import { sumCost } from '../cluster/cost.ts';
import type { StateNode } from '../cluster/state-node.ts';
import { groupBy, sumBy } from '../primitives/collections.ts';
import type { ScaleUp } from '../provisioning/scale-up.ts';
import { listSiblings, mergeSiblings } from '../provisioning/siblings.ts';
import { UNMET } from '../provisioning/unhelped-pods.ts';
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

export function measureUnhealthy({ pools }: ClusterState): Measure[] {
  return [...groupBy(pools, ({ name }) => name)].flatMap(([pool, own]) => {
    const { length: value } = own.flatMap(({ nodes }) => nodes).filter(({ badCondition }) => badCondition);
    return value > 0 ? { name: 'UnhealthyNodes', pool, value } : [];
  });
}

export function measureDemand(state: ClusterState, { plan }: ScaleUp, pods: BlockedPod[]): Measure[] {
  const { pendingPods, ignoredPods, config } = state;
  const unmet = pods.filter(({ blocker }) => UNMET.has(blocker.reason)).length;
  const usage = plan.measureUsage(config.scaling.limits);
  const measures: (Measure | false)[] = [
    config.scaling.enabled && { name: 'PendingPods', value: pendingPods.length + ignoredPods.length },
    unmet > 0 && { name: 'UnmetPods', value: unmet },
    usage !== undefined && { name: 'LimitUsage', value: 100 * usage },
    ...listSiblings(state).map((siblings): Measure | false => {
      const { name, scaling } = mergeSiblings(siblings);
      const size = siblings.fixed + sumBy(siblings.pools, (each) => each.scaling.size);
      return (
        scaling.configured.max > 0 && { name: 'LimitUsage', pool: name, value: (100 * size) / scaling.configured.max }
      );
    }),
  ];
  return measures.filter((measure) => measure !== false);
}
