import { METRIC_NAMESPACE, type MetricName } from '../../lib/planner/metrics.ts';
import { HOUR, SECOND } from '../../lib/primitives/time.ts';
import { type Names, queueNameIn } from './names.ts';
import { capitalized } from './parts.ts';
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
export function monitoring(names: Names, topics: string[], site: Site): PlainResource[] {
  const alarms = alarmsOf(names).map((alarm) => alarmResource(alarm, names.prefix, topics));
  // Dashboards are global, so the region keeps two regions' deployments apart.
  const Properties = {
    DashboardName: `${names.prefix}-${site.region}`,
    DashboardBody: JSON.stringify(dashboardOf(names, site)),
  };
  return [...alarms, { id: 'Dashboard', Type: 'AWS::CloudWatch::Dashboard', Properties }];
}

function own({ prefix }: Names, name: MetricName, statistic: Statistic = 'Sum'): Series {
  return { namespace: METRIC_NAMESPACE, name, dimension: ['service', prefix], statistic };
}

function ofQueue(queue: string, name: string): Series {
  return { namespace: 'AWS/SQS', name, dimension: ['QueueName', queueNameIn(queue)], statistic: 'Maximum' };
}

const AGE = 'ApproximateAgeOfOldestMessage';
const WAITING = 'ApproximateNumberOfMessagesVisible';

function alarmsOf(names: Names): Alarm[] {
  const once = { breaches: 1, minutes: 1 };
  const lasting = (minutes: number): Pick<Alarm, 'breaches' | 'minutes'> => ({ breaches: minutes, minutes });
  return [
    {
      word: 'dead-letters',
      entry: 'dead-letters',
      says: 'Messages have been given up.',
      series: ofQueue(names.deadLetterQueue, WAITING),
      threshold: 0,
      ...once,
    },
    {
      word: 'events-behind',
      entry: 'falling-behind',
      says: 'Warnings wait for over 30 seconds.',
      series: ofQueue(names.interruptionQueue, AGE),
      threshold: 30,
      ...once,
    },
    {
      word: 'work-behind',
      entry: 'falling-behind',
      says: 'Work waits for over two minutes.',
      series: ofQueue(names.workQueue, AGE),
      threshold: 120,
      ...lasting(3),
    },
    {
      word: 'silent',
      entry: 'silent-controller',
      says: 'No pass has run for five minutes.',
      series: own(names, 'Passes'),
      threshold: 1,
      isFloor: true,
      ...lasting(5),
    },
    {
      word: 'failures',
      entry: 'failures',
      says: 'Calls keep failing.',
      series: own(names, 'Failures'),
      threshold: 0,
      breaches: 3,
      minutes: 5,
    },
    {
      word: 'stuck-drain',
      entry: 'stuck-drain',
      says: 'A drain has taken over an hour.',
      series: own(names, 'DrainAge', 'Maximum'),
      threshold: HOUR / SECOND,
      breaches: 1,
      minutes: 3,
    },
    {
      word: 'blocked',
      entry: 'blocked',
      says: 'Work is blocked until someone sees to it.',
      series: own(names, 'ScalingBlocked'),
      threshold: 0,
      // A drain that only passes keep going takes a step every other minute.
      breaches: 7,
      minutes: 15,
    },
    {
      word: 'unmet-demand',
      entry: 'unmet-demand',
      says: 'Pods have had no node to wait for, for a quarter of an hour.',
      series: own(names, 'UnmetPods', 'Maximum'),
      threshold: 0,
      breaches: 13,
      minutes: 15,
    },
  ];
}

function alarmResource(alarm: Alarm, prefix: string, topics: string[]): PlainResource {
  const { word, entry, says, series, threshold, isFloor, breaches, minutes } = alarm;
  const [Name, Value] = series.dimension;
  return {
    id: `${word.split('-').map(capitalized).join('')}Alarm`,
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

function dashboardOf(names: Names, { region }: Site): object {
  const line = ({ namespace, name, dimension, statistic: stat }: Series): unknown[] => [
    namespace,
    name,
    ...dimension,
    { stat },
  ];
  const sums = (...all: MetricName[]): unknown[][] => all.map((name) => line(own(names, name)));
  const spread = (name: MetricName): unknown[][] => [line(own(names, name, 'p50')), line(own(names, name, 'p99'))];
  const each = (name: MetricName, stat: Statistic, dimensions = 'Cluster,Pool'): unknown[][] => {
    const search = `{${METRIC_NAMESPACE},${dimensions},service} service="${names.prefix}" MetricName="${name}"`;
    return [[{ expression: `SEARCH('${search}', '${stat}', 60)` }]];
  };
  const graphs: Record<string, unknown[][]> = {
    Nodes: sums('NodesRequested', 'NodesCordoned', 'NodesDrained', 'NodesUncordoned', 'InstancesTerminated'),
    'Cordons by cluster, pool and reason': each('NodesCordoned', 'Sum', 'Cluster,Pool,Reason'),
    Pods: sums('PodsEvicted', 'EvictionsBlocked', 'PodsDeleted'),
    'Seconds to cordon': spread('TimeToCordon'),
    'Seconds to drain': [...spread('DrainTime'), line(own(names, 'DrainAge', 'Maximum'))],
    Trouble: sums('Failures', 'DeadlinesMissed', 'LaunchesFailed', 'ScalingBlocked', 'Conflicts'),
    'Pending pods': each('PendingPods', 'Maximum'),
    'Pods that no pool grows for': each('UnmetPods', 'Maximum'),
    'Percent of limits': each('LimitUsage', 'Maximum'),
    'Seconds that the oldest message has waited': [names.interruptionQueue, names.workQueue].map((queue) =>
      line(ofQueue(queue, AGE)),
    ),
    'Dead letters': [line(ofQueue(names.deadLetterQueue, WAITING))],
    Passes: sums('Passes'),
  };
  const widgets = Object.entries(graphs).map(([title, metrics]) => ({
    type: 'metric',
    width: 8,
    height: 6,
    properties: { title, metrics, region, period: 60 },
  }));
  return { widgets };
}
