import { formatPodName } from '../cluster/pod.ts';
import { roundPrice } from '../cluster/prices.ts';
import { sumBy } from '../primitives/collections.ts';
import { findChange } from './action-traits.ts';
import type { Change, Decision, Resize } from './actions.ts';
import type { SignalReport } from './blocker.ts';
import type { BlockingReason } from './fixes.ts';
import { findFix } from './fixes.ts';
import type { Reason } from './reasons.ts';

/** Whom a line of a plan is about. */
export interface Subject {
  cluster?: string | undefined;
  pool?: string | undefined;
  /** Which of its groups, if it has several. */
  group?: string | undefined;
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

export function toPreviewStatus({ mode }: { mode: string }): Status {
  return mode === 'observe' ? 'observed' : 'planned';
}

/** One line of a plan or of a log: the unit of Poolkeeper's JSON output. */
export interface Entry extends Subject, Partial<Change> {
  action: Decision['type'] | 'dead-letter';
  status: Status;
  reason: Reason;
  /** The pod, hook or group that is acted on. */
  target?: string | undefined;
  size?: Resize | undefined;
  /** What it adds to the cost of an hour, or takes off if it is negative. On a hold, what it would. */
  hourly?: number | undefined;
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

function toStatus(decision: Decision, status: Status): Status {
  if (decision.type === 'recommend' || decision.reason === 'forecast-observed') return 'observed';
  if (decision.type !== 'hold') return status;
  if (FAILING.has(decision.reason)) return 'failed';
  if (status === 'failed' || status === 'blocked') return status;
  return decision.isBlocked || BLOCKING.has(decision.reason) ? 'blocked' : 'held';
}

export function toEntry(subject: Subject, decision: Decision, given: Status): Entry {
  const status = toStatus(decision, given);
  const blocker = decision.type === 'hold' ? decision : undefined;
  return {
    cluster: subject.cluster,
    pool: subject.pool,
    group: subject.group,
    workload: subject.workload,
    node: subject.node,
    instanceId: subject.instanceId,
    eventId: decision.eventId ?? subject.eventId,
    action: decision.type,
    status,
    reason: decision.reason,
    target: nameTarget(decision),
    size: 'size' in decision ? decision.size : undefined,
    hourly: decision.hourly === undefined ? undefined : roundPrice(decision.hourly),
    signal: blocker?.signal,
    ...findChange(decision),
    detail: decision.detail,
    fix: blocker && status !== 'held' ? findFix(decision.reason) : undefined,
  };
}

function nameTarget(decision: Decision): string | undefined {
  if ('pod' in decision && decision.pod) return formatPodName(decision.pod);
  if (decision.type === 'hold') return decision.signal?.name;
  if ('hook' in decision) return decision.hook.name;
  if ('target' in decision) return decision.target;
  return 'group' in decision ? decision.group : undefined;
}

/** What a command prints with `-o json`, and what the replay function returns. */
export interface Plan {
  version: 1;
  /** The clusters in play that are in observe mode, where nothing is changed. */
  observing: string[];
  entries: Entry[];
  summary: Record<Status, number>;
  /** What its actions come to, if any has a price. */
  hourly?: number | undefined;
  currency?: string | undefined;
}

export function listObservedIds(clusters: { id: string; mode: string }[]): string[] {
  return clusters.filter(({ mode }) => mode === 'observe').map(({ id }) => id);
}

export function toPlan(entries: Entry[], clusters: { id: string; mode: string }[], currency?: string): Plan {
  const summary = { planned: 0, observed: 0, done: 0, held: 0, blocked: 0, failed: 0 };
  for (const { status } of entries) summary[status] += 1;
  const priced = entries.filter(({ hourly }) => hourly !== undefined);
  const taken = priced.filter(({ action, status }) => action !== 'hold' && status !== 'blocked' && status !== 'failed');
  return {
    version: 1,
    observing: listObservedIds(clusters),
    entries,
    summary,
    hourly: taken.length > 0 ? roundPrice(sumBy(taken, ({ hourly = 0 }) => hourly)) : undefined,
    currency: priced.length > 0 ? currency : undefined,
  };
}
