import * as z from 'zod';
import { HOUR, MINUTE } from '../primitives/time.ts';
import { region, secretReference } from './aws-values.ts';
import { requireMatch, requireOneOf } from './checks.ts';
import { count, delay, duration, fraction, MAX_SIZE, mode, timeZone, webAddress, window } from './values.ts';

const size = count(0, MAX_SIZE);
const percent = count(1, 100);
export const positive = z.number({ error: 'must be a number above 0' }).positive({ error: 'must be a number above 0' });
const text = z.string().min(1, { error: 'must not be empty' }).max(4096, { error: 'must be at most 4096 characters' });

const QUANTILE_RULE = { error: 'must be a number from 0.5 to 0.99' };

export const forecastSettings = z.strictObject({
  lead: duration
    .refine((length) => length >= MINUTE && length <= 6 * HOUR, { error: 'must be between 1m and 6h' })
    .prefault('15m'),
  quantile: z.number(QUANTILE_RULE).min(0.5, QUANTILE_RULE).max(0.99, QUANTILE_RULE).default(0.9),
  timeZone: timeZone.default('UTC'),
});
export type ForecastSettings = z.output<typeof forecastSettings>;

const forecast = forecastSettings.extend({ mode: mode.optional() }).optional();
export type ForecastConfig = NonNullable<z.output<typeof forecast>>;

const cloudWatch = z.strictObject({
  namespace: text,
  name: text,
  dimensions: z.record(z.string(), z.string()).default({}),
  statistic: requireMatch(
    /^(Average|Sum|Minimum|Maximum|SampleCount|p\d{1,2}(\.\d{1,2})?)$/,
    'Average, Sum, Minimum, Maximum, SampleCount or a percentile such as p99',
  ).default('Average'),
  period: duration
    .refine((length) => length % MINUTE === 0 && length <= HOUR, { error: 'must be whole minutes, up to 1h' })
    .prefault('1m'),
});

export function isTotal(statistic: string): boolean {
  return statistic === 'Sum' || statistic === 'SampleCount';
}

const prometheus = z
  .strictObject({
    url: webAddress,
    query: text,
    bearerToken: secretReference.optional(),
    sigv4: z
      .union([z.boolean(), z.strictObject({ region })], { error: 'must be true, false or { region: ... }' })
      .default(false),
  })
  .refine(({ bearerToken, sigv4 }) => !(bearerToken && sigv4), { error: 'cannot have both bearerToken and sigv4' });

const metric = z
  .strictObject({
    cloudWatch: cloudWatch.optional(),
    prometheus: prometheus.optional(),
    value: positive.optional(),
    averageValue: positive.optional(),
    utilization: count(1, 1000).optional(),
    forecast,
  })
  .check(requireOneOf('cloudWatch', 'prometheus'), requireOneOf('value', 'averageValue', 'utilization'))
  // Yesterday's level would be multiplied by today's size in every pass, which scales up without end.
  .refine(({ value, utilization, forecast }) => !(forecast && (value ?? utilization)), {
    error:
      'needs averageValue, since a level falls as the size rises and so does not tell the load. ' +
      'Keep this signal, and forecast a second one for the total, such as requests or CPU in use',
    path: ['forecast'],
  });

const sources = {
  reserved: z
    .strictObject({ cpu: percent, memory: percent, pods: percent, forecast })
    .partial()
    .refine(({ cpu, memory, pods }) => cpu ?? memory ?? pods, { error: 'needs a percentage for cpu, memory or pods' }),
  queue: z.strictObject({
    name: requireMatch(
      /^(arn:aws[a-z-]*:sqs:[a-z0-9-]+:\d{12}:)?[\w-]{1,80}(\.fifo)?$/,
      'the name or the ARN of an SQS queue',
    ),
    messagesPerReplica: positive,
    forecast,
  }),
  metric,
  alarm: z.strictObject({ name: requireMatch(/^\P{Cc}{1,255}$/u, 'the name of a CloudWatch alarm'), min: size }),
  window: z
    .strictObject({ ...window, min: size.optional(), max: size.optional() })
    .refine(({ min, max }) => min !== undefined || max !== undefined, { error: 'needs a min, a max or both' })
    .refine(({ min = 0, max = min }) => min <= max, { error: 'must not be more than max', path: ['min'] }),
};

const signal = z
  .strictObject(sources)
  .partial()
  .check(requireOneOf(...Object.keys(sources)));

const upToAnHour = { error: 'must be at most 1h' };
const policy = z
  .strictObject({
    replicas: count(1, MAX_SIZE).optional(),
    percent: count(1, 10_000).optional(),
    period: duration.refine((length) => length <= HOUR, upToAnHour),
  })
  .check(requireOneOf('replicas', 'percent'));

const direction = {
  policies: z.array(policy).max(10, { error: 'must list at most 10 policies' }).default([]),
  select: z.enum(['max', 'min', 'disabled']).default('max'),
};
const stabilization = delay.refine((length) => length <= HOUR, upToAnHour);

/** The keys with which a pool or a workload follows signals. */
export const steering = {
  signals: z.array(signal).max(20, { error: 'must list at most 20 signals' }).optional(),
  behavior: z
    .strictObject({
      tolerance: fraction.default(0.1),
      up: z.strictObject({ stabilization: stabilization.prefault('0s'), ...direction }).prefault({}),
      down: z.strictObject({ stabilization: stabilization.prefault('5m'), ...direction }).prefault({}),
    })
    .prefault({}),
  pin: size.optional(),
  mode: mode.optional(),
};

export type Signal = z.output<typeof signal>;
export type Steering = z.output<z.ZodObject<typeof steering>>;
