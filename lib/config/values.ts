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

/** An amount as Kubernetes writes it, in the units of `amountOf`. */
export function defineQuantity(resource: string): z.ZodType<number, string | number> {
  const error = 'must be a Kubernetes quantity, such as 400 or 1500Gi';
  const measure = (given: string | number): number => parseQuantity(resource, String(given)) ?? -1;
  return z
    .union([z.string(), z.number()], { error })
    .refine((given) => measure(given) >= 0, { error })
    .transform(measure);
}

/** Settings for which `false` is short for `enabled: false`. */
export function makeSwitchable<Settings extends z.ZodObject>(
  settings: Settings,
): z.ZodType<z.output<Settings>, boolean | z.input<Settings>> {
  return z.preprocess(
    (value: boolean | z.input<Settings>) => (typeof value === 'boolean' ? { enabled: value } : value),
    settings,
  );
}

export const budget = z
  .union([z.int().min(1, { error: BUDGET_RULE }), z.string().regex(/^([1-9]\d?|100)%$/, { error: BUDGET_RULE })], {
    error: BUDGET_RULE,
  })
  .transform(
    (value): Budget => (typeof value === 'number' ? { nodes: value } : { percent: Number.parseInt(value, 10) }),
  );

/** Text that has to keep to a rule, which its error states. */
export function requireMatch(pattern: RegExp, rule: string): z.ZodString {
  return z.string().regex(pattern, { error: `must be ${rule}` });
}

const QUEUE_RULE = 'up to 80 letters, digits, "-" and "_" (FIFO queues cannot delay a message, and are not supported)';
export const queueName = requireMatch(/^[\w-]{1,80}$/, QUEUE_RULE);
export const queueNameOrArn = requireMatch(
  /^(arn:aws[a-z-]*:sqs:[a-z0-9-]+:\d{12}:)?[\w-]{1,80}$/,
  `${QUEUE_RULE}, or the ARN of such a queue`,
);

export const mode = z.enum(['observe', 'enforce']);
export const anyName = z.string().min(1, { error: 'must not be empty' });

// These names go into IAM policies, where the characters that are left out would be patterns and variables.
export const groupName = requireMatch(
  /^[^:$*?\p{Cc}]{1,255}$/u,
  'the name of an Auto Scaling group, without ":", "$", "*" or "?"',
);

export const groupPattern = requireMatch(
  /^[^:$\p{Cc}]{1,255}$/u,
  'the name of an Auto Scaling group or a pattern for it, without ":" or "$"',
);

export const tags = z.record(z.string(), z.string());
export const someTags = tags.refine((given) => Object.keys(given).length > 0, { error: 'must name at least one tag' });

export const region = requireMatch(/^[a-z]{2,4}(-[a-z]+){1,2}-\d{1,2}$/, 'an AWS region, such as eu-west-1');
export const roleArn = requireMatch(
  /^arn:aws[a-z-]*:iam::\d{12}:role\/([\w+=,.@-]+\/){0,10}[\w+=,.@-]{1,64}$/,
  'the ARN of a role, such as arn:aws:iam::123456789012:role/poolkeeper',
);

/** The periods that CloudWatch Logs offers. */
export const LOG_RETENTION_DAYS = [
  1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1096, 1827, 2192, 2557, 2922, 3288, 3653,
] as const;

/** Lets a rule about several keys run while other keys are wrong, so that one run shows every problem. */
export function isMapping({ value }: { value: unknown }): boolean {
  return typeof value === 'object' && value !== null;
}

export function requireOneOf(...keys: string[]): z.core.$ZodCheck<Record<string, unknown>> {
  const error = `needs exactly one of ${keys.slice(0, -1).join(', ')} and ${keys.at(-1)}`;
  const hasOne = (given: Record<string, unknown>): boolean =>
    keys.filter((key) => given[key] !== undefined).length === 1;
  return z.refine(hasOne, { error, when: isMapping });
}

/** Refuses repeats, also while other things are wrong with the list. */
export function requireDistinct<List extends z.ZodArray, Key>(
  list: List,
  key: z.ZodType<Key>,
  idOf: (key: Key) => string,
): List {
  return list.superRefine(
    (items, context) => {
      const seen = new Set<string>();
      items.forEach((item, index) => {
        const parsed = key.safeParse(item);
        if (!parsed.success) return;
        const id = idOf(parsed.data);
        if (seen.has(id)) context.addIssue({ code: 'custom', path: [index, 'name'], message: `repeats "${id}"` });
        seen.add(id);
      });
    },
    { when: ({ value }) => Array.isArray(value) },
  );
}

// These names go into IAM policies too.
const secretName = requireMatch(/^[\w/+=.@:!-]{1,2048}$/, 'a name or an ARN');

/** Where a secret is kept: in Secrets Manager, or in Parameter Store. */
export const secretReference = z
  .strictObject({ secret: secretName.optional(), parameter: secretName.optional() })
  .check(requireOneOf('secret', 'parameter'));
export type SecretReference = z.output<typeof secretReference>;

export const webAddress = z.string().refine((text) => /^https?:\/\/[^\s@?#]+$/.test(text) && URL.canParse(text), {
  error: 'must be an http or https address, with no password, "?" or "#"',
});

/** Of a pool or a workload. */
export const MAX_SIZE = 100_000;
