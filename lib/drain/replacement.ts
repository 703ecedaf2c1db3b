import { needsRepair } from '../cluster/conditions.ts';
import {
  type Cause,
  type DrainRecord,
  findRecord,
  isDetachingRemoval,
  type Replacement,
} from '../cluster/formats/drain-record.ts';
import { findMember, type Group, isInService, sumWeights } from '../cluster/group.ts';
import { isTerminable } from '../cluster/instance.ts';
import type { Node } from '../cluster/node.ts';
import { isBreakdown } from '../cluster/outage.ts';
import { isWorkload } from '../cluster/pod.ts';
import { isStartupTaint } from '../cluster/taints.ts';
import type { ClusterConfig } from '../config/schema.ts';
import type { DrainDecision } from '../planner/actions.ts';
import type { Blocker } from '../planner/blocker.ts';
import { block, hold } from '../planner/blocker.ts';
import type { DrainReason } from '../planner/reasons.ts';
import { MINUTE, SECOND } from '../primitives/time.ts';
import { findNodeRules } from '../providers/kinds.ts';
import { wantsReplacement } from './causes.ts';
import { findLastWholeGrace } from './deadlines.ts';
import type { NodeView } from './view.ts';

/** What is left for orderly evictions when a deadline ends the wait for new capacity. */
const EVICTION_WINDOW = 30 * SECOND;

/** A replacement that takes longer than this is not going to come by itself. */
const REPLACEMENT_PATIENCE = 15 * MINUTE;

/** Catches the record up with a detach that went through unrecorded, or that Auto Scaling has overtaken. */
export function applyGroup(record: DrainRecord, group: Group | undefined): DrainRecord {
  if (!group || record.replacement?.method !== 'detach' || record.replacement.requested) return record;
  const lifecycle = findMember(group, record.instanceId)?.lifecycle ?? 'Detached';
  if (lifecycle.startsWith('Detach')) return { ...record, replacement: { method: 'detach', requested: true } };
  return lifecycle.startsWith('Terminat') ? { ...record, replacement: { method: 'aws' } } : record;
}

/** Chooses once how the node is replaced, and asks for that until the request has gone through. */
export function decideReplacement(
  view: NodeView,
  record: DrainRecord,
  draining: Cause[],
): { replacement: Replacement | undefined; actions: DrainDecision[] } {
  const cause = draining.find((each) =>
    record.removal ? isDetachingRemoval(record) && each.policy === 'remove' : wantsReplacement(each),
  );
  const replacement = record.replacement ?? (cause && chooseReplacement(view, record, cause.reason));
  if (!cause || !replacement || replacement.requested) return { replacement, actions: [] };

  const { reason } = cause;
  const actions: DrainDecision[] = [];
  if (replacement.method === 'claim') actions.push({ type: 'delete-claim', reason });
  if (replacement.method === 'detach' && view.group && isInService(view.group, record.instanceId)) {
    actions.push({ type: 'detach', reason, group: view.group.name });
  }
  if (!record.replacement && replacement.method === 'aws') actions.push(hold('replaced-by-aws'));
  if (!record.replacement && replacement.method === 'none') {
    actions.push(
      hold('cannot-replace', view.group?.launchSuspended ? "the group's Launch process is suspended" : undefined),
    );
  }
  return { replacement, actions };
}

function chooseReplacement(
  { node, group, instance }: NodeView,
  record: DrainRecord,
  reason: DrainReason,
): Replacement | undefined {
  const rules = findNodeRules(node, record.group, group);
  return rules ? rules.chooseReplacement({ id: record.instanceId, reason, instance, group }) : { method: 'none' };
}

/** Why evictions have to wait for new capacity, if they do. Only the `replace` policy and a removal that detaches ever wait. */
export function findCapacityWait(
  view: NodeView,
  record: DrainRecord,
  draining: Cause[],
  { deadline, cluster }: { deadline: number | undefined; cluster: ClusterConfig },
  now: number,
): Blocker | undefined {
  const method = record.replacement?.method;
  if (record.evictingSince !== undefined || method === 'claim' || method === 'none') return undefined;
  const mayWait = ({ policy, startAt = 0 }: Cause): boolean =>
    policy === 'replace' || (isDetachingRemoval(record) && (policy === 'remove' || now < startAt));
  if (!draining.every(mayWait)) return undefined;
  if (deadline !== undefined) {
    const lastCalls = view.pods.filter(isWorkload).map((pod) => findLastWholeGrace(pod, deadline));
    if (now >= Math.min(deadline, ...lastCalls) - EVICTION_WINDOW) return undefined;
  }
  const wait = deadline === undefined && now >= (record.cordonedAt ?? now) + REPLACEMENT_PATIENCE ? block : hold;
  if (!view.group || !method) return wait('waiting-for-replacement');
  const ready = countReadyCapacity(view, view.group, record, cluster);
  if (ready >= view.group.desired) return undefined;
  return wait('waiting-for-replacement', `${ready} of ${view.group.desired} Ready in ${view.group.name}`);
}

/** Whether a detached node has long been waiting for its replacement, with its pods untouched. */
export function isReplacementOverdue(record: DrainRecord | undefined, now: number): boolean {
  const { evictingSince, cordonedAt = now } = record ?? {};
  return isDetachingRemoval(record) && evictingSince === undefined && now >= cordonedAt + REPLACEMENT_PATIENCE;
}

function countReadyCapacity(
  { node, nodes }: NodeView,
  group: Group,
  record: DrainRecord,
  cluster: ClusterConfig,
): number {
  const { causes, cordonedAt = 0 } = record;
  // A broken node waits for the new one to be healthy, and not for the others that wait for their turn after it.
  const counts = (other: Node): boolean => {
    if (!causes.some(isBreakdown)) return other.kubelet === 'ready';
    const isOld = other.createdAt < cordonedAt - SECOND;
    const isStarted =
      other.kubelet === 'ready' && !other.taints.some((taint) => isStartupTaint(taint, cluster.scaling));
    return isOld || (isStarted && !needsRepair(other, cluster));
  };
  const staying = nodes.filter((other) => other.name !== node.name && !findRecord(other)?.replacement);
  const ready = new Set(staying.filter(counts).map(({ instanceId }) => instanceId));
  return sumWeights(group.members.filter(({ id, lifecycle }) => lifecycle === 'InService' && ready.has(id)));
}

/** Whether it falls to Poolkeeper to terminate the instance once it is drained. */
export function mustTerminate(
  { instance, group }: NodeView,
  record: DrainRecord,
  draining: Cause[],
  isOver: boolean,
): boolean {
  if (!instance || !isTerminable(instance)) return false;
  if (record.phase === 'terminating') return true;
  const replaces = draining.some(({ policy }) => policy === 'replace');
  // No group will ever clean up a detached instance.
  if (record.replacement?.method === 'detach') {
    return record.replacement.requested === true && (replaces || isOver || instance.state === 'stopped');
  }
  // After a hook, Auto Scaling decides between termination and a warm pool.
  const hooked = record.causes.some(({ reason }) => reason === 'terminate-hook');
  return replaces && !hooked && record.replacement?.method === 'aws' && isInService(group, instance.id);
}
