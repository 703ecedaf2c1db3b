// When AWS takes many machines at once, their evictions need the API server's time. These rules spare it other calls.

import type { DrainRecord } from '../cluster/formats/drain-record.ts';
import { isPresent, type Pod } from '../cluster/pod.ts';
import type { Arrival } from '../interruption/intake.ts';
import type { Outcome } from '../planner/actions.ts';
import type { Entry } from '../planner/plan.ts';
import { isWithinNotice } from './causes.ts';
import { STEADY } from './pace.ts';
import { findDrainStatus } from './status.ts';
import { isOursToEnd } from './view.ts';

/** Half of a full batch. A few warnings often come together, and put no strain on the API server. */
const STORM_SIZE = 5;

/** What every drain does. The log has it, and so has the node's label. */
const ROUTINE: Entry['action'][] = ['record', 'cordon', 'detach', 'evict', 'drained'];

/** The arrivals of one batch and one cluster whose machines AWS is about to take, if they are many. */
export function findStorm(arrivals: Arrival[], now: number): Arrival[] {
  const doomed = arrivals.filter(({ events }) => events.some((each) => isWithinNotice(each, now)));
  return doomed.length >= STORM_SIZE ? doomed : [];
}

/** Whatever goes wrong gets its Event in a storm too. */
export function isToldInStorm({ action, status }: Entry): boolean {
  return status !== 'done' || !ROUTINE.includes(action);
}

/** Whether AWS ends the machine within its notice whatever a step does. */
export function isDoomed(record: DrainRecord, now: number): boolean {
  const isCertain = findDrainStatus(record, now).draining.some((each) => isWithinNotice(each, now));
  return isCertain && !record.removal && !isOursToEnd(record, now);
}

/** When to look again. Once every pod has been told to stop, an earlier look would only call the node drained sooner. */
export function computeStormDue(record: DrainRecord, pods: Pod[], outcomes: Outcome[], now: number): number {
  const isTold = (pod: Pod): boolean =>
    outcomes.some(({ action, result }) => action.type === 'evict' && action.pod === pod && result === 'done');
  const isWaiting = pods.filter(isPresent).every(isTold) && outcomes.every(({ result }) => result !== 'failed');
  return isWaiting && isDoomed(record, now + STEADY) ? Math.max(record.due, now + STEADY) : record.due;
}
