import { Metrics, MetricUnit } from '@aws-lambda-powertools/metrics';
import type { ClusterSettings } from '../config/schema.ts';
import { findTraits } from '../planner/action-traits.ts';
import { type CountName, MEASURES, METRIC_NAMESPACE, type Measure, PROBLEM_THRESHOLDS } from '../planner/metrics.ts';
import type { Entry } from '../planner/plan.ts';
import type { Reason } from '../planner/reasons.ts';
import { groupBy, listDistinct, sumBy } from '../primitives/collections.ts';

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

const THRESHOLDS = new Map<string, number>(Object.entries(PROBLEM_THRESHOLDS));

/**
 * Writes the invocation's metrics to the log in CloudWatch's embedded format, which costs no call. They go in total
 * too, because an alarm cannot add up across dimensions. No dimension names a node, a pod or an event.
 */
export function publishMetrics(
  deployment: string,
  entries: Entry[],
  measures: Measure[],
  clusters: Pick<ClusterSettings, 'id' | 'alarmTopicArns'>[],
): void {
  const samples = listSamples(entries, measures);
  const topics = new Map(clusters.map(({ id, alarmTopicArns = [] }) => [id, listDistinct(alarmTopicArns)]));
  const filed = [
    // A series of passes for each cluster would be paid for in every hour.
    ...samples.filter(({ name, dimensions }) => dimensions && name !== 'Passes'),
    ...samples.flatMap((sample) => fileByTopic(sample, topics)),
    // In one series, the costs of pools and of their clusters, or cores and GiB, would add up to nothing real.
    ...samples
      .filter(({ name }) => name !== 'HourlyCost' && name !== 'Requests')
      .map((sample) => ({ ...sample, dimensions: undefined })),
  ];
  for (const alike of groupBy(filed, ({ dimensions }) => JSON.stringify(dimensions)).values())
    writeLine(deployment, alike);
}

function listSamples(entries: Entry[], measures: Measure[]): Sample[] {
  const toPlace = ({ cluster = 'none', pool = 'none' }: Pick<Entry, 'cluster' | 'pool'>): Record<string, string> => ({
    Cluster: cluster,
    Pool: pool,
  });
  return [
    ...entries.flatMap((entry): Sample | [] => {
      const name = findMetric(entry);
      return name
        ? { name, unit: 'Count', value: weigh(entry), dimensions: { ...toPlace(entry), Reason: entry.reason } }
        : [];
    }),
    ...measures.map(
      ({ name, value, dimensions, ...place }): Sample => ({
        name,
        unit: MEASURES[name].unit,
        value,
        dimensions: dimensions ?? (place.cluster ? toPlace(place) : undefined),
      }),
    ),
  ];
}

/** What the alarms of a cluster's own topics watch. The topic is a dimension since a stack cannot list a selector's clusters. */
function fileByTopic(sample: Sample, topics: Map<string, string[]>): Sample[] {
  const { Cluster = '' } = sample.dimensions ?? {};
  const isProblem = sample.value > (THRESHOLDS.get(sample.name) ?? Number.POSITIVE_INFINITY);
  return (topics.get(Cluster) ?? []).flatMap((Topic): Sample[] => {
    if (sample.name === 'Passes') return [{ ...sample, dimensions: { Topic } }];
    const own = { ...sample, dimensions: { Cluster, Topic } };
    return isProblem ? [own, { ...own, name: 'Problems', unit: 'Count', value: 1 }] : [];
  });
}

/** The samples have the same dimensions. */
function writeLine(deployment: string, samples: Sample[]): void {
  const { service: serviceName = deployment, ...defaultDimensions } = samples[0]?.dimensions ?? {};
  const metrics = new Metrics({ namespace: METRIC_NAMESPACE, serviceName, defaultDimensions });
  for (const [name, same] of groupBy(samples, (sample) => sample.name)) {
    const total = sumBy(same, ({ value }) => value);
    if (same[0]?.unit === 'Count') metrics.addMetric(name, MetricUnit.Count, total);
    else for (const { unit, value } of same) metrics.addMetric(name, unit, value);
  }
  if (metrics.hasStoredMetrics()) metrics.publishStoredMetrics();
}
