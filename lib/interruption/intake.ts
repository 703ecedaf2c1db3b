import { type Cause, type DrainRecord, encodeRecord, readRecord } from '../cluster/formats/drain-record.ts';
import type { Hook, InterruptionEvent } from '../cluster/formats/interruption-event.ts';
import { closesCause } from '../cluster/formats/interruption-event.ts';
import { findInterruptionPause, isReleased, type Pause } from '../cluster/formats/pause.ts';
import type { Group } from '../cluster/group.ts';
import type { Instance } from '../cluster/instance.ts';
import type { Node } from '../cluster/node.ts';
import type { ClusterConfig } from '../config/schema.ts';
import { addCause, applyInstance, describeDeadline, isSameCause } from '../drain/causes.ts';
import { addHook } from '../drain/hooks.ts';
import { applyRecord, listMarkChanges } from '../drain/marks.ts';
import { type DrainReport, reportChange, stampTimes } from '../drain/report.ts';
import { findDrainStatus } from '../drain/status.ts';
import { replaceJunk } from '../drain/subjects.ts';
import type { DrainDecision } from '../planner/actions.ts';
import { hold } from '../planner/blocker.ts';
import { REASONS } from '../planner/reasons.ts';
import { InputError, ignoreUnreadable, NewerFormatError } from '../primitives/errors.ts';
import { findPoolName } from '../providers/kinds.ts';
import { triage } from './triage.ts';

/** All that one batch says about one instance. */
export interface Arrival {
  instance: Instance;
  events: InterruptionEvent[];
  /** No Node was found, and pods may be at work on it all the same. */
  isInDoubt?: boolean | undefined;
  /** Read only where a pool is chosen by tags. */
  group?: Group | undefined;
}

export interface Intake {
  /** The Node as it is to be written. */
  node: Node | undefined;
  /** The drain that these events are part of, whose next step has to be on the queue before they are acknowledged. */
  record: DrainRecord | undefined;
  actions: DrainDecision[];
  /** Events that wait for a Node, and travel on the work queue meanwhile. */
  again: InterruptionEvent[];
  /** Left out if the Node stays as it is. */
  report?: DrainReport;
  /** Why the Node cannot take what should be stored on it. */
  refusal?: InputError;
}

interface Storable {
  event: InterruptionEvent;
  cause: Cause;
  hook: Hook | undefined;
}

/** Turns events into marks and a stored intent. Everything slower is left to the steps. */
export function decideIntake(
  { instance, events, isInDoubt, group }: Arrival,
  node: Node | undefined,
  cluster: ClusterConfig,
  now: number,
  pauses: Pause[] = [],
): Intake {
  const intake: Intake = { node, record: undefined, actions: [], again: [] };
  if (isReleased(pauses))
    return { ...intake, actions: events.map(({ eventId }) => ({ ...hold('released'), eventId })) };
  const storables: Storable[] = [];
  for (const event of events) {
    const verdict = triage(event, { instance, isInDoubt }, node, cluster.interruptions, now);
    if ('cause' in verdict) {
      storables.push({ event, ...verdict });
      continue;
    }
    intake.actions.push(...verdict.actions.map((action) => ({ ...action, eventId: event.eventId })));
    // What a pass found, the next pass finds again.
    if (verdict.again && event.eventId !== undefined) intake.again.push(event);
  }
  if (!node) return intake;

  const found = readRecord(node);
  if (found instanceof InputError && storables.length === 0) return intake;
  if (found instanceof NewerFormatError) return { ...intake, refusal: found };
  if (found instanceof InputError) intake.actions.push(replaceJunk(found));
  const stored = ignoreUnreadable(found);
  const launching = stored !== undefined && events.some(({ reason }) => reason === 'launch-hook');
  if (storables.length === 0 && !launching) return intake;

  let draft = applyInstance(
    stored ?? createRecord(instance, findPoolName(cluster, instance, node, group), now),
    instance,
  );
  for (const storable of storables) {
    const [next, action] = store(draft, storable);
    intake.actions.push({ ...action, eventId: storable.event.eventId });
    draft = next;
  }
  if (stored && encodeRecord(draft) === encodeRecord(stored)) return { ...intake, record: stored };

  const { lead, phase } = findDrainStatus(draft, now);
  const keepsPhase =
    phase === 'draining' && (draft.phase === 'drained' || draft.phase === 'terminating') && draft.evictingSince;
  // During a pause the intent is stored all the same, so that nothing is lost by it.
  const pause = findInterruptionPause(pauses, draft.pool, now);
  const record =
    lead &&
    stampTimes({ ...draft, phase: keepsPhase || pause ? draft.phase : phase, step: draft.step + 1, due: now }, now);
  const changes = listMarkChanges(stored, record, lead?.reason ?? 'threat-passed');
  intake.actions.push(...changes.map((action) => ({ ...action, eventId: lead?.eventId })));
  if (pause) intake.actions.push(pause);
  return {
    ...intake,
    node: applyRecord(node, record),
    record,
    report: reportChange(stored, record, REASONS['threat-passed'], now),
  };
}

export function createRecord(
  { id, state, launchedAt, group }: Instance,
  pool: string | undefined,
  now: number,
): DrainRecord {
  return {
    version: 1,
    phase: 'scheduled',
    step: 0,
    due: now,
    instanceId: id,
    launchedAt,
    runningAt: state === 'running' ? now : undefined,
    pool,
    group,
    causes: [],
    hooks: [],
  };
}

function store(record: DrainRecord, { event, cause, hook }: Storable): [DrainRecord, DrainDecision] {
  const closed = closesCause(event);
  if (closed && !record.causes.some((known) => isSameCause(known, cause))) return [record, hold('threat-passed')];
  const next = {
    ...record,
    causes: addCause(record.causes, cause),
    hooks: hook ? addHook(record.hooks, hook, event) : record.hooks,
  };
  if (encodeRecord(next) === encodeRecord(record)) return [record, hold('already-recorded')];
  const detail = describeDeadline(cause) ?? cause.detail;
  const listCauses = ({ causes }: DrainRecord): object => ({ causes: causes.map(({ reason }) => reason) });
  const change = { before: listCauses(record), after: listCauses(next) };
  return [next, { type: 'record', reason: closed ? 'threat-passed' : cause.reason, detail, change }];
}
