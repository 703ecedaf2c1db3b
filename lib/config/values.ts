import * as z from 'zod';
import { DAY, HOUR, MINUTE, SECOND } from '../model/time.ts';

const UNITS: Record<string, number> = { d: DAY, h: HOUR, m: MINUTE, s: SECOND };
const DURATION_RULE = 'must be a duration with a unit, such as 90s, 10m or 1h30m';
const BUDGET_RULE = 'must be a number of nodes from 1, or a percentage from 1% to 100%';

/** Text such as `1h30m`, as milliseconds. */
export const duration = z
  .string({ error: DURATION_RULE })
  .regex(/^(\d{1,6}[dhms]){1,4}$/, { error: DURATION_RULE })
  .transform((text) =>
    [...text.matchAll(/(\d+)(\D)/g)].reduce((sum, [, count, unit = '']) => sum + Number(count) * (UNITS[unit] ?? 0), 0),
  )
  .refine((length) => length >= SECOND && length <= 30 * DAY, { error: 'must be between 1s and 30d' });

export type Budget = { nodes: number } | { percent: number };

export const budget = z
  .union([z.int().min(1, { error: BUDGET_RULE }), z.string().regex(/^([1-9]\d?|100)%$/, { error: BUDGET_RULE })], {
    error: BUDGET_RULE,
  })
  .transform(
    (value): Budget => (typeof value === 'number' ? { nodes: value } : { percent: Number.parseInt(value, 10) }),
  );

/** Text that has to keep to a rule, which its error states. */
export function matching(pattern: RegExp, rule: string): z.ZodString {
  return z.string().regex(pattern, { error: `must be ${rule}` });
}
