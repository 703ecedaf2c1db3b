import type { Scene } from '../cluster/cluster-state.ts';
import type { Growth } from '../provisioning/scale-up.ts';
import type { Measure } from './metrics.ts';
import type { Action } from './plan.ts';
import type { Reason } from './reasons.ts';

export const UNMET: ReadonlySet<Reason> = new Set([
  'no-pool-fits',
  'pools-cannot-grow',
  'pod-not-modelled',
  'pod-not-scheduled',
]);

/** How demand and supply stand. */
export function measuresOf(
  { supplies, scaling }: Scene,
  { order }: Growth,
  pods: { pending: number; actions: Action[] },
): Measure[] {
  const unmet = pods.actions.filter(({ reason }) => UNMET.has(reason)).length;
  const usage = order.usageOf(scaling.limits);
  const measures: (Measure | false)[] = [
    scaling.enabled && { name: 'PendingPods', value: pods.pending },
    unmet > 0 && { name: 'UnmetPods', value: unmet },
    usage !== undefined && { name: 'LimitUsage', value: 100 * usage },
    ...supplies.map(
      ({ size, pool: { name, bounds } }): Measure | false =>
        bounds.max > 0 && { name: 'LimitUsage', pool: name, value: (100 * size) / bounds.max },
    ),
  ];
  return measures.filter((measure) => measure !== false);
}
