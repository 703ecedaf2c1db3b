import { COUNTS, METRIC_NAMESPACE, type MetricName } from '../../lib/planner/metrics.ts';
import { type Names, parseQueueName } from './names.ts';

export type Statistic = 'Sum' | 'Maximum' | 'p50' | 'p99';

export interface Series {
  namespace: string;
  name: string;
  dimensions: Record<string, string>;
  statistic: Statistic;
  /** Further dimensions, of any value. With these it is one series for each cluster, which only a query can give. */
  across?: string[];
}

export function toOwnMetric({ prefix }: Names, name: MetricName, statistic: Statistic = 'Sum'): Series {
  return { namespace: METRIC_NAMESPACE, name, dimensions: { service: prefix }, statistic };
}

export function toQueueMetric(queue: string, name: string): Series {
  return { namespace: 'AWS/SQS', name, dimensions: { QueueName: parseQueueName(queue) }, statistic: 'Maximum' };
}

export function narrowSeries(series: Series, dimensions: Series['dimensions']): Series {
  return { ...series, dimensions: { ...series.dimensions, ...dimensions } };
}

/** One of our totals, taken apart again. */
export function splitByCluster(series: Series): Series {
  return { ...series, across: ['Cluster', 'Pool', ...(series.name in COUNTS ? ['Reason'] : [])] };
}

/** For Metrics Insights. Names are quoted since "Cluster" is a keyword there, and no value of ours can hold a quote. */
export function toQuery({ namespace, name, dimensions, statistic, across = [] }: Series): string {
  const schema = [namespace, ...Object.keys(dimensions), ...across].map((word) => `"${word}"`).join(', ');
  const filter = Object.entries(dimensions).map(([key, value]) => `"${key}" = '${value}'`);
  const select = `SELECT ${statistic === 'Sum' ? 'SUM' : 'MAX'}("${name}") FROM SCHEMA(${schema})`;
  // An alarm takes several series only in an order.
  return `${select} WHERE ${filter.join(' AND ')} GROUP BY "Cluster" ORDER BY MAX() DESC`;
}

export const AGE = 'ApproximateAgeOfOldestMessage';
export const WAITING = 'ApproximateNumberOfMessagesVisible';
