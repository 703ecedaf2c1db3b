// What every part of one pass goes by: how much it tells, and when it comes again.

import type { Entry } from '../planner/plan.ts';
import type { Reason } from '../planner/reasons.ts';
import { SECOND } from '../primitives/time.ts';
import type { ForecastLoad } from '../signals/sources/source.ts';
import type { Run } from './run.ts';

export const MAX_RETRIES = 8;
/** By then Auto Scaling has tried to launch, and if it failed the next pool need not wait for the minute. */
export const FIRST_LOOK = 15 * SECOND;
const ROUTINE: Reason[] = [
  'size-is-right',
  'up-to-date',
  'pool-empty',
  'pool-gone',
  'signals',
  'forecast',
  'no-signal',
  'minimum',
  'window',
  'pinned',
  'asleep',
];

export interface PassTerms {
  /** An operator is shown everything. A log is spared what it was told a minute ago. */
  tellsAll: boolean;
  retries: number;
  /** What the signals that are forecast have read. It is gathered until the pass is over. */
  loads: ForecastLoad[];
}

/** What is so of most pools and nodes on most passes. */
function isRoutine({ status, node, target, reason }: Entry): boolean {
  return status === 'held' && (node !== undefined || target !== undefined || ROUTINE.includes(reason));
}

/** With the most retries, longer than a Lease that was left to run out. */
export const LEASE_RETRY = 5 * SECOND;

export function reportNotable(run: Run, { tellsAll }: PassTerms, entries: Entry[]): void {
  for (const entry of entries) if (tellsAll || !isRoutine(entry)) run.report(entry);
}
