import { METRIC_NAMESPACE, type MetricName } from '../../lib/planner/metrics.ts';
import type { Names } from './names.ts';
import type { PlainResource } from './provision.ts';
import { AGE, type Series, type Statistic, toOwnMetric, toQueueMetric, WAITING } from './series.ts';
import type { Site } from './site.ts';

export function planDashboard(names: Names, site: Site): PlainResource {
  // Dashboards are global, so the region keeps two regions' deployments apart.
  const Properties = {
    DashboardName: `${names.prefix}-${site.region}`,
    DashboardBody: JSON.stringify(buildDashboard(names, site)),
  };
  return { id: 'Dashboard', Type: 'AWS::CloudWatch::Dashboard', Properties };
}

function buildDashboard(names: Names, { region }: Site): object {
  const toLine = ({ namespace, name, dimensions, statistic: stat }: Series): unknown[] => [
    namespace,
    name,
    ...Object.entries(dimensions).flat(),
    { stat },
  ];
  const toSums = (...all: MetricName[]): unknown[][] => all.map((name) => toLine(toOwnMetric(names, name)));
  const toSpread = (name: MetricName): unknown[][] => [
    toLine(toOwnMetric(names, name, 'p50')),
    toLine(toOwnMetric(names, name, 'p99')),
  ];
  const listEach = (name: MetricName, stat: Statistic, dimensions = 'Cluster,Pool'): unknown[][] => {
    const search = `{${METRIC_NAMESPACE},${dimensions},service} service="${names.prefix}" MetricName="${name}"`;
    return [[{ expression: `SEARCH('${search}', '${stat}', 60)` }]];
  };
  const graphs: Record<string, unknown[][]> = {
    Nodes: toSums('NodesRequested', 'NodesCordoned', 'NodesDrained', 'NodesUncordoned', 'InstancesTerminated'),
    'Cordons by cluster, pool and reason': listEach('NodesCordoned', 'Sum', 'Cluster,Pool,Reason'),
    Pods: toSums('PodsEvicted', 'EvictionsBlocked', 'PodsDeleted'),
    'Seconds to cordon': toSpread('TimeToCordon'),
    'Seconds to drain': [...toSpread('DrainTime'), toLine(toOwnMetric(names, 'DrainAge', 'Maximum'))],
    Trouble: toSums('Failures', 'DeadlinesMissed', 'LaunchesFailed', 'ScalingBlocked', 'Conflicts'),
    'Failures by cluster, pool and reason': listEach('Failures', 'Sum', 'Cluster,Pool,Reason'),
    'Blocked work by cluster, pool and reason': listEach('ScalingBlocked', 'Sum', 'Cluster,Pool,Reason'),
    'Seconds that drains have taken, by cluster and pool': listEach('DrainAge', 'Maximum'),
    'Pending pods': listEach('PendingPods', 'Maximum'),
    'Pods that no pool scales up for': listEach('UnmetPods', 'Maximum'),
    'Percent of limits': listEach('LimitUsage', 'Maximum'),
    'Seconds that the oldest message has waited': [names.interruptionQueue, names.workQueue].map((queue) =>
      toLine(toQueueMetric(queue, AGE)),
    ),
    'Dead letters': [toLine(toQueueMetric(names.deadLetterQueue, WAITING))],
    Passes: toSums('Passes'),
  };
  const widgets = Object.entries(graphs).map(([title, metrics]) => ({
    type: 'metric',
    width: 8,
    height: 6,
    properties: { title, metrics, region, period: 60 },
  }));
  return { widgets };
}
