import { type DrainRecord, keepsCordon } from '../cluster/formats/drain-record.ts';
import { findInterruptionPause } from '../cluster/formats/pause.ts';
import { isInService } from '../cluster/group.ts';
import type { ClusterConfig, Interruptions } from '../config/schema.ts';
import type { DrainDecision } from '../planner/actions.ts';
import type { Blocker } from '../planner/blocker.ts';
import { hold } from '../planner/blocker.ts';
import { findEarliest, formatTime, SECOND } from '../primitives/time.ts';
import { countSlots, decideSlot } from './budget.ts';
import { applyInstance, applyPolicies, isCommitted, listStandingCauses, NOT_EVICTING } from './causes.ts';
import { decideEmptying, type Emptying } from './emptying.ts';
import { noteTimeouts, planCompletions, planHeartbeats } from './hooks.ts';
import { listMarkChanges } from './marks.ts';
import { computeNextDue, isResting } from './pace.ts';
import { reviewRemoval } from './removal.ts';
import { applyGroup } from './replacement.ts';
import { stampTimes } from './report.ts';
import { findDrainStatus } from './status.ts';
import type { NodeView } from './view.ts';

const PAUSED = 10 * SECOND;

export interface Step {
  /** What is written to the Node before any call is made. Undefined takes every mark off the node. */
  record: DrainRecord | undefined;
  actions: DrainDecision[];
  resting: boolean;
}

/** One step of a node's drain: what can be done now, and when to look again. */
export function decideStep(view: NodeView, stored: DrainRecord, cluster: ClusterConfig, now: number): Step {
  const settings = cluster.interruptions;
  const pause = findInterruptionPause(view.pauses, stored.pool, now);
  if (pause && !stored.removal) return planPausedStep(view, stored, pause, now);
  const observed = applyPolicies(applyView(stored, view, now), settings, now);
  const { record: current, cancellation } = reviewRemoval(view, observed, cluster, now);
  if (pause && !current.removal && current.causes.length > 0) return planPausedStep(view, current, pause, now);
  const standing = listStandingCauses(current, view.instance, view.group, now);
  const isOver = standing.length === 0;
  const causes = isIrreversible(view, current, isOver) ? current.causes : standing;

  const admitted = applySlot(view, { ...current, causes }, settings, now);
  const status = findDrainStatus(admitted, now);
  if (!status.lead)
    return {
      record: undefined,
      actions: listMarkChanges(stored, undefined, 'threat-passed', cancellation),
      resting: true,
    };

  const { reason, eventId } = status.lead;
  // The pods were listed before this step's write, so a step that cordons leaves them to the next.
  const { record, actions, wakeAt } =
    status.phase === 'draining' && keepsCordon(stored.phase)
      ? decideEmptying(view, { ...admitted, phase: toEmptyingPhase(stored) }, { status, reason, isOver, cluster }, now)
      : planWithoutEvictions(view, { ...admitted, phase: status.phase }, settings);
  const refusal = record.refused ? [hold('mark-refused', `${record.refused.marks}: ${record.refused.by}`)] : [];
  return {
    record: stampTimes(
      { ...record, step: stored.step + 1, due: computeNextDue(stored, record, actions, wakeAt, now) },
      now,
    ),
    actions: [...listMarkChanges(stored, record, reason, cancellation), ...refusal, ...actions].map((action) => ({
      ...action,
      eventId,
    })),
    resting: isResting(stored, record, actions),
  };
}

/** Brings the record up to date with what was read of AWS, which later steps may do without. */
function applyView(stored: DrainRecord, { instance, group }: NodeView, now: number): DrainRecord {
  const record = noteTimeouts(applyGroup(applyInstance(stored, instance), group), group);
  return instance ? { ...record, runningAt: instance.state === 'running' ? now : undefined } : record;
}

function planPausedStep({ group }: NodeView, record: DrainRecord, pause: Blocker, now: number): Step {
  const next = { ...record, step: record.step + 1, due: now + PAUSED };
  return { record: next, actions: [pause, ...planHeartbeats(record, group, now)], resting: true };
}

function isIrreversible({ group }: NodeView, record: DrainRecord, isOver: boolean): boolean {
  const { replacement, phase, instanceId } = record;
  const neverLeft = !replacement?.requested && (replacement?.method === 'claim' || isInService(group, instanceId));
  return isCommitted(record) && !(isOver && neverLeft && phase !== 'terminating');
}

function applySlot({ node, nodes }: NodeView, record: DrainRecord, settings: Interruptions, now: number): DrainRecord {
  const { wantsSlot, phase } = findDrainStatus(record, now);
  if (wantsSlot) return { ...record, slot: decideSlot(node, record, nodes, settings, now) };
  return record.slot === 'held' && phase !== 'scheduled' ? record : { ...record, slot: undefined };
}

function toEmptyingPhase({ phase }: DrainRecord): DrainRecord['phase'] {
  return phase === 'cordoned' ? 'draining' : phase;
}

function planWithoutEvictions({ nodes }: NodeView, stored: DrainRecord, settings: Interruptions): Emptying {
  const record = { ...stored, ...NOT_EVICTING };
  if (record.phase === 'scheduled') {
    const start = findEarliest(record.causes.map(({ startAt }) => startAt));
    return {
      record,
      actions: [hold('waiting-for-start', start === undefined ? undefined : `until ${formatTime(start)}`)],
    };
  }
  if (record.phase === 'cordoned') {
    return { record, actions: [...planCompletions(record, 'terminate-hook'), hold('cordon-only')] };
  }
  const waits = record.phase === 'queued' && !record.slot;
  return { record, actions: waits ? [hold('waiting-for-budget', `${countSlots(nodes, settings)} at a time`)] : [] };
}
