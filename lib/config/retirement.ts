import * as z from 'zod';
import { makeSwitchable, requireMatch } from './checks.ts';
import { age, budget, count, delay, duration, window } from './values.ts';

const windows = z.array(z.strictObject(window)).max(20, { error: 'must list at most 20 windows' });

export const retirement = makeSwitchable(
  z.strictObject({
    enabled: z.boolean().optional(),
    budget: budget.optional(),
    windows: windows.default([]),
    waitForRoom: z.boolean().default(true),
    forceAfter: duration.optional(),
    forceInterval: duration.prefault('1m'),
  }),
).prefault({});

export const orphans = makeSwitchable(
  z.strictObject({
    enabled: z.boolean().default(true),
    after: delay.prefault('1h'),
    delete: z.boolean().default(false),
  }),
).prefault(false);

const roll = z.strictObject({
  enabled: z.boolean().default(true),
  maxUnavailable: budget.prefault(1),
  maxSurge: count(1, 100).optional(),
  maxAge: age.optional(),
  unreadyAfter: duration.prefault('20m'),
  retryAfter: duration.prefault('6h'),
});

/** The terms on which a pool without `roll` is rolled when an operator asks. */
export const DEFAULT_ROLL = roll.parse({ enabled: false });

/** The keys of a pool that say when and how its nodes are retired. */
export const poolRetiring = {
  decommission: z.boolean().optional(),
  delete: z.boolean().optional(),
  budget: budget.optional(),
  windows: windows.optional(),
  roll: makeSwitchable(roll).optional(),
};

export const decommissionEvents = z.strictObject({
  accounts: z
    .array(requireMatch(/^\d{12}$/, 'an AWS account id of 12 digits, in quotes'), { error: 'must be a list' })
    .min(1, { error: 'must list at least one account' }),
});
