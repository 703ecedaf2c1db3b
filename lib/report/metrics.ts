import { Metrics, MetricUnit } from '@aws-lambda-powertools/metrics';
import { groupBy } from '../model/collections.ts';
import type { Entry } from '../model/plan.ts';
import type { Reason } from '../model/reason.ts';

const NAMESPACE = 'Poolkeeper';

const DONE: Partial<Record<Entry['action'], string>> = {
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
};

/** The holds that are an event's last word. A wait is repeated by every step, and counting it would say nothing. */
const SKIPPED: ReadonlySet<Reason> = new Set([
  'not-our-instance',
  'node-not-managed',
  'no-node',
  'hook-not-ours',
  'policy-ignore',
  'event-not-relevant',
  'event-expired',
  'test-notification',
]);

function metricOf({ action, status, reason }: Entry): string | undefined {
  if (action === 'dead-letter') return 'DeadLetters';
  if (status === 'failed') return 'Failures';
  if (status === 'blocked') return 'EvictionsBlocked';
  if (status === 'observed') return 'ActionsObserved';
  if (status === 'done') return DONE[action];
  return SKIPPED.has(reason) ? 'EventsSkipped' : undefined;
}

/** Writes the invocation's counts to the log in CloudWatch's embedded format, which costs no call. */
export function publishMetrics(deployment: string, entries: Entry[]): void {
  const dimensionsOf = ({ cluster = 'none', pool = 'none', reason }: Entry): Record<string, string> => ({
    Cluster: cluster,
    Pool: pool,
    Reason: reason,
  });
  for (const alike of groupBy(entries.filter(metricOf), (entry) => JSON.stringify(dimensionsOf(entry))).values()) {
    const metrics = new Metrics({
      namespace: NAMESPACE,
      serviceName: deployment,
      defaultDimensions: alike[0] && dimensionsOf(alike[0]),
    });
    for (const [name, counted] of groupBy(alike, metricOf)) {
      if (name) metrics.addMetric(name, MetricUnit.Count, counted.length);
    }
    metrics.publishStoredMetrics();
  }
}
