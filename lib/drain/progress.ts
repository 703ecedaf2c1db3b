import type { DrainRecord, HeldHook, Removal, Replacement } from '../cluster/formats/drain-record.ts';
import { formatPodName } from '../cluster/pod.ts';
import type { Outcome } from '../planner/actions.ts';
import { isSameHook } from './hooks.ts';

/** Keeps the annotation small on a node with hundreds of pods. The logs name them all. */
const MAX_BLOCKED = 20;
const MAX_BLOCKER_LENGTH = 300;

/** The record after a step's calls, so that later steps do not repeat what went through. */
export function applyOutcomes(record: DrainRecord, outcomes: Outcome[], now: number): DrainRecord {
  const blocked = outcomes.flatMap(({ action, result, detail = '' }) =>
    action.type === 'evict' && result === 'blocked'
      ? [{ pod: formatPodName(action.pod), by: detail.slice(0, MAX_BLOCKER_LENGTH) }]
      : [],
  );
  return {
    ...record,
    hooks: record.hooks.map((hook) => noteCalls(hook, outcomes, now)),
    replacement: record.replacement && noteRequest(record.replacement, outcomes),
    removal: record.removal && noteProgress(record.removal, outcomes, now),
    blocked: blocked.length > 0 ? blocked.slice(0, MAX_BLOCKED) : undefined,
  };
}

function noteRequest(replacement: Replacement, outcomes: Outcome[]): Replacement {
  const request = outcomes.find(({ action }) => action.type === 'detach' || action.type === 'delete-claim');
  if (request?.result === 'absent') return { method: 'none' };
  return request?.result === 'done' ? { ...replacement, requested: true } : replacement;
}

function noteProgress(removal: Removal, outcomes: Outcome[], now: number): Removal {
  const did = (type: string): boolean =>
    outcomes.some(({ action, result }) => action.type === type && result === 'done');
  return {
    ...removal,
    ...(did('evict') && { evictedAt: now }),
    ...((did('remove') || did('terminate')) && { accepted: true }),
  };
}

function noteCalls(hook: HeldHook, outcomes: Outcome[], now: number): HeldHook {
  const outcome = outcomes.findLast(({ action }) => 'hook' in action && isSameHook(action.hook, hook));
  if (!outcome || outcome.result === 'failed') return hook;
  const stillHeld = outcome.action.type === 'heartbeat' && outcome.result === 'done';
  return stillHeld ? { ...hook, heartbeatAt: now } : { ...hook, endedAt: now };
}
