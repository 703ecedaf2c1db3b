import { Metrics, MetricUnit } from '@aws-lambda-powertools/metrics';
import { groupBy, sumOf } from '../model/collections.ts';
import type { Entry } from '../model/plan.ts';
import type { Reason } from '../model/reason.ts';
import { METRIC_NAMESPACE, type MetricName } from './metric-names.ts';

const DONE: Partial<Record<Entry['action'], MetricName>> = {
  notify: 'NoticesReported',
  cordon: 'NodesCordoned',
  uncordon: 'NodesUncordoned',
  drained: 'NodesDrained',
  detach: 'ReplacementsRequested',
  'delete-claim': 'ReplacementsRequested',
  evict: 'PodsEvicted',
  'delete-pod': 'PodsDeleted',
  'complete-hook': 'HooksCompleted',
  terminate: 'InstancesTerminated',
  remove: 'InstancesTerminated',
  grow: 'NodesRequested',
  scale: 'WorkloadsScaled',
  'create-hpa': 'HpasWritten',
  'update-hpa': 'HpasWritten',
  'delete-hpa': 'HpasWritten',
  emptied: 'PoolsEmptied',
  'delete-pool': 'PoolsDeleted',
  'back-off': 'LaunchesFailed',
};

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

function metricOf({ action, status, reason }: Entry): MetricName | undefined {
  if (action === 'dead-letter') return 'DeadLetters';
  if (status === 'failed') return 'Failures';
  if (status === 'blocked') return reason === 'pod-blocked' ? 'EvictionsBlocked' : 'ScalingBlocked';
  if (status === 'observed') return 'ActionsObserved';
  if (action === 'delete-claim' && (reason === 'decommission' || reason === 'no-node')) return undefined;
  if (status === 'done') return DONE[action];
  return SKIPPED.has(reason) ? 'EventsSkipped' : undefined;
}

function weightOf({ action, status, size }: Entry): number {
  return size && action === 'grow' && status === 'done' ? size.to - size.from : 1;
}

/**
 * Writes the invocation's counts to the log in CloudWatch's embedded format, which costs no call. They go in total
 * too, because an alarm cannot add up across dimensions.
 */
export function publishMetrics(deployment: string, entries: Entry[]): void {
  const counted = entries.filter(metricOf);
  const dimensionsOf = ({ cluster = 'none', pool = 'none', reason }: Entry): Record<string, string> => ({
    Cluster: cluster,
    Pool: pool,
    Reason: reason,
  });
  const publish = (alike: Entry[], defaultDimensions?: Record<string, string>): void => {
    const metrics = new Metrics({ namespace: METRIC_NAMESPACE, serviceName: deployment, defaultDimensions });
    for (const [name, same] of groupBy(alike, metricOf))
      if (name) metrics.addMetric(name, MetricUnit.Count, sumOf(same, weightOf));
    metrics.publishStoredMetrics();
  };
  for (const alike of groupBy(counted, (entry) => JSON.stringify(dimensionsOf(entry))).values())
    publish(alike, alike.map(dimensionsOf)[0]);
  if (counted.length > 0) publish(counted);
}
