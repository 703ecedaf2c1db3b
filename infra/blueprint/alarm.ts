import { capitalize } from './parts.ts';
import type { PlainResource } from './provision.ts';
import { type Series, toQuery } from './series.ts';

const PERIOD_SECONDS = 60;
/** Time for the rest of a new stack to be made, and for its first pass to be counted. */
const WARM_UP_MINUTES = 15;

export interface Alarm {
  /** Follows the prefix in its name. */
  word: string;
  /** Its heading in the runbook. */
  entry: string;
  says: string;
  /** The one cluster that it is about. */
  cluster?: string | undefined;
  /** Ends its name and its logical id, where there are several with one word. */
  suffix?: { name: string; id: string };
  series: Series;
  /** A minute counts only if this is above zero in it. */
  onlyWhile?: Series;
  /** It goes off when the series is above this, or with `isFloor` below it, in `breaches` of `minutes`. */
  threshold: number;
  isFloor?: boolean;
  breaches: number;
  minutes: number;
}

export function toAlarmResource(alarm: Alarm, prefix: string, topics: string[]): PlainResource {
  const { word, entry, says, threshold, isFloor, breaches, minutes, cluster, suffix } = alarm;
  const subject = cluster ? `Cluster ${cluster}: ` : '';
  const hint = alarm.series.across ? ' The attribute Cluster says where.' : '';
  return {
    id: `${word.split('-').map(capitalize).join('')}Alarm${suffix?.id ?? ''}`,
    Type: 'AWS::CloudWatch::Alarm',
    Properties: {
      AlarmName: [prefix, word, ...(suffix ? [suffix.name] : [])].join('-'),
      AlarmDescription: `${subject}${says}${hint} See docs/runbook.md#${entry} in the poolkeeper package.`,
      ...toWatched(alarm),
      EvaluationPeriods: minutes,
      DatapointsToAlarm: breaches,
      Threshold: threshold,
      ComparisonOperator: isFloor ? 'LessThanThreshold' : 'GreaterThanThreshold',
      TreatMissingData: isFloor ? 'breaching' : 'notBreaching',
      // The minutes before the alarm was made are missing too.
      ...(isFloor && { WarmUpConfiguration: { WarmUpPeriodDurationInMinutes: WARM_UP_MINUTES } }),
      ...(topics.length > 0 && { AlarmActions: topics, OKActions: topics }),
    },
  };
}

function toWatched({ series, onlyWhile }: Alarm): object {
  // Each series of a query has a state of its own, and is named in the notification when that changes.
  if (series.across)
    return { Metrics: [{ Id: 'clusters', Expression: toQuery(series), Period: PERIOD_SECONDS, ReturnData: true }] };
  if (!onlyWhile) return { ...toMetric(series), Statistic: series.statistic, Period: PERIOD_SECONDS };
  const inputs = Object.entries({ series, gate: onlyWhile }).map(([Id, each]) => ({
    Id,
    MetricStat: { Metric: toMetric(each), Stat: each.statistic, Period: PERIOD_SECONDS },
    ReturnData: false,
  }));
  return { Metrics: [...inputs, { Id: 'gated', Expression: 'IF(gate > 0, series, 0)', ReturnData: true }] };
}

function toMetric({ namespace, name, dimensions }: Series): object {
  return {
    Namespace: namespace,
    MetricName: name,
    Dimensions: Object.entries(dimensions).map(([Name, Value]) => ({ Name, Value })),
  };
}
