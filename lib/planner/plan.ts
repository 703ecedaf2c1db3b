import type { Hook } from '../cluster/formats/interruption-event.ts';
import type { Awake } from '../cluster/formats/signals.ts';
import { type Pod, podName } from '../cluster/pod.ts';
import { type Change, changeBy } from './audit.ts';
import type { BlockingReason } from './fixes.ts';
import { findFix } from './fixes.ts';
import type { Reason } from './reasons.ts';

/** Carried out by writing the node's record, which its marks follow. */
type Mark = { type: 'record' | 'cordon' | 'uncordon' | 'mark-out-of-service' | 'drained' };

const CALLS: ReadonlySet<Action['type']> = new Set([
  'evict',
  'heartbeat',
  'complete-hook',
  'detach',
  'delete-claim',
  'terminate',
  'remove',
]);

export type Eviction = {
  type: 'evict';
  pod: Pod;
  /** Set when the pod's own grace period would outlast the machine. */
  graceSeconds?: number | undefined;
  /** Set when time has run out: a refused eviction is followed by a deletion with this grace period. */
  orDeleteWithin?: number | undefined;
};

/** Terminates an instance through its group, which becomes one smaller unless it `keepsSize`. */
export type Removing = { type: 'remove'; group: string; keepsSize?: boolean };

/** A group's desired size, before and after. */
export interface Resize {
  from: number;
  to: number;
}

/** What a signal read, and the size that it asks for. */
interface SignalReport {
  name: string;
  value?: number | undefined;
  wants?: number | undefined;
}

export type Action = {
  reason: Reason;
  detail?: string | undefined;
  eventId?: string | undefined;
  signal?: SignalReport;
  change?: Change;
} & (
  | Mark
  | Eviction
  | { type: 'heartbeat' | 'complete-hook'; hook: Hook }
  | { type: 'detach' | 'unprotect'; group: string }
  | Removing
  | { type: 'grow' | 'withdraw'; group: string; size: Resize }
  | { type: 'mark-unneeded' | 'mark-needed' | 'mark-retiring' | 'unmark-retiring' | 'back-off' }
  | {
      type: 'request' | 'cancel' | 'stop-growth' | 'restore' | 'emptied' | 'delete-pool' | 'delete-class';
      target: string;
    }
  | { type: 'delete-pod'; pod: Pod }
  | { type: 'pass' | 'create-hpa' | 'update-hpa' | 'delete-hpa'; target: string }
  | { type: 'scale'; target: string; size: Resize }
  | { type: 'pause' | 'resume' | 'unmark' | 'forget' }
  | { type: 'recommend'; size: Resize }
  | { type: 'lower-minimum'; group: string; awake: Awake; min: number }
  | { type: 'wake'; group: string; min: number; isBack: boolean }
  | { type: 'delete-claim' | 'terminate' | 'notify' | 'untag' }
  | { type: 'hold'; pod?: Pod; isBlocked?: boolean }
);

export function hold(reason: Reason, detail?: string, pod?: Pod): Action {
  return { type: 'hold', reason, detail, ...(pod && { pod }) };
}

/** A hold that has no end of its own. */
export function blocked(reason: BlockingReason, detail?: string, pod?: Pod): Action {
  return asBlocked(hold(reason, detail, pod));
}

export function asBlocked(action: Action, isBlocked = true): Action {
  return action.type === 'hold' ? { ...action, isBlocked } : action;
}

/** Whether the action takes a call of its own, beyond the write of the Node. */
export function isCall(action: Action): boolean {
  return CALLS.has(action.type);
}

/** What came of an action. It is `absent` when what it was for is not there, or no longer as it was. */
export interface Outcome {
  action: Action;
  result: 'done' | 'deleted' | 'blocked' | 'absent' | 'failed';
  detail?: string | undefined;
}

/** Whom a line of a plan is about. */
export interface Subject {
  cluster?: string | undefined;
  pool?: string | undefined;
  workload?: string | undefined;
  node?: string | undefined;
  instanceId?: string | undefined;
  eventId?: string | undefined;
}

/**
 * `planned` is a preview, and `observed` what observe mode kept from happening. A hold, which changes nothing,
 * is `held` unless someone has to see to it.
 */
export type Status = 'planned' | 'observed' | 'done' | 'held' | 'blocked' | 'failed';

export function previewStatus({ mode }: { mode: string }): Status {
  return mode === 'observe' ? 'observed' : 'planned';
}

/** One line of a plan or of a log: the unit of Poolkeeper's JSON output. */
export interface Entry extends Subject, Partial<Change> {
  action: Action['type'] | 'dead-letter';
  status: Status;
  reason: Reason;
  /** The pod, hook or group that is acted on. */
  target?: string | undefined;
  size?: Resize | undefined;
  signal?: SignalReport | undefined;
  detail?: string | undefined;
  /** What to do about it, where it waits for someone. */
  fix?: string | undefined;
}

/** The holds that always last until someone sees to them. */
const BLOCKING: ReadonlySet<Reason> = new Set<BlockingReason>([
  'too-many-unready',
  'nodes-missing',
  'cannot-decommission',
  'reverted',
  'orphans-in-doubt',
  'needs-confirmation',
  'roll-failed',
  'cannot-scale',
]);

/** The holds that are failures, even in a preview. */
const FAILING: ReadonlySet<Reason> = new Set(['call-failed', 'signal-failed', 'state-unreadable']);

function statusOf(action: Action, status: Status): Status {
  const { type, reason } = action;
  if (type === 'recommend') return 'observed';
  if (type === 'hold' && FAILING.has(reason)) return 'failed';
  if (type !== 'hold' || status === 'failed' || status === 'blocked') return status;
  return action.isBlocked || BLOCKING.has(reason) ? 'blocked' : 'held';
}

export function entryFor(subject: Subject, action: Action, given: Status): Entry {
  const status = statusOf(action, given);
  const needsSomeone = action.type === 'hold' && status !== 'held';
  return {
    ...subject,
    eventId: action.eventId ?? subject.eventId,
    action: action.type,
    status,
    reason: action.reason,
    target: targetOf(action),
    size: 'size' in action ? action.size : undefined,
    signal: action.signal,
    ...changeBy(action),
    detail: action.detail,
    fix: needsSomeone ? findFix(action.reason) : undefined,
  };
}

function targetOf(action: Action): string | undefined {
  if ('pod' in action && action.pod) return podName(action.pod);
  if ('hook' in action) return action.hook.name;
  if (action.signal) return action.signal.name;
  if ('target' in action) return action.target;
  return 'group' in action ? action.group : undefined;
}

/** What a command prints with `-o json`, and what the replay function returns. */
export interface Plan {
  version: 1;
  /** The clusters in play that are in observe mode, where nothing is changed. */
  observing: string[];
  entries: Entry[];
  summary: Record<Status, number>;
}

export function observedIds(clusters: { id: string; mode: string }[]): string[] {
  return clusters.filter(({ mode }) => mode === 'observe').map(({ id }) => id);
}

export function planOf(entries: Entry[], clusters: { id: string; mode: string }[]): Plan {
  const summary = { planned: 0, observed: 0, done: 0, held: 0, blocked: 0, failed: 0 };
  for (const { status } of entries) summary[status] += 1;
  return { version: 1, observing: observedIds(clusters), entries, summary };
}
