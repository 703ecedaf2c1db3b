import * as z from 'zod';
import { parseQuantity } from '../cluster/quantity.ts';
import { DAY, HOUR, MINUTE, SECOND } from '../primitives/time.ts';
import { findNextStart } from '../primitives/window.ts';
import type { Budget } from './budget.ts';

const UNITS: Record<string, number> = { d: DAY, h: HOUR, m: MINUTE, s: SECOND };
const DURATION_RULE = 'must be a duration with a unit, such as 90s, 10m or 1h30m';
const BUDGET_RULE = 'must be a number of nodes from 1, or a percentage from 1% to 100%';

const length = z
  .string({ error: DURATION_RULE })
  .regex(/^(\d{1,6}[dhms]){1,4}$/, { error: DURATION_RULE })
  .transform((text) =>
    [...text.matchAll(/(\d+)(\D)/g)].reduce((sum, [, count, unit = '']) => sum + Number(count) * (UNITS[unit] ?? 0), 0),
  );

/** Text such as `1h30m`, as milliseconds. */
export const duration = length.refine((time) => time >= SECOND && time <= 30 * DAY, {
  error: 'must be between 1s and 30d',
});

/** A duration that may be `0s`. */
export const delay = length.refine((time) => time <= 30 * DAY, { error: 'must be at most 30d' });

export const age = length.refine((time) => time >= SECOND && time <= 365 * DAY, {
  error: 'must be between 1s and 365d',
});

const CRON_RULE = { error: 'must be a cron expression of five fields that comes true, such as "0 8 * * 1-5"' };
const ZONE_RULE = { error: 'must be a time zone, such as Europe/Berlin or UTC' };

function succeeds(attempt: () => unknown): boolean {
  try {
    attempt();
    return true;
  } catch {
    return false;
  }
}

// "H" would pick a time at random on every reading.
export const isCron = (start: string): boolean =>
  start.length <= 200 &&
  start.trim().split(/\s+/).length === 5 &&
  !/\bH\b/.test(start) &&
  succeeds(() => findNextStart({ start, timeZone: 'UTC' }, 0));
const isZone = (timeZone: string): boolean => succeeds(() => new Intl.DateTimeFormat('en', { timeZone }));

export const timeZone = z.string(ZONE_RULE).refine(isZone, ZONE_RULE);

/** The keys of a window of time. */
export const window = {
  start: z.string(CRON_RULE).refine(isCron, CRON_RULE),
  duration,
  timeZone: timeZone.default('UTC'),
};

export function count(least: number, most: number): z.ZodInt {
  const error = `must be a whole number from ${least} to ${most}`;
  return z.int({ error }).min(least, { error }).max(most, { error });
}

const FRACTION_RULE = { error: 'must be a number from 0 to 1, such as 0.5' };
export const fraction = z.number(FRACTION_RULE).min(0, FRACTION_RULE).max(1, FRACTION_RULE);

const PERCENTAGE_RULE = { error: 'must be a percentage from 0% to 100%' };

/** Text such as `10%`, as a fraction. */
export const percentage = z
  .string(PERCENTAGE_RULE)
  .regex(/^(\d{1,2}(\.\d{1,4})?|100)%$/, PERCENTAGE_RULE)
  .transform((text) => Number.parseFloat(text) / 100);

/** An amount as Kubernetes writes it, in the units of `parseQuantity`. */
export function defineQuantity(resource: string): z.ZodType<number, string | number> {
  const error = 'must be a Kubernetes quantity, such as 400 or 1500Gi';
  const measure = (given: string | number): number => parseQuantity(resource, String(given)) ?? -1;
  return z
    .union([z.string(), z.number()], { error })
    .refine((given) => measure(given) >= 0, { error })
    .transform(measure);
}

export const budget = z
  .union([z.int().min(1, { error: BUDGET_RULE }), z.string().regex(/^([1-9]\d?|100)%$/, { error: BUDGET_RULE })], {
    error: BUDGET_RULE,
  })
  .transform(
    (value): Budget => (typeof value === 'number' ? { nodes: value } : { percent: Number.parseInt(value, 10) }),
  );

export const mode = z.enum(['observe', 'enforce']);
export const anyName = z.string().min(1, { error: 'must not be empty' });

export const webAddress = z.string().refine((text) => /^https?:\/\/[^\s@?#]+$/.test(text) && URL.canParse(text), {
  error: 'must be an http or https address, with no password, "?" or "#"',
});

/** Of a pool or a workload. */
export const MAX_SIZE = 100_000;
