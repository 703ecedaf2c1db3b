import { METRIC_NAMESPACE, type MetricName } from '../../lib/planner/metrics.ts';
import { HOUR, SECOND } from '../../lib/primitives/time.ts';
import { type Names, parseQueueName } from './names.ts';
import { capitalize } from './parts.ts';
import type { PlainResource } from './provision.ts';
import type { Site } from './site.ts';

type Statistic = 'Sum' | 'Maximum' | 'p50' | 'p99';

interface Series {
  namespace: string;
  name: string;
  dimension: [string, string];
  statistic: Statistic;
}

interface Alarm {
  /** Ends its name. */
  word: string;
  /** Its heading in the runbook. */
  entry: string;
  says: string;
  series: Series;
  /** It goes off when the series is above this, or with `isFloor` below it, in `breaches` of `minutes`. */
  threshold: number;
  isFloor?: boolean;
  breaches: number;
  minutes: number;
}

/** The alarms and the dashboard. */
export function planMonitoring(names: Names, topics: string[], site: Site): PlainResource[] {
  const alarms = planAlarms(names).map((alarm) => toAlarmResource(alarm, names.prefix, topics));
  // Dashboards are global, so the region keeps two regions' deployments apart.
  const Properties = {
    DashboardName: `${names.prefix}-${site.region}`,
    DashboardBody: JSON.stringify(buildDashboard(names, site)),
  };
  return [...alarms, { id: 'Dashboard', Type: 'AWS::CloudWatch::Dashboard', Properties }];
}

function toOwnMetric({ prefix }: Names, name: MetricName, statistic: Statistic = 'Sum'): Series {
  return { namespace: METRIC_NAMESPACE, name, dimension: ['service', prefix], statistic };
}

function toQueueMetric(queue: string, name: string): Series {
  return { namespace: 'AWS/SQS', name, dimension: ['QueueName', parseQueueName(queue)], statistic: 'Maximum' };
}

const AGE = 'ApproximateAgeOfOldestMessage';
const WAITING = 'ApproximateNumberOfMessagesVisible';

function planAlarms(names: Names): Alarm[] {
  const once = { breaches: 1, minutes: 1 };
  const requireLasting = (minutes: number): Pick<Alarm, 'breaches' | 'minutes'> => ({ breaches: minutes, minutes });
  return [
    {
      word: 'dead-letters',
      entry: 'dead-letters',
      says: 'Messages have been given up.',
      series: toQueueMetric(names.deadLetterQueue, WAITING),
      threshold: 0,
      ...once,
    },
    {
      word: 'events-behind',
      entry: 'falling-behind',
      says: 'Warnings wait for over 30 seconds.',
      series: toQueueMetric(names.interruptionQueue, AGE),
      threshold: 30,
      ...once,
    },
    {
      word: 'work-behind',
      entry: 'falling-behind',
      says: 'Work waits for over two minutes.',
      series: toQueueMetric(names.workQueue, AGE),
      threshold: 120,
      ...requireLasting(3),
    },
    {
      word: 'silent',
      entry: 'silent-controller',
      says: 'No pass has run for five minutes.',
      series: toOwnMetric(names, 'Passes'),
      threshold: 1,
      isFloor: true,
      ...requireLasting(5),
    },
    {
      word: 'failures',
      entry: 'failures',
      says: 'Calls keep failing.',
      series: toOwnMetric(names, 'Failures'),
      threshold: 0,
      breaches: 3,
      minutes: 5,
    },
    {
      word: 'stuck-drain',
      entry: 'stuck-drain',
      says: 'A drain has taken over an hour.',
      series: toOwnMetric(names, 'DrainAge', 'Maximum'),
      threshold: HOUR / SECOND,
      breaches: 1,
      minutes: 3,
    },
    {
      word: 'blocked',
      entry: 'blocked',
      says: 'Work is blocked until someone sees to it.',
      series: toOwnMetric(names, 'ScalingBlocked'),
      threshold: 0,
      // A drain that only passes keep going takes a step every other minute.
      breaches: 7,
      minutes: 15,
    },
    {
      word: 'unmet-demand',
      entry: 'unmet-demand',
      says: 'Pods have had no node to wait for, for a quarter of an hour.',
      series: toOwnMetric(names, 'UnmetPods', 'Maximum'),
      threshold: 0,
      breaches: 13,
      minutes: 15,
    },
  ];
}

function toAlarmResource(alarm: Alarm, prefix: string, topics: string[]): PlainResource {
  const { word, entry, says, series, threshold, isFloor, breaches, minutes } = alarm;
  const [Name, Value] = series.dimension;
  return {
    id: `${word.split('-').map(capitalize).join('')}Alarm`,
    Type: 'AWS::CloudWatch::Alarm',
    Properties: {
      AlarmName: `${prefix}-${word}`,
      AlarmDescription: `${says} See docs/runbook.md#${entry} in the poolkeeper package.`,
      Namespace: series.namespace,
      MetricName: series.name,
      Dimensions: [{ Name, Value }],
      Statistic: series.statistic,
      Period: 60,
      EvaluationPeriods: minutes,
      DatapointsToAlarm: breaches,
      Threshold: threshold,
      ComparisonOperator: isFloor ? 'LessThanThreshold' : 'GreaterThanThreshold',
      TreatMissingData: isFloor ? 'breaching' : 'notBreaching',
      ...(topics.length > 0 && { AlarmActions: topics, OKActions: topics }),
    },
  };
}

function buildDashboard(names: Names, { region }: Site): object {
  const toLine = ({ namespace, name, dimension, statistic: stat }: Series): unknown[] => [
    namespace,
    name,
    ...dimension,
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
