import {
  CloudWatchClient,
  DescribeAlarmsCommand,
  type Dimension,
  GetMetricStatisticsCommand,
  Statistic,
} from '@aws-sdk/client-cloudwatch';
import type { Reading } from '../cluster/formats/signals.ts';
import type { Signal } from '../config/schema.ts';
import { isTotal } from '../config/signals.ts';
import { compareBy } from '../primitives/collections.ts';
import { MINUTE, SECOND } from '../primitives/time.ts';
import type { Aws } from './account.ts';
import { call } from './call.ts';
import { openClients } from './clients.ts';

export const openCloudWatch = openClients((settings) => new CloudWatchClient(settings));

/** Some services publish minutes late. Anything older says nothing of the present. */
const LATENESS = 5 * MINUTE;

export type Metric = NonNullable<NonNullable<Signal['metric']>['cloudWatch']>;

/** The newest datapoint, if there is a recent one. */
export async function readLatestDatapoint(
  aws: Aws,
  metric: Metric,
  now: number,
): Promise<Pick<Reading, 'value' | 'isPercent' | 'at'>> {
  const { namespace, name, dimensions, statistic, period } = metric;
  const plain = Object.values(Statistic).find((each) => each === statistic);
  const command = new GetMetricStatisticsCommand({
    Namespace: namespace,
    MetricName: name,
    Dimensions: toDimensions(dimensions),
    StartTime: new Date(Math.floor((now - LATENESS - period) / period) * period),
    EndTime: new Date(now + MINUTE),
    Period: period / SECOND,
    ...(plain ? { Statistics: [plain] } : { ExtendedStatistics: [statistic] }),
  });
  const { Datapoints = [] } = await call(
    'cloudwatch:GetMetricStatistics',
    openCloudWatch(aws).send(command, aws.options),
  );
  // A total over a period that has not ended would read as a drop.
  const [latest] = Datapoints.filter(({ Timestamp }) => !isTotal(statistic) || Number(Timestamp) + period <= now).sort(
    compareBy(({ Timestamp }) => -Number(Timestamp)),
  );
  return {
    value: plain ? latest?.[plain] : latest?.ExtendedStatistics?.[statistic],
    isPercent: latest?.Unit === 'Percent' || undefined,
    at: latest?.Timestamp?.getTime(),
  };
}

export function toDimensions(dimensions: Metric['dimensions']): Dimension[] {
  return Object.entries(dimensions).map(([Name, Value]) => ({ Name, Value }));
}

/** Undefined while the alarm has too little data. */
export async function isAlarmOn(aws: Aws, name: string): Promise<boolean | undefined> {
  const command = new DescribeAlarmsCommand({ AlarmNames: [name], AlarmTypes: ['MetricAlarm', 'CompositeAlarm'] });
  const { MetricAlarms = [], CompositeAlarms = [] } = await call(
    'cloudwatch:DescribeAlarms',
    openCloudWatch(aws).send(command, aws.options),
  );
  const [alarm] = [...MetricAlarms, ...CompositeAlarms];
  if (!alarm) throw new Error(`There is no alarm ${name}`);
  return alarm.StateValue === 'INSUFFICIENT_DATA' ? undefined : alarm.StateValue === 'ALARM';
}
