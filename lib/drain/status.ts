import { type Cause, type DrainRecord, listPendingHooks, type Phase } from '../cluster/formats/drain-record.ts';
import { findEarliest, MINUTE } from '../primitives/time.ts';
import { AWS_LAG, isCommitted } from './causes.ts';

/** Maintenance that is this close no longer waits for the cluster's budget. */
const NEAR = 15 * MINUTE;

/** What a node's causes add up to at one moment. */
export interface DrainStatus {
  phase: Extract<Phase, 'scheduled' | 'queued' | 'cordoned' | 'draining'>;
  /** The causes that call for evictions now. */
  draining: Cause[];
  /** The cause that actions are put down to: the most pressing one. */
  lead: Cause | undefined;
  wantsSlot: boolean;
  /** The causes whose deadlines count. */
  enforced: Cause[];
  deadline: number | undefined;
}

export function findDrainStatus(record: DrainRecord, now: number): DrainStatus {
  const committed = isCommitted(record);
  const started = record.causes
    .filter(({ startAt = now }) => committed || startAt <= now)
    .sort((a, b) => (a.deadline ?? Number.MAX_VALUE) - (b.deadline ?? Number.MAX_VALUE));
  const acting = started.filter((cause) => committed || record.slot === 'held' || !canWait(cause, now));
  const draining = acting.filter(({ policy }) => policy !== 'cordon');
  const enforced = started.filter((cause) => isEnforced(cause, record, now));
  return {
    phase: choosePhase(started, acting, draining),
    draining,
    lead: draining[0] ?? acting[0] ?? started[0] ?? record.causes[0],
    wantsSlot: draining.length === 0 && acting.length < started.length,
    enforced,
    deadline: findEarliest(enforced.map(({ deadline }) => deadline)),
  };
}

/** A deadline that the machine has outlived was wrong and overrides nothing, unless it is we who keep the machine. */
function isEnforced({ reason, deadline = 0 }: Cause, record: DrainRecord, now: number): boolean {
  return now < deadline + AWS_LAG || (reason === 'terminate-hook' && listPendingHooks(record).length > 0);
}

function canWait({ reason, deadline }: Cause, now: number): boolean {
  if (reason === 'scheduled-maintenance') return deadline === undefined || deadline - now > NEAR;
  // Checks that fail together may share a cause that no drain cures.
  return reason === 'rebalance-recommendation' || reason === 'status-check';
}

function choosePhase(started: Cause[], acting: Cause[], draining: Cause[]): DrainStatus['phase'] {
  if (draining.length > 0) return 'draining';
  if (acting.length > 0) return 'cordoned';
  return started.length > 0 ? 'queued' : 'scheduled';
}
