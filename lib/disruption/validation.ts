import { type DrainRecord, type Removal, removalReasonOf } from '../cluster/formats/drain-record.ts';
import { pauseOn } from '../cluster/formats/pause.ts';
import { type Group, isInService } from '../cluster/group.ts';
import { isPresent, isProtected, mayReturn, type Pod, podName } from '../cluster/pod.ts';
import { isRequested } from '../cluster/pool-resource.ts';
import type { ClusterConfig } from '../config/schema.ts';
import { allowsRetirement, isSteered, windowsOf } from '../config/settings.ts';
import type { Release } from '../drain/marks.ts';
import type { NodeView } from '../drain/view.ts';
import { isoTime } from '../primitives/time.ts';
import { closedUntil } from '../primitives/window.ts';
import { ceilingOf } from '../signals/ceiling.ts';
import { findForceAfter, findPodBlocker, findSetAside } from './blockers.ts';

/** Enough to tell the pods of one node apart. */
export function shortUid({ uid }: Pod): string {
  return uid.slice(0, 8);
}

export function isAtFloor({ desired, min }: Group, { floor }: Removal): boolean {
  return desired <= Math.max(floor, min);
}

/** Why a removal that has begun is called off, as far as one step can see. */
export function objectionTo(
  { node, group, pods, pauses }: NodeView,
  record: DrainRecord,
  removal: Removal,
  cluster: ClusterConfig,
  now: number,
): Release | undefined {
  const isScaleDown = removalReasonOf(record) === 'scale-down';
  const pause = pauseOn(pauses, record);
  if (pause) return { reason: pause.reason, detail: pause.detail };
  const switchedOff = switchedOffFor(record, cluster);
  if (switchedOff) return { reason: 'node-needed', detail: `${switchedOff} has been switched off` };
  if (removal.isRequested && !isRequested(node.labels))
    return { reason: 'node-needed', detail: 'the request was withdrawn' };
  if (node.protectedBy) return { reason: 'do-not-disrupt', detail: node.protectedBy };
  const guarded = pods.find(isProtected);
  if (guarded) return { reason: 'do-not-disrupt', detail: `${guarded.protectedBy} on ${podName(guarded)}` };
  const setAside = removalReasonOf(record) === 'decommission' ? undefined : findSetAside(node, record);
  if (setAside) return { reason: setAside.reason, detail: setAside.detail };

  const present = pods.filter(isPresent);
  const forces = findForceAfter(removalReasonOf(record), cluster) !== undefined;
  // Giving the node back for a pod that the next pass sees nothing wrong with would only have that evicted again.
  const staysCordonedFor = (pod: Pod): boolean => !isScaleDown && mayReturn(pod) && (forces || !findPodBlocker(pod));
  const newcomer = present.find((pod) => !removal.pods.includes(shortUid(pod)) && !staysCordonedFor(pod));
  if (newcomer) {
    return { reason: isScaleDown ? 'drain-failed' : 'changed-meanwhile', detail: `${podName(newcomer)} has arrived` };
  }
  for (const pod of forces ? [] : present) {
    const blocker = findPodBlocker(pod);
    if (blocker) return { reason: blocker.reason, detail: `${podName(pod)}: ${blocker.detail}` };
  }
  // Instances that are protected from scale-in stay on in a group of size zero, and nothing replaces those.
  const mayPassFloor = removal.isRequested || removal.keepsSize || (group?.desired === 0 && !isScaleDown);
  if (group && isInService(group, record.instanceId) && isAtFloor(group, removal) && !mayPassFloor) {
    return { reason: 'at-minimum', detail: `${group.name} is at ${group.desired}` };
  }
  if (isScaleDown) return impatienceWith(record, removal, present, cluster, now);
  if (removalReasonOf(record) === 'ceiling') {
    const listed = cluster.pools.find(({ name }) => name === record.pool);
    return (listed?.pin ?? ceilingOf(listed ?? {}, now)) === undefined ? { reason: 'window-closed' } : undefined;
  }
  // Ending a node that is already empty disrupts nothing.
  const opensAt = present.length > 0 ? closedUntil(windowsOf(cluster, record.pool), now) : undefined;
  return opensAt === undefined ? undefined : { reason: 'waiting-for-window', detail: `until ${isoTime(opensAt)}` };
}

function switchedOffFor(record: DrainRecord, cluster: ClusterConfig): string | undefined {
  const { enabled, scaleDown } = cluster.scaling;
  const listed = cluster.pools.find(({ name }) => name === record.pool);
  const reason = removalReasonOf(record);
  if (reason === 'scale-down') {
    const isSized = (enabled && listed?.scaling !== false) || isSteered(listed ?? {});
    const isOff = [isSized, scaleDown.enabled, listed?.scaleDown?.enabled].includes(false);
    return isOff ? 'scaling down' : undefined;
  }
  if (reason === 'ceiling') return undefined;
  if (!allowsRetirement(cluster)) return 'retirement';
  return reason === 'roll' && !listed?.roll?.enabled ? 'rolling' : undefined;
}

/** Only a scale-down gives up. The others go on trying, and show as blocked. */
function impatienceWith(
  { causes, blocked = [], evictingSince }: DrainRecord,
  { evictedAt }: Removal,
  present: Pod[],
  { scaling: { scaleDown } }: ClusterConfig,
  now: number,
): Release | undefined {
  const refusal = blocked.find(({ pod }) => present.some((each) => podName(each) === pod));
  if (refusal && now >= (evictedAt ?? evictingSince ?? now) + scaleDown.evictionTimeout) {
    return { reason: 'drain-failed', detail: `${refusal.pod} cannot be evicted: ${refusal.by}` };
  }
  const isLate = causes.some(({ reason, expiresAt }) => reason === 'scale-down' && now >= expiresAt);
  return isLate ? { reason: 'drain-failed', detail: 'it took too long' } : undefined;
}
