import { identifyCluster } from '../../aws/eks.ts';
import { readMetricHistory } from '../../aws/metric-history.ts';
import type { Sample } from '../../cluster/formats/forecast.ts';
import { METRIC_NAMESPACE, toRequestsDimensions } from '../../planner/metrics.ts';
import { compareBy } from '../../primitives/collections.ts';
import { MINUTE } from '../../primitives/time.ts';
import { HISTORY_LENGTH } from '../../signals/forecast/history.ts';
import type { Series } from '../../signals/sources/source.ts';
import type { Cluster } from '../client-cache.ts';
import { queryPrometheusRange } from './prometheus.ts';

const QUEUE_METRICS = ['ApproximateNumberOfMessagesVisible', 'ApproximateNumberOfMessagesNotVisible'];
const EACH_MINUTE = { statistic: 'Maximum', period: MINUTE };

/** What a signal would have read in the last weeks, in order. What is no amount of load is a gap. */
export async function readLoadHistory(cluster: Cluster, series: Series, now: number): Promise<Sample[]> {
  const samples = await readSeries(cluster, series, { start: now - HISTORY_LENGTH, now });
  return samples.filter(({ value }) => Number.isFinite(value) && value >= 0).sort(compareBy(({ time }) => time));
}

async function readSeries(cluster: Cluster, series: Series, span: { start: number; now: number }): Promise<Sample[]> {
  const { aws, config } = cluster;
  if ('cloudWatch' in series) return readMetricHistory(aws, series.cloudWatch, span);
  if ('prometheus' in series) return queryPrometheusRange(aws, series.prometheus, span);
  if ('queue' in series) return readQueueHistory(cluster, series.queue, span);
  const dimensions = toRequestsDimensions(config, series.requests);
  const metric = { namespace: METRIC_NAMESPACE, name: 'Requests', dimensions, ...EACH_MINUTE };
  return readMetricHistory({ ...cluster.openHome(), options: aws.options }, metric, span);
}

async function readQueueHistory(
  { aws, config }: Cluster,
  nameOrArn: string,
  span: { start: number; now: number },
): Promise<Sample[]> {
  const [QueueName = '', account, region] = nameOrArn.split(':').reverse();
  // Otherwise a queue of the same name in this account would be read in its place.
  const isForeign = account !== undefined && account !== (await identifyCluster(aws, config.name)).account;
  const [waiting = [], inFlight = []] = await Promise.all(
    QUEUE_METRICS.map((name) =>
      readMetricHistory(aws, { namespace: 'AWS/SQS', name, dimensions: { QueueName }, ...EACH_MINUTE }, span, {
        region,
        account: isForeign ? account : undefined,
      }),
    ),
  );
  const byTime = new Map(inFlight.map(({ time, value }) => [time, value]));
  return waiting.map(({ time, value }) => ({ time, value: value + (byTime.get(time) ?? 0) }));
}
