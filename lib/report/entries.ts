import { formatPodName } from '../cluster/pod.ts';
import type { Decision, Outcome } from '../planner/actions.ts';
import type { Blocker } from '../planner/blocker.ts';
import { FIXES } from '../planner/fixes.ts';
import { type Entry, type Subject, toEntry } from '../planner/plan.ts';
import { INTERRUPTION_KINDS, REASONS, type Reason } from '../planner/reasons.ts';
import { toMessage } from '../primitives/errors.ts';
import { describeChange } from './cost.ts';

export function toOutcomeEntry(subject: Subject, { action, result, detail }: Outcome): Entry {
  const entry = { ...toEntry(subject, action, 'done'), detail: detail ?? action.detail };
  switch (result) {
    case 'done':
      return entry;
    case 'deleted':
      return {
        ...entry,
        action: 'delete-pod',
        reason: action.reason === 'blocked-too-long' || action.reason === 'sleep' ? action.reason : 'deadline-reached',
      };
    case 'blocked':
      return { ...entry, status: 'blocked', reason: 'pod-blocked', fix: FIXES['pod-blocked'] };
    case 'failed':
      return { ...entry, status: 'failed' };
    case 'absent':
      return {
        ...entry,
        before: undefined,
        after: undefined,
        hourly: undefined,
        action: 'hold',
        status: 'held',
        reason: explainAbsence(action),
      };
  }
}

function explainAbsence(action: Decision): Reason {
  if ('hook' in action) return 'hook-over';
  return action.type === 'delete-claim' && INTERRUPTION_KINDS.some((each) => each === action.reason)
    ? 'cannot-replace'
    : 'changed-meanwhile';
}

export function toFailureEntry(subject: Subject, error: unknown): Entry {
  return { ...subject, action: 'hold', status: 'failed', reason: 'call-failed', detail: toMessage(error) };
}

/** Why, in words. */
export function explainEntry({ reason, detail }: Pick<Entry, 'reason' | 'detail'>): string {
  if (reason === 'signal-read' && detail) return detail;
  return detail ? `${REASONS[reason]}: ${detail}` : REASONS[reason];
}

/** Why, in words, after the name of the pod that it is about. */
export function explainBlocker({ pod, ...why }: Blocker): string {
  return `${pod ? `${formatPodName(pod)}: ` : ''}${explainEntry(why)}`;
}

/** Why, and what to do where someone has to. */
export function explainWithFix(entry: Entry, currency?: string): string {
  const change = describeChange(entry, currency);
  const why = change ? `${explainEntry(entry)} (${change})` : explainEntry(entry);
  // Such a detail ends in the command, which is easier to copy with nothing after it.
  return entry.fix && entry.reason !== 'marks-left-behind' ? `${why}. ${entry.fix}.` : why;
}
