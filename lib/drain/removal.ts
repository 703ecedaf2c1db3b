import { type DrainRecord, keepsCordon, type Removal, removalReasonOf } from '../cluster/formats/drain-record.ts';
import { LEASE_DURATION } from '../cluster/formats/pool-state.ts';
import { isInService } from '../cluster/group.ts';
import { isTerminable } from '../cluster/instance.ts';
import { isPresent, mayReturn, type Pod } from '../cluster/pod.ts';
import type { ClusterConfig } from '../config/schema.ts';
import { findForceAfter, findPodBlocker } from '../disruption/blockers.ts';
import { isAtFloor, objectionTo, shortUid } from '../disruption/validation.ts';
import { type Action, hold } from '../planner/plan.ts';
import { isRemovalReason, type RemovalReason } from '../planner/reasons.ts';
import { MINUTE, SECOND } from '../primitives/time.ts';
import { karpenterPoolIn } from '../providers/karpenter/generations.ts';
import { NOT_EVICTING } from './causes.ts';
import type { EvictionTerms } from './evictions.ts';
import { planEviction } from './evictions.ts';
import type { Release } from './marks.ts';
import { stamped } from './report.ts';
import { findDrainStatus } from './status.ts';
import { awaitInstance, findTerminationBlocker } from './termination.ts';
import type { NodeView } from './view.ts';

/** The scheduler may still bind a pod to a node that has just been cordoned, so the first step waits this long. */
const SETTLING = 5 * SECOND;
/** For volumes to detach and for the Lease, beyond what the pods may take. */
const SLACK = 10 * MINUTE;
const LONGEST_DELAY = 2 * MINUTE;

export interface RemovalTerms extends Pick<Removal, 'floor' | 'isRequested' | 'keepsSize'> {
  reason: RemovalReason;
  /** How long each pod's eviction is expected to be refused for. */
  patience: number;
}

/** The record with which a node's removal begins. */
export function withRemoval(
  record: DrainRecord,
  pods: Pod[],
  { reason, patience, ...limits }: RemovalTerms,
  now: number,
): DrainRecord {
  // A budget may let the pods go only one after another.
  const expiresAt = pods.reduce((sum, pod) => sum + pod.graceSeconds * SECOND + patience, now + SLACK);
  return {
    ...record,
    phase: 'draining',
    cordonedAt: now,
    step: record.step + 1,
    due: now + SETTLING,
    causes: [...record.causes, { reason, policy: 'remove', since: now, expiresAt }],
    removal: { ...limits, pods: pods.map(shortUid) },
  };
}

/** What is left of a record when its removal is called off, if anything is. */
export function withoutRemoval(record: DrainRecord, now: number): DrainRecord | undefined {
  const rest = dropRemoval(record);
  const { lead, phase } = findDrainStatus(rest, now);
  return lead && stamped({ ...rest, phase, step: record.step + 1, due: now, ...NOT_EVICTING }, now);
}

/** Whether the node is cordoned only to be removed, and can still be had back. */
export function isRetractable(record: DrainRecord, now: number): boolean {
  return (
    record.removal !== undefined && record.phase !== 'terminating' && !keepsCordon(withoutRemoval(record, now)?.phase)
  );
}

function dropRemoval(record: DrainRecord): DrainRecord {
  const phase = record.phase === 'terminating' ? 'drained' : record.phase;
  const causes = record.causes.filter(({ reason }) => !isRemovalReason(reason));
  return { ...record, phase, causes, removal: undefined };
}

/** The record without its removal, if that can no longer go as it was planned, and why. */
export function reviewRemoval(
  view: NodeView,
  record: DrainRecord,
  cluster: ClusterConfig,
  now: number,
): { record: DrainRecord; release?: Release } {
  const { removal } = record;
  if (!removal) return { record };
  const rest = dropRemoval(record);

  if (removal.calledAt !== undefined) {
    if (isInService(view.group, record.instanceId) && record.launchedAt > removal.calledAt) {
      return {
        record: { ...rest, causes: [] },
        release: { reason: 'node-needed', detail: 'it is back from a warm pool' },
      };
    }
    if (!hasFailed(view, record, removal, now)) return { record };
  }
  // A threat is not called off by a budget, and its machine is replaced.
  if (findDrainStatus(rest, now).draining.length > 0) return { record: rest };
  const release = objectionTo(view, record, removal, cluster, now);
  return release ? { record: rest, release } : { record };
}

/** A pod that would be lost or would come back stays until `forceAfter`. Those that came back since are not waited for. */
export function judgePodsOfRemoval(
  record: DrainRecord,
  removal: Removal,
  cluster: ClusterConfig,
  now: number,
): Pick<EvictionTerms, 'findHold' | 'hasReturned'> {
  return {
    findHold: (pod) => (isForced(record, cluster, now) ? undefined : findPodBlocker(pod)),
    hasReturned: (pod) => mayReturn(pod) && !removal.pods.includes(shortUid(pod)),
  };
}

function isForced(record: DrainRecord, cluster: ClusterConfig, now: number): boolean {
  const forceAfter = findForceAfter(removalReasonOf(record), cluster);
  return forceAfter !== undefined && now >= (record.evictingSince ?? now) + forceAfter;
}

/** What is left to do for a node that is empty. */
export function decideRemoval(
  view: NodeView,
  record: DrainRecord,
  removal: Removal,
  cluster: ClusterConfig,
  now: number,
): { removal: Removal; actions: Action[] } {
  const { node, pods } = view;
  const calls = callsToEnd(view, record, removal, now);
  if (calls.length === 0) return { removal, actions: [awaitInstance(view, record, true, now)] };
  // A pod that comes back after every eviction leaves only with the machine, so both are done in one step.
  const returned = isForced(record, cluster, now) ? pods.filter(isPresent) : [];
  const blocker = findTerminationBlocker(
    { ...view, pods: pods.filter((pod) => !returned.includes(pod)) },
    cluster.name,
  );
  if (blocker) return { removal, actions: [blocker] };
  if (node.delayedBy && now < (record.evictingSince ?? now) + LONGEST_DELAY) {
    return { removal, actions: [hold('waiting-for-release', node.delayedBy)] };
  }
  const evictions = returned.map((pod) =>
    planEviction(pod, { reason: 'blocked-too-long', deleteBlockedPods: true }, true, now),
  );
  return { removal: { ...removal, calledAt: now }, actions: [...evictions, ...calls] };
}

function callsToEnd(view: NodeView, record: DrainRecord, removal: Removal, now: number): Action[] {
  const { node, group, instance } = view;
  const reason = removalReasonOf(record) ?? 'scale-down';
  if (record.group === undefined) {
    // Karpenter may be gone, so the instance is not left to it. Both calls can bear being repeated.
    const claim: Action[] = karpenterPoolIn(node.labels) ? [{ type: 'delete-claim', reason }] : [];
    return isTerminable(instance) ? [...claim, { type: 'terminate', reason }] : [];
  }
  const mayCall = removal.calledAt === undefined || hasFailed(view, record, removal, now);
  if (!instance || !group || !isInService(group, record.instanceId) || !mayCall) return [];
  const replacing = {
    keepsSize: true,
    detail:
      group.desired > 0
        ? `${removal.keepsSize ? '' : 'the pool is at its minimum, so '}another is launched`
        : undefined,
  };
  const keepsSize = removal.keepsSize || isAtFloor(group, removal);
  const change = { before: { size: group.desired }, after: { size: group.desired - (keepsSize ? 0 : 1) } };
  return [{ type: 'remove', reason, group: group.name, change, ...(keepsSize && replacing) }];
}

/** A second call might lower the size a second time, so the first must be known to have done nothing. */
function hasFailed({ group }: NodeView, { instanceId }: DrainRecord, removal: Removal, now: number): boolean {
  const { calledAt = now, accepted } = removal;
  return now >= calledAt + (accepted ? SLACK : LEASE_DURATION) && isInService(group, instanceId);
}
