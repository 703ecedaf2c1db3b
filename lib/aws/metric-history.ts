import { paginateGetMetricData } from '@aws-sdk/client-cloudwatch';
import type { Sample } from '../cluster/formats/forecast.ts';
import { isTotal } from '../config/signals.ts';
import { DAY, MINUTE, SECOND } from '../primitives/time.ts';
import type { Aws } from './account.ts';
import { collectPages } from './call.ts';
import { type Metric, openCloudWatch, toDimensions } from './cloudwatch.ts';

// https://docs.aws.amazon.com/AmazonCloudWatch/latest/APIReference/API_GetMetricData.html

/** CloudWatch keeps minutes for 15 days, and gives nothing to a request for them that starts any earlier. */
const FINE_LENGTH = 14 * DAY;
const COARSE_PERIOD = 5 * MINUTE;

/** Where a metric is, if not with the caller. Another account's need CloudWatch's cross-account observability. */
export interface MetricHome {
  region?: string | undefined;
  account?: string | undefined;
}

/** Its datapoints since `start`, at its period as far back as that is kept. One that is still filling is left out. */
export async function readMetricHistory(
  aws: Aws,
  metric: Metric,
  { start, now }: { start: number; now: number },
  home: MetricHome = {},
): Promise<Sample[]> {
  const { period, statistic } = metric;
  const align = (time: number, length: number): number => Math.floor(time / length) * length;
  const end = align(now, period);
  if (period % COARSE_PERIOD === 0) return readRange(aws, metric, align(start, period), end, home);

  const coarse = Math.ceil(period / COARSE_PERIOD) * COARSE_PERIOD;
  const split = align(now - FINE_LENGTH + period, period);
  const [older, newer] = await Promise.all([
    readRange(aws, { ...metric, period: coarse }, align(start, coarse), align(split, coarse), home),
    readRange(aws, metric, split, end, home),
  ]);
  const share = isTotal(statistic) ? period / coarse : 1;
  return [...older.map(({ time, value }) => ({ time, value: value * share })), ...newer];
}

async function readRange(
  aws: Aws,
  { namespace, name, dimensions, statistic, period }: Metric,
  start: number,
  end: number,
  { region, account }: MetricHome,
): Promise<Sample[]> {
  const Metric = { Namespace: namespace, MetricName: name, Dimensions: toDimensions(dimensions) };
  const input = {
    MetricDataQueries: [
      { Id: 'history', AccountId: account, MetricStat: { Metric, Period: period / SECOND, Stat: statistic } },
    ],
    StartTime: new Date(start),
    EndTime: new Date(end),
    ScanBy: 'TimestampAscending' as const,
  };
  const pages = await collectPages(
    'cloudwatch:GetMetricData',
    paginateGetMetricData({ client: openCloudWatch(aws, region) }, input, aws.options),
  );
  const results = pages.flatMap(({ MetricDataResults = [] }) => MetricDataResults);
  // Every page but the last is PartialData. CloudWatch answers 200 also where it has failed.
  const { StatusCode = 'Complete', Messages = [] } = results.at(-1) ?? {};
  if (StatusCode !== 'Complete')
    throw new Error(
      [`cloudwatch:GetMetricData ended as ${StatusCode}`, ...Messages.map(({ Value }) => Value)].join(': '),
    );
  return results.flatMap(({ Timestamps = [], Values = [] }) =>
    Values.map((value, index) => ({ time: Number(Timestamps[index]), value })),
  );
}
