import type { Pod } from '../cluster/pod.ts';
import type { BlockingReason } from './fixes.ts';
import type { Reason } from './reasons.ts';

/** What a signal read, and the size that it asks for. */
export interface SignalReport {
  name: string;
  value?: number | undefined;
  wants?: number | undefined;
}

/** Why something is not done. A plan prints it as a `hold`, and nothing carries it out. */
export interface Blocker {
  type: 'hold';
  reason: Reason;
  detail?: string | undefined;
  eventId?: string | undefined;
  /** What it would add to the cost of an hour if it were done, or take off if it is negative. */
  hourly?: number | undefined;
  pod?: Pod;
  signal?: SignalReport;
  /** It has no end of its own, so someone has to see to it. */
  isBlocked?: boolean;
}

export function hold(reason: Reason, detail?: string, pod?: Pod): Blocker {
  return { type: 'hold', reason, detail, ...(pod && { pod }) };
}

/** A hold that has no end of its own. */
export function block(reason: BlockingReason, detail?: string, pod?: Pod): Blocker {
  return markBlocked(hold(reason, detail, pod));
}

export function markBlocked(blocker: Blocker, isBlocked = true): Blocker {
  return { ...blocker, isBlocked };
}
