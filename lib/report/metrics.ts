import { Metrics, MetricUnit } from '@aws-lambda-powertools/metrics';
import { findTraits } from '../planner/action-traits.ts';
import { type CountName, MEASURES, METRIC_NAMESPACE, type Measure } from '../planner/metrics.ts';
import type { Entry } from '../planner/plan.ts';
import type { Reason } from '../planner/reasons.ts';
import { groupBy, sumBy } from '../primitives/collections.ts';

/** The holds that are an event's last word. A wait is repeated by every step, and counting it would say nothing. */
const SKIPPED: ReadonlySet<Reason> = new Set([
  'not-our-instance',
  'node-not-managed',
  'no-node',
  'cluster-deleted',
  'hook-not-ours',
  'policy-ignore',
  'event-not-relevant',
  'event-expired',
  'test-notification',
  'request-refused',
]);

function findMetric({ action, status, reason }: Entry): CountName | undefined {
  if (action === 'dead-letter') return 'DeadLetters';
  if (status === 'failed') return 'Failures';
  if (status === 'blocked') return reason === 'pod-blocked' ? 'EvictionsBlocked' : 'ScalingBlocked';
  if (status === 'observed') return 'ActionsObserved';
  if (action === 'delete-claim' && (reason === 'decommission' || reason === 'no-node')) return undefined;
  if (status === 'done') return findTraits(action)?.metric;
  return SKIPPED.has(reason) ? 'EventsSkipped' : undefined;
}

function weigh({ action, status, size }: Entry): number {
  return size && action === 'grow' && status === 'done' ? size.to - size.from : 1;
}

interface Sample {
  name: string;
  unit: 'Count' | 'Seconds' | 'Percent' | 'None';
  value: number;
  dimensions: Record<string, string> | undefined;
}

/**
 * Writes the invocation's metrics to the log in CloudWatch's embedded format, which costs no call. They go in total
 * too, because an alarm cannot add up across dimensions. No dimension names a node, a pod or an event.
 */
export function publishMetrics(deployment: string, entries: Entry[], measures: Measure[]): void {
  const toPlace = ({ cluster = 'none', pool = 'none' }: Pick<Entry, 'cluster' | 'pool'>): Record<string, string> => ({
    Cluster: cluster,
    Pool: pool,
  });
  const samples = [
    ...entries.flatMap((entry): Sample | [] => {
      const name = findMetric(entry);
      return name
        ? { name, unit: 'Count', value: weigh(entry), dimensions: { ...toPlace(entry), Reason: entry.reason } }
        : [];
    }),
    ...measures.map(
      ({ name, value, ...place }): Sample => ({
        name,
        unit: MEASURES[name].unit,
        value,
        dimensions: place.cluster ? toPlace(place) : undefined,
      }),
    ),
  ];
  const publish = (alike: Sample[], defaultDimensions?: Sample['dimensions']): void => {
    const metrics = new Metrics({ namespace: METRIC_NAMESPACE, serviceName: deployment, defaultDimensions });
    for (const [name, same] of groupBy(alike, (sample) => sample.name)) {
      if (same[0]?.unit === 'Count')
        metrics.addMetric(
          name,
          MetricUnit.Count,
          sumBy(same, ({ value }) => value),
        );
      else for (const { unit, value } of same) metrics.addMetric(name, unit, value);
    }
    if (metrics.hasStoredMetrics()) metrics.publishStoredMetrics();
  };
  const placed = samples.filter(({ dimensions }) => dimensions);
  for (const alike of groupBy(placed, ({ dimensions }) => JSON.stringify(dimensions)).values())
    publish(alike, alike[0]?.dimensions);
  // In one series, the costs of pools and of their clusters would add up to nothing real.
  const totals = samples.filter(({ name }) => name !== 'HourlyCost');
  if (totals.length > 0) publish(totals);
}
