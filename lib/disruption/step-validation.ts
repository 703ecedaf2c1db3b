// Whether a removal that has begun may go on, as each step of its drain sees it: one node and its pods.

import type { DrainRecord, Removal } from '../cluster/formats/drain-record.ts';
import { readRemovalReason } from '../cluster/formats/drain-record.ts';
import { findDisruptionPause } from '../cluster/formats/pause.ts';
import { isInService } from '../cluster/group.ts';
import { findZone } from '../cluster/node.ts';
import type { Pod } from '../cluster/pod.ts';
import { formatPodName, isPresent, mayReturn } from '../cluster/pod.ts';
import { findShift, listKnownShifts, toShiftBlocker } from '../cluster/zonal-shifts.ts';
import type { ClusterConfig } from '../config/schema.ts';
import { type Cancellation, toCancellation } from '../drain/marks.ts';
import { isAtFloor, shortenUid } from '../drain/removal-record.ts';
import type { NodeView } from '../drain/view.ts';
import type { Blocker } from '../planner/blocker.ts';
import { hold } from '../planner/blocker.ts';
import { isRemovalReason } from '../planner/reasons.ts';
import { findForceAfter, findNodeBlocker, findPodBlocker } from './blockers.ts';
import type { DisruptionRules } from './candidate.ts';
import { findWindowWait } from './gates.ts';
import { findDisruptionRules } from './methods/registry.ts';

/** Why a removal is cancelled, as far as one step can see. */
export function validateStep(
  view: NodeView,
  record: DrainRecord,
  removal: Removal,
  config: ClusterConfig,
  now: number,
): Cancellation | undefined {
  const { pods } = view;
  const rules = findDisruptionRules(readRemovalReason(record));
  if (!rules) return { reason: 'node-needed' };
  const present = pods.filter(isPresent);
  const blocker =
    findStepBlocker(view, record, rules, config, now) ??
    rules.findWithdrawal(view, record, config, now) ??
    findChangedPod(present, removal, rules, config) ??
    findFloorBlocker(view, record, removal, rules) ??
    (rules.class === 'graceful' ? findTimeout(record, removal, present, config, now) : undefined) ??
    // Ending a node that is already empty disrupts nothing.
    (rules.heedsWindows && present.length > 0 ? findWindowWait(config, record.pool, now) : undefined);
  return blocker && toCancellation(blocker);
}

/** The pause or the mark that stops a removal. One that can no longer be cancelled waits for it. */
export function findStepBlocker(
  view: NodeView,
  record: DrainRecord,
  rules: DisruptionRules,
  config: ClusterConfig,
  now: number,
): Blocker | undefined {
  const { node, pods, pauses } = view;
  const shift = findShift(listKnownShifts(view, now), findZone(node));
  return (
    findDisruptionPause(pauses, record, config, now) ??
    findNodeBlocker({ node, pods, record, shift: shift && toShiftBlocker(shift) }, rules, [])
  );
}

/** A pod that no room was found for, or that may no longer be evicted. */
function findChangedPod(
  present: Pod[],
  removal: Removal,
  rules: DisruptionRules,
  config: ClusterConfig,
): Blocker | undefined {
  const isGraceful = rules.class === 'graceful';
  const forces = findForceAfter(rules, config) !== undefined;
  // Uncordoning for a pod that the next pass sees nothing wrong with would only have that evicted again.
  const isExpected = (pod: Pod): boolean => !isGraceful && mayReturn(pod) && (forces || !findPodBlocker(pod, rules));
  const newcomer = present.find((pod) => !removal.pods.includes(shortenUid(pod)) && !isExpected(pod));
  if (newcomer)
    return hold(isGraceful ? 'drain-failed' : 'changed-meanwhile', `${formatPodName(newcomer)} has arrived`);
  return forces ? undefined : present.map((pod) => findPodBlocker(pod, rules)).find(Boolean);
}

function findFloorBlocker(
  { group }: NodeView,
  { instanceId }: DrainRecord,
  removal: Removal,
  rules: DisruptionRules,
): Blocker | undefined {
  // Instances that are protected from scale-in stay on in a group of size zero, and nothing replaces those.
  const mayPass = removal.isRequested || removal.keepsSize || (group?.desired === 0 && rules.class === 'eventual');
  const isHeld = group && isInService(group, instanceId) && isAtFloor(group, instanceId, removal) && !mayPass;
  return isHeld ? hold('at-minimum', `${group.name} is at ${group.desired}`) : undefined;
}

function findTimeout(
  { causes, blocked = [], evictingSince }: DrainRecord,
  { evictedAt }: Removal,
  present: Pod[],
  { scaling: { scaleDown } }: ClusterConfig,
  now: number,
): Blocker | undefined {
  const refusal = blocked.find(({ pod }) => present.some((each) => formatPodName(each) === pod));
  if (refusal && now >= (evictedAt ?? evictingSince ?? now) + scaleDown.evictionTimeout)
    return hold('drain-failed', `${refusal.pod} cannot be evicted: ${refusal.by}`);
  const isLate = causes.some(({ reason, expiresAt }) => isRemovalReason(reason) && now >= expiresAt);
  return isLate ? hold('drain-failed', 'it took too long') : undefined;
}
