import type { ClusterConfig, ScaleDown } from '../../config/schema.ts';
import { type Cause, type DrainRecord, keepsCordon, type Removal } from '../../model/drain.ts';
import { isInService } from '../../model/group.ts';
import { type Action, hold } from '../../model/plan.ts';
import { isPresent, isProtected, type Pod, podName } from '../../model/pod.ts';
import { LEASE_DURATION } from '../../model/pool-state.ts';
import { MINUTE, SECOND } from '../../model/time.ts';
import type { Release } from './marks.ts';
import { stanceOf } from './stance.ts';
import type { NodeView } from './view.ts';

/** The scheduler may still bind a pod to a node that has just been cordoned, so the first step waits this long. */
const SETTLING = 5 * SECOND;
/** For volumes to detach and for the Lease, beyond what the pods may take. */
const SLACK = 10 * MINUTE;
const LONGEST_DELAY = 2 * MINUTE;
const UID_PREFIX = 8;

/** The record with which a node's scale-down begins. */
export function withRemoval(
  record: DrainRecord,
  pods: Pod[],
  floor: number,
  settings: ScaleDown,
  now: number,
): DrainRecord {
  // A budget may let the pods go only one after another.
  const patience = pods.reduce((sum, pod) => sum + pod.graceSeconds * SECOND + settings.evictionTimeout, SLACK);
  return {
    ...record,
    phase: 'draining',
    step: record.step + 1,
    due: now + SETTLING,
    causes: [...record.causes, { reason: 'scale-down', policy: 'remove', since: now, expiresAt: now + patience }],
    removal: { floor, pods: pods.map(({ uid }) => uid.slice(0, UID_PREFIX)) },
  };
}

/** What is left of a record when its scale-down is called off, if anything is. */
export function withoutRemoval(record: DrainRecord, now: number): DrainRecord | undefined {
  const rest = dropRemoval(record);
  const { lead, phase } = stanceOf(rest, now);
  return lead && { ...rest, phase, step: record.step + 1, due: now, evictingSince: undefined, blocked: undefined };
}

/** Whether the node is cordoned only to be scaled down, and can still be had back. */
export function isRetractable(record: DrainRecord, now: number): boolean {
  return (
    record.removal !== undefined && record.phase !== 'terminating' && !keepsCordon(withoutRemoval(record, now)?.phase)
  );
}

function dropRemoval(record: DrainRecord): DrainRecord {
  const phase = record.phase === 'terminating' ? 'drained' : record.phase;
  return { ...record, phase, causes: record.causes.filter((cause) => !isScaleDown(cause)), removal: undefined };
}

/** The record without its scale-down, if that can no longer go as it was planned, and why. */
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
    const isBack = isInService(view.group, record.instanceId) && record.launchedAt > removal.calledAt;
    if (isBack) return { record: { ...rest, causes: [] }, release: needed('it is back from a warm pool') };
    if (!hasFailed(view, record, removal, now)) return { record };
  }
  // A threat is not called off by a budget, and its machine is replaced.
  if (stanceOf(rest, now).draining.length > 0) return { record: rest };
  const release = objection(view, record, removal, cluster, now);
  return release ? { record: rest, release } : { record };
}

/** What is left to do for a node that is empty. */
export function decideRemoval(
  view: NodeView,
  record: DrainRecord,
  removal: Removal,
  now: number,
): { removal: Removal; action: Action } {
  const { node, group, pods } = view;
  const mayCall = removal.calledAt === undefined || hasFailed(view, record, removal, now);
  if (!group || !isInService(group, record.instanceId) || !mayCall || pods.some(isPresent)) {
    return { removal, action: hold('waiting-for-instance') };
  }
  if (node.delayedBy && now < (record.evictingSince ?? now) + LONGEST_DELAY) {
    return { removal, action: hold('waiting-for-release', node.delayedBy) };
  }
  return {
    removal: { ...removal, calledAt: now },
    action: { type: 'remove', reason: 'scale-down', group: group.name },
  };
}

/** A second call might lower the size a second time, so the first must be known to have done nothing. */
function hasFailed({ group }: NodeView, { instanceId }: DrainRecord, removal: Removal, now: number): boolean {
  const { calledAt = now, accepted } = removal;
  return now >= calledAt + (accepted ? SLACK : LEASE_DURATION) && isInService(group, instanceId);
}

function objection(
  { node, group, pods }: NodeView,
  { causes, blocked = [], evictingSince, instanceId, pool }: DrainRecord,
  { floor, pods: planned, evictedAt }: Removal,
  { scaling: { enabled, scaleDown }, pools }: ClusterConfig,
  now: number,
): Release | undefined {
  const listed = pools.find(({ name }) => name === pool);
  if ([enabled, scaleDown.enabled, listed?.scaling, listed?.scaleDown?.enabled].includes(false))
    return needed('scaling down has been switched off');
  if (node.protectedBy) return { reason: 'do-not-disrupt', detail: node.protectedBy };
  const present = pods.filter(isPresent);
  const guarded = pods.find(isProtected);
  if (guarded) return { reason: 'do-not-disrupt', detail: `${guarded.protectedBy} on ${podName(guarded)}` };
  const newcomer = present.find(({ uid }) => !planned.includes(uid.slice(0, UID_PREFIX)));
  if (newcomer) return failed(`${podName(newcomer)} has arrived`);
  if (group && isInService(group, instanceId) && group.desired <= Math.max(floor, group.min)) {
    return { reason: 'at-minimum', detail: `${group.name} is at ${group.desired}` };
  }
  const refusal = blocked.find(({ pod }) => present.some((each) => podName(each) === pod));
  if (refusal && now >= (evictedAt ?? evictingSince ?? now) + scaleDown.evictionTimeout) {
    return failed(`${refusal.pod} cannot be evicted: ${refusal.by}`);
  }
  return causes.some((cause) => isScaleDown(cause) && now >= cause.expiresAt) ? failed('it took too long') : undefined;
}

function isScaleDown({ reason }: Cause): boolean {
  return reason === 'scale-down';
}

function needed(detail: string): Release {
  return { reason: 'node-needed', detail };
}

function failed(detail: string): Release {
  return { reason: 'drain-failed', detail };
}
