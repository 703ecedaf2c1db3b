import { type DrainRecord, keepsCordon } from '../cluster/formats/drain-record.ts';
import { interruptionPauseOn } from '../cluster/formats/pause.ts';
import { isInService } from '../cluster/group.ts';
import type { ClusterConfig, Interruptions } from '../config/schema.ts';
import type { DrainDecision } from '../planner/actions.ts';
import type { Blocker } from '../planner/blocker.ts';
import { hold } from '../planner/blocker.ts';
import { earliest, isoTime, SECOND } from '../primitives/time.ts';
import { budgetOf, nextSlot } from './budget.ts';
import { isCommitted, NOT_EVICTING, standingCauses, withInstance, withPolicies } from './causes.ts';
import { decideEmptying, type Emptying } from './emptying.ts';
import { completions, heartbeats } from './hooks.ts';
import { markChanges } from './marks.ts';
import { isResting, nextDue } from './pace.ts';
import { reviewRemoval } from './removal.ts';
import { withGroup } from './replacement.ts';
import { stamped } from './report.ts';
import { findDrainStatus } from './status.ts';
import type { NodeView } from './view.ts';

const PAUSED = 10 * SECOND;

export interface Step {
  /** What is written to the Node before any call is made. Undefined gives the node back. */
  record: DrainRecord | undefined;
  actions: DrainDecision[];
  resting: boolean;
}

/** One step of a node's drain: what can be done now, and when to look again. */
export function decideStep(view: NodeView, stored: DrainRecord, cluster: ClusterConfig, now: number): Step {
  const settings = cluster.interruptions;
  const pause = interruptionPauseOn(view.pauses, stored.pool);
  if (pause && !stored.removal) return pausedStep(view, stored, pause, now);
  const observed = withPolicies(withGroup(withInstance(stored, view.instance), view.group), settings, now);
  const { record: current, cancellation } = reviewRemoval(view, observed, cluster, now);
  if (pause && !current.removal && current.causes.length > 0) return pausedStep(view, current, pause, now);
  const standing = standingCauses(current, view.instance, view.group, now);
  const isOver = standing.length === 0;
  const causes = cannotTurnBack(view, current, isOver) ? current.causes : standing;

  const admitted = withSlot(view, { ...current, causes }, settings, now);
  const status = findDrainStatus(admitted, now);
  if (!status.lead)
    return { record: undefined, actions: markChanges(stored, undefined, 'threat-passed', cancellation), resting: true };

  const { reason, eventId } = status.lead;
  // The pods were listed before this step's write, so a step that cordons leaves them to the next.
  const { record, actions, wakeAt } =
    status.phase === 'draining' && keepsCordon(stored.phase)
      ? decideEmptying(view, { ...admitted, phase: emptyingPhase(stored) }, { status, reason, isOver, cluster }, now)
      : withoutEvictions(view, { ...admitted, phase: status.phase }, settings);
  const refusal = record.refused ? [hold('mark-refused', `${record.refused.marks}: ${record.refused.by}`)] : [];
  return {
    record: stamped({ ...record, step: stored.step + 1, due: nextDue(stored, record, actions, wakeAt, now) }, now),
    actions: [...markChanges(stored, record, reason, cancellation), ...refusal, ...actions].map((action) => ({
      ...action,
      eventId,
    })),
    resting: isResting(stored, record, actions),
  };
}

function pausedStep({ group }: NodeView, record: DrainRecord, pause: Blocker, now: number): Step {
  const next = { ...record, step: record.step + 1, due: now + PAUSED };
  return { record: next, actions: [pause, ...heartbeats(record, group, now)], resting: true };
}

function cannotTurnBack({ group }: NodeView, record: DrainRecord, isOver: boolean): boolean {
  const { replacement, phase, instanceId } = record;
  const neverLeft = !replacement?.requested && (replacement?.method === 'claim' || isInService(group, instanceId));
  return isCommitted(record) && !(isOver && neverLeft && phase !== 'terminating');
}

function withSlot({ node, nodes }: NodeView, record: DrainRecord, settings: Interruptions, now: number): DrainRecord {
  const { wantsSlot, phase } = findDrainStatus(record, now);
  if (wantsSlot) return { ...record, slot: nextSlot(node, record, nodes, settings, now) };
  return record.slot === 'held' && phase !== 'scheduled' ? record : { ...record, slot: undefined };
}

function emptyingPhase({ phase }: DrainRecord): DrainRecord['phase'] {
  return phase === 'cordoned' ? 'draining' : phase;
}

function withoutEvictions({ nodes }: NodeView, stored: DrainRecord, settings: Interruptions): Emptying {
  const record = { ...stored, ...NOT_EVICTING };
  if (record.phase === 'scheduled') {
    const start = earliest(record.causes.map(({ startAt }) => startAt));
    return {
      record,
      actions: [hold('waiting-for-start', start === undefined ? undefined : `until ${isoTime(start)}`)],
    };
  }
  if (record.phase === 'cordoned') {
    return { record, actions: [...completions(record, 'terminate-hook'), hold('cordon-only')] };
  }
  const waits = record.phase === 'queued' && !record.slot;
  return { record, actions: waits ? [hold('waiting-for-budget', `${budgetOf(nodes, settings)} at a time`)] : [] };
}
