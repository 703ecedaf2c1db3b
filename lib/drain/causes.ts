import { type Cause, type DrainRecord, keepsCordon, listPendingHooks } from '../cluster/formats/drain-record.ts';
import type { InterruptionEvent } from '../cluster/formats/interruption-event.ts';
import { type Group, isInService } from '../cluster/group.ts';
import { type Instance, isOff } from '../cluster/instance.ts';
import type { Interruptions } from '../config/schema.ts';
import { DOOMING_KINDS, findPolicy, isOurHook } from '../interruption/policy.ts';
import { type InterruptionKind, isRemovalReason } from '../planner/reasons.ts';
import { findEarliest, formatTime, MINUTE, SECOND } from '../primitives/time.ts';

/** How long AWS may lag behind its own event before a machine that is still up proves the event wrong. */
export const AWS_LAG = 2 * MINUTE;

/** How long budgets and do-not-disrupt hold against a terminate hook, unless the configuration sets a deadline. */
export const HOOK_PATIENCE = 30 * MINUTE;

export type InterruptingEvent = InterruptionEvent & { reason: InterruptionKind };

export function toCause(
  event: InterruptingEvent,
  policy: Cause['policy'],
  settings: Interruptions,
  now: number,
): Cause {
  const { reason, eventId, detail, time, deadline, hook, maintenance } = event;
  const cause = { reason, policy, eventId, detail, since: time };
  if (maintenance) {
    const { id: key, start, end = start, closed } = maintenance;
    if (closed) return { ...cause, key, expiresAt: Math.min(time, now) };
    return {
      ...cause,
      key,
      startAt: start - settings.maintenanceLead,
      deadline: now < start ? deadline : undefined,
      expiresAt: Math.max(start, end) + settings.undoAfter,
    };
  }
  if (hook) {
    const limit = time + (settings.hookDeadline ?? HOOK_PATIENCE);
    const isOurs = isOurHook(hook.name, settings);
    // Whoever owns another hook decides when the machine goes.
    return {
      ...cause,
      key: hook.name,
      deadline: isOurs ? limit : undefined,
      allowsGrace: (isOurs && settings.hookDeadline === undefined) || undefined,
      expiresAt: limit + AWS_LAG,
    };
  }
  if (reason === 'status-check') return { ...cause, expiresAt: event.isOver ? now : now + settings.undoAfter };
  if (reason === 'instance-state-change') return { ...cause, expiresAt: time + AWS_LAG };
  return { ...cause, deadline, expiresAt: (deadline ?? time) + settings.undoAfter };
}

/** Whether a new cause comes too late to be believed, given that the machine is still up. */
export function isStale(cause: Cause, { launchedAt }: Instance, now: number): boolean {
  // Maintenance is announced for the future, and all else is about the run of the machine in which it was sent.
  const isOfEarlierRun = cause.startAt === undefined && launchedAt > (cause.deadline ?? cause.since) + SECOND;
  if (isOfEarlierRun) return true;
  return now >= Math.min(cause.expiresAt, (cause.deadline ?? Number.POSITIVE_INFINITY) + AWS_LAG);
}

export function isSameCause(a: Cause, b: Cause): boolean {
  return a.reason === b.reason && a.key === b.key;
}

export function addCause(causes: Cause[], added: Cause): Cause[] {
  if (!causes.some((known) => isSameCause(known, added))) return [...causes, added];
  return causes.map((known) => (isSameCause(known, added) ? merge(known, added) : known));
}

function merge(known: Cause, added: Cause): Cause {
  const isNewer = added.since > known.since;
  if (known.reason === 'scheduled-maintenance') {
    // Health moves and closes its events, so the latest word counts. Times are whole seconds, hence the tie.
    if (!isNewer && (added.since < known.since || added.eventId === known.eventId)) return known;
    // Word that the work has begun carries no deadline, and must not make it work that can wait.
    const deadline = added.deadline ?? (added.startAt === known.startAt ? known.deadline : undefined);
    return { ...added, deadline, policy: known.policy };
  }
  if (known.reason === 'status-check') return { ...known, expiresAt: added.expiresAt };
  if (known.deadline !== undefined && added.since > known.deadline + AWS_LAG) return added;
  return {
    ...known,
    deadline: findEarliest([known.deadline, added.deadline]),
    expiresAt: Math.max(known.expiresAt, added.expiresAt),
  };
}

/** Whether AWS takes the machine at the end of the notice, whatever anyone does. */
export function isDooming(reason: string): boolean {
  return DOOMING_KINDS.some((kind) => kind === reason);
}

/** Whether a cause or an event dooms the machine, and its notice is still running. */
export function isWithinNotice(
  { reason, deadline = 0 }: { reason: string; deadline?: number | undefined },
  now: number,
): boolean {
  return isDooming(reason) && now < deadline;
}

/** The event that has doomed the machine, for as long as its notice runs. */
export function findWarning({ causes, instanceId }: DrainRecord, now: number): InterruptionEvent | undefined {
  const cause = causes.find((each) => isWithinNotice(each, now));
  if (!cause || isRemovalReason(cause.reason)) return undefined;
  return { reason: cause.reason, instanceId, time: cause.since, deadline: cause.deadline, eventId: cause.eventId };
}

export function wantsReplacement({ policy, reason }: Cause): boolean {
  return policy === 'replace' || (policy === 'drain' && isDooming(reason));
}

/** Past this point the node is not uncordoned: its instance has left its pool, or is being terminated. */
export function isCommitted({ phase, replacement }: DrainRecord): boolean {
  return phase === 'terminating' || replacement?.method === 'detach' || replacement?.method === 'claim';
}

/** What a record forgets when its evictions stop. */
export const NOT_EVICTING = { evictingSince: undefined, emptySince: undefined, blocked: undefined };

/** Brings the record up to date with the machine. One that was started again has left its interruptions behind. */
export function applyInstance(record: DrainRecord, instance: Instance | undefined): DrainRecord {
  if (isOff(instance)) return { ...record, off: true };
  const restarted = instance?.state === 'running' && (record.off || instance.launchedAt > record.launchedAt);
  if (!restarted) return record;
  const running = { ...record, launchedAt: instance.launchedAt, off: undefined };
  if (isCommitted(record)) return running;
  const forgotten = { slot: undefined, replacement: undefined, removal: undefined, ...NOT_EVICTING };
  return { ...running, ...forgotten, causes: [], hooks: [] };
}

/** A cause can wait for weeks, so until it is acted on it follows the configuration. */
export function applyPolicies(record: DrainRecord, settings: Interruptions, now: number): DrainRecord {
  const causes = record.causes.flatMap((cause): Cause[] => {
    if (isRemovalReason(cause.reason)) return [cause];
    if (isCommitted(record) || (keepsCordon(record.phase) && (cause.startAt ?? now) <= now)) return [cause];
    const policy = findPolicy(cause.reason, settings);
    return policy === 'ignore' || policy === 'notify' ? [] : [{ ...cause, policy }];
  });
  return { ...record, causes };
}

/** The causes whose interruption has come or may still come. Under doubt they all stand. */
export function listStandingCauses(
  record: DrainRecord,
  instance: Instance | undefined,
  group: Group | undefined,
  now: number,
): Cause[] {
  if (instance?.state !== 'running') return record.causes;
  return record.causes.filter((cause) => {
    if (isRemovalReason(cause.reason)) return true;
    if (cause.reason !== 'terminate-hook') return now < cause.expiresAt;
    // An instance in a warm pool may keep running, and is to stay cordoned until it is back in service.
    return listPendingHooks(record).length > 0 || !isInService(group, instance.id) || now < cause.since + AWS_LAG;
  });
}

export function describeDeadline({ deadline, allowsGrace }: Cause): string | undefined {
  return deadline === undefined
    ? undefined
    : `${allowsGrace ? 'budgets hold until' : 'deadline'} ${formatTime(deadline)}`;
}
