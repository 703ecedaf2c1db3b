import * as z from 'zod';
import { MINUTE } from '../primitives/time.ts';
import { requireMatch } from './checks.ts';
import { budget, delay, duration } from './values.ts';

export const policy = z.enum(['ignore', 'notify', 'cordon', 'drain', 'replace']);

export const interruptions = z.strictObject({
  enabled: z.boolean().default(true),
  policies: z
    .strictObject({
      spot: policy.default('drain'),
      rebalance: policy.default('notify'),
      stateChange: policy.default('drain'),
      capacityReservation: policy.default('drain'),
      maintenance: policy.default('drain'),
      terminateHook: policy.default('drain'),
      statusCheck: policy.default('notify'),
    })
    .prefault({}),
  lifecycleHooks: z
    .array(
      requireMatch(/^[\w/*-]{1,255}$/, 'a hook name of letters, digits, "-", "_" and "/", where "*" matches anything'),
    )
    .default(['poolkeeper-*']),
  hookDeadline: duration.optional(),
  loadBalancerDelay: delay.refine((length) => length <= 5 * MINUTE, { error: 'must be at most 5m' }).prefault('60s'),
  joinTimeout: duration.prefault('5m'),
  maintenanceLead: duration.prefault('1h'),
  statusCheckAfter: duration.prefault('5m'),
  undoAfter: duration.prefault('1h'),
  budget: budget.prefault('10%'),
  deleteBlockedPods: z.boolean().default(true),
});
