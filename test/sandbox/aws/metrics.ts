import { max, mean, min, range, sum } from 'd3-array';
import { DAY, MINUTE, SECOND } from '../../../lib/primitives/time.ts';
import type { Answer } from '../front.ts';
import type { AwsCall } from './call.ts';
import { REGION } from './moto.ts';

// https://docs.aws.amazon.com/AmazonCloudWatch/latest/APIReference/API_GetMetricData.html

export interface MetricName {
  namespace: string;
  name: string;
  dimensions?: Record<string, string>;
  /** Set if it is in another account, which shares it. */
  account?: string;
  region?: string;
}

/** What was published in a minute, if anything. */
export type Load = (time: number) => number | undefined;

const STATISTICS = { Average: mean, Maximum: max, Minimum: min, Sum: sum, SampleCount: ({ length }) => length };
const RETENTION = [
  { age: 15 * DAY, resolution: MINUTE },
  { age: 63 * DAY, resolution: 5 * MINUTE },
  { age: Number.POSITIVE_INFINITY, resolution: 60 * MINUTE },
];

/** Metrics with weeks of history, which moto is too slow for. It also keeps every minute for ever, and has one page. */
export class Metrics {
  /** CloudWatch may give fewer than its most. */
  pageSize = 100_800;
  /** How a last page ends. CloudWatch answers 200 whatever that is. */
  status = 'Complete';
  readonly #loads = new Map<string, Load>();
  #skipped = 0;

  /** Follows a test's clock. */
  skip(time: number) {
    this.#skipped += time;
  }

  publish(metric: MetricName, load: Load) {
    this.#loads.set(toKey(metric), load);
  }

  /** Undefined for a metric that is left to moto. */
  getStatistics(call: AwsCall): Answer | undefined {
    const { StartTime, EndTime, Period, Statistics } = call.input;
    const load = this.#find(call.input, call.region);
    if (!load) return undefined;
    const Datapoints = this.#read(load, StartTime, EndTime, Period, Statistics[0]).map(({ time, value }) => ({
      Timestamp: time / SECOND,
      [Statistics[0]]: value,
    }));
    return toAnswer({ Datapoints });
  }

  getData({ input, region }: AwsCall): Answer {
    const { MetricDataQueries, StartTime, EndTime, ScanBy, NextToken = 0 } = input;
    const [{ Id, AccountId, MetricStat }] = MetricDataQueries;
    if (StartTime >= EndTime) return refuse('The parameter StartTime must be less than parameter EndTime.');
    if (MetricStat.Period % 60 !== 0) return refuse('The period must be a multiple of 60.');
    const load = this.#find(MetricStat.Metric, region, AccountId) ?? (() => undefined);
    const all = this.#read(load, StartTime, EndTime, MetricStat.Period, MetricStat.Stat);
    const end = Number(NextToken) + this.pageSize;
    const page = (ScanBy === 'TimestampAscending' ? all : all.toReversed()).slice(Number(NextToken), end);
    const result = {
      Id,
      Timestamps: page.map(({ time }) => time / SECOND),
      Values: page.map(({ value }) => value),
      StatusCode: end < all.length ? 'PartialData' : this.status,
    };
    return toAnswer({ MetricDataResults: [result], NextToken: end < all.length ? String(end) : undefined });
  }

  #find({ Namespace, MetricName, Dimensions = [] }, region: string, account?: string) {
    const dimensions = Object.fromEntries(Dimensions.map(({ Name, Value }) => [Name, Value]));
    return this.#loads.get(toKey({ namespace: Namespace, name: MetricName, dimensions, region, account }));
  }

  /** A period that is finer than what is kept at the start gets no datapoint at all. Times are seconds. */
  #read(load: Load, start: number, end: number, seconds: number, statistic: string) {
    const [now, period] = [Date.now() + this.#skipped, seconds * SECOND];
    const { resolution } = RETENTION.find(({ age }) => now - start * SECOND < age);
    if (period % resolution !== 0) return [];
    return range(Math.floor((start * SECOND) / resolution) * resolution, end * SECOND, period).flatMap((time) => {
      const minutes = range(time, Math.min(time + period, end * SECOND, now + 1), MINUTE);
      const values = minutes.flatMap((minute) => load(minute) ?? []);
      return values.length > 0 ? { time, value: STATISTICS[statistic](values) } : [];
    });
  }
}

function toKey({ namespace, name, dimensions = {}, account, region = REGION }: MetricName) {
  return JSON.stringify([namespace, name, Object.entries(dimensions).sort(), account, region]);
}

function toAnswer(body: object, status = 200): Answer {
  return { status, body: JSON.stringify(body), headers: { 'content-type': 'application/x-amz-json-1.0' } };
}

function refuse(message: string) {
  return toAnswer({ __type: 'ValidationError', message }, 400);
}
