import * as z from 'zod';
import { type InputError, readStored } from './errors.ts';
import { templateSchema } from './template.ts';
import { instant, SECOND } from './time.ts';

/** How long the Lease lasts. A call that was made under it has had its effect, or will have none, by then. */
export const LEASE_DURATION = 30 * SECOND;

const backoffSchema = z.object({ failedAt: instant, until: instant, cause: z.string() });
export type Backoff = z.output<typeof backoffSchema>;

/** The members whose scale-in protection is ours to lift: those named, or all but those. */
const shieldSchema = z.object({ since: instant, members: z.enum(['only', 'except']), ids: z.array(z.string()) });
export type Shield = z.output<typeof shieldSchema>;

/** What is remembered about a pool from one pass to the next. */
const poolStateSchema = z.object({
  version: z.literal(1),
  writtenAt: instant.optional(),
  learned: z.object({ definition: z.string(), template: templateSchema }).optional(),
  grewAt: instant.optional(),
  shrankAt: instant.optional(),
  /** When a scale-down last had to be undone. */
  undoneAt: instant.optional(),
  /** Since when the group has had fewer instances than it should. */
  shortSince: instant.optional(),
  /** When Auto Scaling last refused a new size. */
  refusedAt: instant.optional(),
  /** Kept past its end, so that the next one is longer. */
  backoff: backoffSchema.optional(),
  shield: shieldSchema.optional(),
  /** Some of the instances that have no Node, with when each was first reported. */
  strays: z.array(z.object({ id: z.string(), since: instant })).optional(),
  straysRemovedAt: instant.optional(),
});
export type PoolState = z.output<typeof poolStateSchema>;

/** The fields to set. One that is undefined is removed. */
export type StateChange = Omit<PoolState, 'version' | 'writtenAt'>;

export function encodePoolState(state: PoolState): string {
  return JSON.stringify(z.encode(poolStateSchema, state));
}

/** A text that cannot be read is returned as the error that says why. */
export function readPoolState(text: string | undefined, group: string): PoolState | InputError {
  return text === undefined ? { version: 1 } : readStored(poolStateSchema, text, `The stored state of ${group}`);
}
