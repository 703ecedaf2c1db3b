import {
  type DrainRecord,
  isDetachingRemoval,
  type Removal,
  readRemovalReason,
} from '../cluster/formats/drain-record.ts';
import { LEASE_DURATION } from '../cluster/formats/pool-state.ts';
import { computeSizeWithout, findSizeBeforeRemoval, isInService } from '../cluster/group.ts';
import { isTerminable } from '../cluster/instance.ts';
import { isPresent, mayReturn } from '../cluster/pod.ts';
import type { ClusterConfig } from '../config/schema.ts';
import { findForceAfter, findPodBlocker } from '../disruption/blockers.ts';
import { findDisruptionRules } from '../disruption/methods/registry.ts';
import { findStepBlocker, validateStep } from '../disruption/step-validation.ts';
import type { DrainDecision } from '../planner/actions.ts';
import { type Blocker, hold, markBlocked } from '../planner/blocker.ts';
import { findFix } from '../planner/fixes.ts';
import { isRemovalReason } from '../planner/reasons.ts';
import { MINUTE } from '../primitives/time.ts';
import { findNodeRules } from '../providers/kinds.ts';
import { isEndedUndrained } from './breakdown.ts';
import type { EvictionTerms } from './evictions.ts';
import { planEviction } from './evictions.ts';
import type { Cancellation } from './marks.ts';
import { dropRemoval, isAtFloor, SLACK, shortenUid } from './removal-record.ts';
import type { DrainStatus } from './status.ts';
import { findDrainStatus } from './status.ts';
import { awaitInstance, findTerminationBlocker } from './termination.ts';
import type { NodeView } from './view.ts';

const LONGEST_DELAY = 2 * MINUTE;

/** The record without its removal, if that can no longer go as it was planned, and why. */
export function reviewRemoval(
  view: NodeView,
  stored: DrainRecord,
  cluster: ClusterConfig,
  now: number,
): { record: DrainRecord; cancellation?: Cancellation } {
  if (!stored.removal) return { record: stored };
  // Only its owner's passes validate a removal, so it belongs to whoever takes its steps.
  const removal = { ...stored.removal, owner: cluster.owner };
  const record = { ...stored, removal };
  const rest = dropRemoval(record);

  if (isDetachingRemoval(record)) {
    // An instance that has left its group cannot be had back.
    const isStillMember = !record.replacement?.requested && isInService(view.group, record.instanceId);
    const cancellation = isStillMember ? validateStep(view, record, removal, cluster, now) : undefined;
    return cancellation ? { record: { ...rest, replacement: undefined }, cancellation } : { record };
  }
  if (removal.calledAt !== undefined) {
    if (isInService(view.group, record.instanceId) && record.launchedAt > removal.calledAt) {
      return {
        record: { ...rest, causes: [] },
        cancellation: { reason: 'node-needed', detail: 'it is back from a warm pool' },
      };
    }
    if (!hasFailed(view, record, removal, now)) return { record };
  }
  // An interruption is not called off by a budget, and its machine is replaced.
  if (findDrainStatus(rest, now).draining.length > 0) return { record: rest };
  const cancellation = validateStep(view, record, removal, cluster, now);
  return cancellation ? { record: rest, cancellation } : { record };
}

/** What would have cancelled the removal, had its instance not been detached. An interruption waits for none of it. */
export function findRemovalWait(
  view: NodeView,
  record: DrainRecord,
  { draining }: DrainStatus,
  cluster: ClusterConfig,
  now: number,
): Blocker | undefined {
  const rules = findDisruptionRules(readRemovalReason(record));
  const mayWait =
    isDetachingRemoval(record) && draining.every(({ reason, startAt = 0 }) => isRemovalReason(reason) || now < startAt);
  const blocker = rules && mayWait ? findStepBlocker(view, record, rules, cluster, now) : undefined;
  return blocker && markBlocked(blocker, findFix(blocker.reason) !== undefined);
}

/** A pod that would be lost or would come back stays until `forceAfter`. Those that came back since are not waited for. */
export function judgePodsOfRemoval(
  record: DrainRecord,
  removal: Removal,
  cluster: ClusterConfig,
  now: number,
): Pick<EvictionTerms, 'findHold' | 'hasReturned' | 'overridesBudgets'> {
  const rules = findDisruptionRules(readRemovalReason(record));
  // A budget whose pods have room on nodes that stay gets the time to be kept.
  const hasWaited =
    now >= (removal.evictedAt ?? record.evictingSince ?? now) + cluster.scaling.scaleDown.evictionTimeout;
  return {
    overridesBudgets: rules?.stopsPods === true && hasWaited,
    findHold: (pod) => (isForced(record, cluster, now) ? undefined : findPodBlocker(pod, rules)),
    hasReturned: (pod) => mayReturn(pod) && !removal.pods.includes(shortenUid(pod)),
  };
}

function isForced(record: DrainRecord, cluster: ClusterConfig, now: number): boolean {
  const forceAfter = findForceAfter(findDisruptionRules(readRemovalReason(record)), cluster);
  return forceAfter !== undefined && now >= (record.evictingSince ?? now) + forceAfter;
}

/** What is left to do for a node that is empty. */
export function decideRemoval(
  view: NodeView,
  record: DrainRecord,
  removal: Removal,
  cluster: ClusterConfig,
  now: number,
): { removal: Removal; actions: DrainDecision[] } {
  const { node, pods } = view;
  const calls = planTermination(view, record, removal, now);
  if (calls.length === 0) return { removal, actions: [awaitInstance(view, record, true, now)] };
  // A pod that comes back after every eviction leaves only with the machine, so both are done in one step.
  const { stopsPods = false } = findDisruptionRules(readRemovalReason(record)) ?? {};
  const present = isEndedUndrained(node, record, now) ? [] : pods.filter(isPresent);
  const returned = present.filter((pod) => isForced(record, cluster, now) || (stopsPods && mayReturn(pod)));
  const blocker = findTerminationBlocker(
    { ...view, pods: present.filter((pod) => !returned.includes(pod)) },
    cluster.name,
  );
  if (blocker) return { removal, actions: [blocker] };
  if (node.delayedBy && now < (record.evictingSince ?? now) + LONGEST_DELAY) {
    return { removal, actions: [hold('waiting-for-release', node.delayedBy)] };
  }
  const evictions = returned.map((pod) =>
    planEviction(pod, { reason: stopsPods ? 'sleep' : 'blocked-too-long', deleteBlockedPods: true }, true, now),
  );
  return { removal: { ...removal, calledAt: now }, actions: [...evictions, ...calls] };
}

function planTermination(view: NodeView, record: DrainRecord, removal: Removal, now: number): DrainDecision[] {
  const { node, group, instance } = view;
  const reason = readRemovalReason(record) ?? 'scale-down';
  if (record.group === undefined || isDetachingRemoval(record)) {
    // These calls can bear being repeated.
    const first =
      (record.group === undefined ? findNodeRules(node) : undefined)?.listCallsBeforeTermination?.(reason) ?? [];
    return isTerminable(instance) ? [...first, { type: 'terminate', reason }] : [];
  }
  const mayCall = removal.calledAt === undefined || hasFailed(view, record, removal, now);
  if (!instance || !group || !isInService(group, record.instanceId) || !mayCall) return [];
  const why = removal.keepsSize ? '' : 'the pool is at its minimum, so ';
  const detail = group.desired > 0 ? `${why}another is launched` : undefined;
  const keepsSize = removal.keepsSize || isAtFloor(group, record.instanceId, removal);
  const raiseTo = keepsSize ? undefined : findSizeBeforeRemoval(group, record.instanceId);
  const size = keepsSize ? group.desired : computeSizeWithout(group, record.instanceId);
  const change = { before: { size: group.desired }, after: { size } };
  return [{ type: 'remove', reason, group: group.name, change, ...(keepsSize ? { keepsSize, detail } : { raiseTo }) }];
}

/** A second call might lower the size a second time, so the first must be known to have done nothing. */
function hasFailed({ group }: NodeView, { instanceId }: DrainRecord, removal: Removal, now: number): boolean {
  const { calledAt = now, accepted } = removal;
  return now >= calledAt + (accepted ? SLACK : LEASE_DURATION) && isInService(group, instanceId);
}
