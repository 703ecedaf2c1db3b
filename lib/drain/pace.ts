import { type DrainRecord, keepsCordon, listPendingHooks } from '../cluster/formats/drain-record.ts';
import { MAX_DELAY } from '../cluster/formats/work.ts';
import { isCall } from '../planner/action-traits.ts';
import type { DrainDecision } from '../planner/actions.ts';
import { findEarliest, HOUR, MINUTE, SECOND } from '../primitives/time.ts';
import { findDrainStatus } from './status.ts';

const HURRIED = 2 * SECOND;
export const STEADY = 5 * SECOND;
const QUEUED = 15 * SECOND;
const RESTING = 30 * SECOND;

/** Auto Scaling lets no hook hold an instance for longer. */
const LONGEST_HOOK = 48 * HOUR;

/** Whether the drain has come as far as it can until time passes or AWS acts. */
export function isResting(before: DrainRecord, after: DrainRecord, actions: DrainDecision[]): boolean {
  if (after.phase === 'queued' || after.phase === 'draining' || after.slot === 'claimed') return false;
  if (after.phase === 'drained' && before.phase === 'draining') return false;
  return listPendingHooks(after).length === 0 && !actions.some(isCall);
}

/** Whether the drain is resting, as far as its stored record tells. */
export function isAtRest(record: DrainRecord): boolean {
  return isResting(record, record, []);
}

export function computeNextDue(
  before: DrainRecord,
  after: DrainRecord,
  actions: DrainDecision[],
  wakeAt: number | undefined,
  now: number,
): number {
  const moments = [wakeAt, ...after.causes.flatMap(({ startAt, expiresAt }) => [startAt, expiresAt])];
  const next = findEarliest(moments.filter((moment = now) => moment > now)) ?? Number.POSITIVE_INFINITY;
  if (after.phase === 'scheduled' && Number.isFinite(next)) return next;
  return Math.min(next, now + computeDelay(before, after, actions, now));
}

function computeDelay(before: DrainRecord, after: DrainRecord, actions: DrainDecision[], now: number): number {
  if (after.slot === 'claimed' || (after.phase === 'draining' && !keepsCordon(before.phase))) return 0;
  if (isResting(before, after, actions)) return RESTING;
  if (after.phase === 'queued') return QUEUED;
  const { deadline = Number.POSITIVE_INFINITY } = findDrainStatus(after, now);
  const isEmpty = after.phase === 'drained' && !actions.some(({ type }) => type === 'evict');
  return isEmpty || Math.abs(deadline - now) < 3 * MINUTE ? HURRIED : STEADY;
}

/**
 * Whether the next step is queued. Lambda's own cap on chains is off, so this is their bound: a chain ends when its
 * last cause expires and no hook needs heartbeats, and whatever is left by then is stepped by the passes.
 */
export function isChained(record: DrainRecord, now: number): boolean {
  const { due, causes } = record;
  const ends = [
    ...causes.map(({ expiresAt }) => expiresAt),
    ...listPendingHooks(record).map(({ since }) => since + LONGEST_HOOK),
  ];
  return due - now <= MAX_DELAY && (due <= now || ends.some((end) => now < end));
}
