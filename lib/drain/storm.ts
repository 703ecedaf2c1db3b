// When many machines are taken at once, the API server's time belongs to the evictions. This is what may go without a call.

import { type DrainRecord, findRecord } from '../cluster/formats/drain-record.ts';
import type { Node } from '../cluster/node.ts';
import { isPresent, type Pod } from '../cluster/pod.ts';
import type { Arrival } from '../interruption/intake.ts';
import { isCall } from '../planner/action-traits.ts';
import type { DrainAction, Outcome } from '../planner/actions.ts';
import type { Entry } from '../planner/plan.ts';
import { toCanonical } from '../primitives/collections.ts';
import { isDooming } from './causes.ts';
import { applyRecord } from './marks.ts';
import { STEADY } from './pace.ts';
import { findDrainStatus } from './status.ts';
import type { Step } from './step.ts';
import { isOursToEnd } from './view.ts';

/** Half of a full batch. Fewer warnings than this come together on any day. */
const STORM_SIZE = 5;

/** What every drain does. The log has it, and so has the node's label. */
const ROUTINE: Entry['action'][] = ['record', 'cordon', 'detach', 'evict', 'drained'];

/** The arrivals of one batch and one cluster whose machines AWS is about to take, if they are many. */
export function findStorm(arrivals: Arrival[]): Arrival[] {
  const doomed = arrivals.filter(({ events }) => events.some(({ reason }) => isDooming(reason)));
  return doomed.length >= STORM_SIZE ? doomed : [];
}

/** Whatever goes wrong gets its Event in a storm too. */
export function isToldInStorm({ action, status }: Entry): boolean {
  return status !== 'done' || !ROUTINE.includes(action);
}

/**
 * The cordon, if its Event is due. That waits for the step which stores that the evictions have begun, since at intake it
 * would hold up the cordons of the next batch.
 */
export function recallCordon(before: Node, after: Node, now: number): DrainAction | undefined {
  const record = findRecord(after);
  if (record?.evictingSince === undefined || findRecord(before)?.evictingSince !== undefined) return undefined;
  const { lead } = findDrainStatus(record, now);
  return lead && { type: 'cordon', reason: lead.reason, eventId: lead.eventId };
}

/** Whether AWS ends the machine within its notice whatever a step does. */
export function isDoomed(record: DrainRecord, now: number): boolean {
  const isCertain = findDrainStatus(record, now).draining.some(
    ({ reason, deadline = now }) => isDooming(reason) && now < deadline,
  );
  return isCertain && !record.removal && !isOursToEnd(record, now);
}

/**
 * Whether a step may leave its write to the next one: it only makes the first evictions that the stored record calls
 * for. Those honour budgets and name their pods' UIDs, so two deliveries that both make them do no harm.
 */
export function mayWriteLater(node: Node, stored: DrainRecord, { record, actions }: Step, now: number): boolean {
  const calls = actions.filter(isCall);
  const describeMarks = (marked: Node): string => toCanonical({ ...marked, drain: undefined });
  return (
    isDoomed(stored, now) &&
    stored.evictingSince === undefined &&
    record?.replacement?.method !== 'detach' &&
    calls.length > 0 &&
    calls.every((call) => call.type === 'evict' && call.orDeleteWithin === undefined) &&
    describeMarks(applyRecord(node, record)) === describeMarks(node)
  );
}

/** When to look again. Once every pod has been told to stop, an earlier look would only call the node drained sooner. */
export function computeStormDue(record: DrainRecord, pods: Pod[], outcomes: Outcome[], now: number): number {
  const isTold = (pod: Pod): boolean =>
    outcomes.some(({ action, result }) => action.type === 'evict' && action.pod === pod && result === 'done');
  const isWaiting = pods.filter(isPresent).every(isTold) && outcomes.every(({ result }) => result !== 'failed');
  return isWaiting && isDoomed(record, now + STEADY) ? Math.max(record.due, now + STEADY) : record.due;
}

/** The record that a step goes on from. Step numbers begin anew with each drain, so a late message may be of an earlier one. */
export function resumeRecord(stored: DrainRecord, unwritten: DrainRecord | undefined): DrainRecord {
  return unwritten?.instanceId === stored.instanceId && unwritten.cordonedAt === stored.cordonedAt ? unwritten : stored;
}
