import { toTerminateCommand } from '../cleanup/commands.ts';
import { isDetaching, isInGroup, isTaggedAsDetached } from '../cleanup/detached.ts';
import { removeOwnMarks } from '../cleanup/nodes.ts';
import { listUnattached } from '../cleanup/unattached.ts';
import { findAwake } from '../cluster/awake.ts';
import { DRAIN_KEY, findRecord, listPendingHooks } from '../cluster/formats/drain-record.ts';
import type { Hook } from '../cluster/formats/interruption-event.ts';
import { readPoolState } from '../cluster/formats/pool-state.ts';
import type { Group } from '../cluster/group.ts';
import type { Node } from '../cluster/node.ts';
import type { RetirablePool } from '../cluster/node-pool.ts';
import { isRetirable } from '../cluster/node-pool.ts';
import { isWorking, summarizePods } from '../cluster/pod.ts';
import type { Saved } from '../cluster/pool-resource.ts';
import { REQUEST_LABEL } from '../cluster/pool-resource.ts';
import type { ClusterSnapshot } from '../cluster/snapshot.ts';
import { formatTarget } from '../cluster/workload.ts';
import type { ClusterConfig } from '../config/schema.ts';
import { findRestoreBlocker } from '../decommission/lifecycle.ts';
import { planRestore } from '../decommission/stages.ts';
import { findMissedHooks } from '../drain/recovery.ts';
import { toDrainSubject } from '../drain/subjects.ts';
import { groupBy } from '../primitives/collections.ts';
import { InputError, ignoreUnreadable } from '../primitives/errors.ts';
import { listProtected } from '../provisioning/scale-in-protection.ts';
import { planWake } from '../signals/minimum.ts';
import { planRaise } from '../workloads/hpa-scaling.ts';
import { buildSpec, findOwnRaise, listDifferences, pickSpec } from '../workloads/hpas.ts';
import type { WorkloadWrite } from '../workloads/workload-plan.ts';
import type { CommandAction, DecommissionAction, DrainAction, ResizeAction, WorkloadAction } from './actions.ts';
import type { Blocker } from './blocker.ts';
import { block, hold } from './blocker.ts';
import { buildNodePools } from './node-pools.ts';
import type { Entry } from './plan.ts';
import { type Subject, toEntry } from './plan.ts';

/** One thing to undo, with what it is done to. */
export type Undoing = { subject: Subject } & (
  | { on: 'nothing'; action: Blocker }
  | { on: 'node'; action: CommandAction; node: Node }
  | { on: 'hook'; action: Extract<DrainAction, { type: 'complete-hook' }>; instanceId: string }
  | { on: 'limits'; action: DecommissionAction; pool: RetirablePool; saved: Saved }
  | { on: 'size'; action: ResizeAction; group: Group }
  | { on: 'workload'; action: WorkloadAction; intent: WorkloadWrite }
);

/** What it takes to leave a cluster as if Poolkeeper had never been there, as far as that can be. */
export function decideRelease(snapshot: ClusterSnapshot, cluster: ClusterConfig, now: number): Undoing[] {
  return [
    ...undoPools(snapshot, cluster, now),
    ...undoWorkloads(snapshot, cluster),
    ...undoNodes(snapshot, cluster, now),
    ...reportDetached(snapshot, cluster),
  ];
}

/** Letting go completes our hooks, which would end these machines with their pods still at work. */
export function findUndrained({ nodes, pods, groups }: ClusterSnapshot, cluster: ClusterConfig, now: number): Entry[] {
  const unrecorded = findMissedHooks(groups, nodes, cluster.interruptions, now).filter(
    ({ reason }) => reason === 'terminate-hook',
  );
  return nodes.flatMap((node) => {
    const record = findRecord(node);
    const isHeld =
      (record && listPendingHooks(record).length > 0) ||
      unrecorded.some(({ instanceId }) => instanceId === node.instanceId);
    const working = isHeld ? pods.filter((pod) => pod.node === node.name && isWorking(pod, now)) : [];
    const detail = `a terminate hook holds it for ${summarizePods(working)}. Let its drain end, or drain it yourself, and run this again`;
    return working.length > 0
      ? toEntry(toDrainSubject(cluster, node, record), hold('unfinished', detail), 'failed')
      : [];
  });
}

export function removeMarks(node: Node): Node {
  const {
    labels: { [REQUEST_LABEL]: _, ...labels },
    ...rest
  } = removeOwnMarks(node);
  return { ...rest, labels };
}

function undoPools(snapshot: ClusterSnapshot, cluster: ClusterConfig, now: number): Undoing[] {
  const pools = buildNodePools(snapshot, [], cluster, now);
  const error = snapshot.scalingData?.listing?.error;
  return [
    ...pools.filter(isRetirable).flatMap((pool) => undoFreeze(pool, cluster)),
    ...[...groupBy(pools, ({ group }) => group)].flatMap(([group, [pool]]) =>
      group && pool ? undoResizing(pool.name, group, snapshot, cluster) : [],
    ),
    ...(error
      ? [{ subject: { cluster: cluster.id }, on: 'nothing', action: hold('call-failed', error) } as const]
      : []),
  ];
}

function undoFreeze(pool: RetirablePool, { id, owner }: ClusterConfig): Undoing[] {
  const { resource, saved } = pool.lifecycle;
  const blocker = findRestoreBlocker(pool);
  const subject = { cluster: id, pool: pool.name };
  if (blocker && (resource.saved !== undefined || resource.error))
    return [{ subject, on: 'nothing', action: hold('call-failed', blocker.detail) }];
  return saved?.owner === owner
    ? [{ subject, on: 'limits', action: planRestore(resource, saved, 'released'), pool, saved }]
    : [];
}

function undoResizing(
  pool: string,
  group: Group,
  { scalingData }: ClusterSnapshot,
  { id, owner }: ClusterConfig,
): Undoing[] {
  const subject = { cluster: id, pool };
  const state = readPoolState(scalingData?.pools.find((each) => each.group === group.name)?.state, pool);
  const awake = findAwake(group, state);
  if (awake instanceof InputError) return [{ subject, on: 'nothing', action: hold('state-unreadable', awake.message) }];

  const instanceIds = listProtected(group, ignoreUnreadable(state)?.scaleInProtection);
  const size = { from: group.desired, to: Math.min(awake?.desired ?? 0, group.max) };
  const isOurs = awake?.owner === owner;
  const actions: (ResizeAction | false)[] = [
    isOurs && size.to > size.from && { type: 'grow', reason: 'released', group: group.name, size },
    isOurs && planWake(group, awake.min, true, 'released'),
    ignoreUnreadable(state)?.rebalancingSuspendedAt !== undefined && {
      type: 'resume-rebalancing',
      reason: 'released',
      group: group.name,
    },
    instanceIds.length > 0 && { type: 'unprotect', reason: 'released', group: group.name, instanceIds },
  ];
  return actions.filter((action) => action !== false).map((action) => ({ subject, on: 'size', action, group }));
}

function undoWorkloads({ workloads: observed }: ClusterSnapshot, { id, owner, workloads }: ClusterConfig): Undoing[] {
  const { hpas = [], targets = [] } = observed ?? {};
  const toUndoing = (workload: string, action: WorkloadAction, intent: WorkloadWrite): Undoing => ({
    subject: { cluster: id, workload },
    action,
    on: 'workload',
    intent,
  });
  const raised = hpas.flatMap((hpa) => {
    const write = findOwnRaise(hpa, owner) && planRaise(hpa, { size: 0, reason: 'released', detail: undefined }, owner);
    return write ? toUndoing(hpa.name, write.action, write.intent) : [];
  });
  const steered = workloads.flatMap((workload): Undoing | [] => {
    const { name, target, min = 1, max = min } = workload;
    const known = hpas.find(
      (each) => each.owner === owner && each.name === name && each.namespace === target.namespace,
    );
    if (known && workload.hpa && !workload.hpa.existing) {
      const spec = buildSpec(workload, min, max);
      const detail = listDifferences(known, spec).join(', ');
      const action: WorkloadAction = {
        type: 'update-hpa',
        reason: 'released',
        target: `${known.namespace}/${name}`,
        detail,
        change: { before: pickSpec(known), after: spec },
      };
      return detail ? toUndoing(name, action, { manage: known, spec, known }) : [];
    }
    const { scale, state: text } = targets.find((each) => each.name === name) ?? {};
    const size = { from: scale?.desired ?? 0, to: ignoreUnreadable(readPoolState(text, name))?.signals?.before ?? 0 };
    if (scale && size.to > size.from)
      return toUndoing(
        name,
        { type: 'scale', reason: 'released', target: formatTarget(target), size },
        { scale: target, replicas: size.to },
      );
    const left = hold('left-as-it-is', 'it has no replicas, and nothing will raise them');
    return scale?.desired === 0 ? { subject: { cluster: id, workload: name }, on: 'nothing', action: left } : [];
  });
  return [...raised, ...steered];
}

function undoNodes({ nodes, groups }: ClusterSnapshot, { id, interruptions }: ClusterConfig, now: number): Undoing[] {
  const toCompletion = (subject: Subject, instanceId: string, hook: Hook): Undoing => ({
    subject,
    action: {
      type: 'complete-hook',
      reason: 'released',
      hook,
    },
    on: 'hook',
    instanceId,
  });
  const marked = nodes.flatMap((node): Undoing[] => {
    const marks = listMarks(node);
    if (marks.length === 0) return [];
    const record = findRecord(node);
    const subject = { cluster: id, pool: record?.pool, node: node.name, instanceId: node.instanceId };
    const change = { before: { marks }, after: { marks: [] } };
    return [
      ...(record ? listPendingHooks(record).map((hook) => toCompletion(subject, record.instanceId, hook)) : []),
      { subject, action: { type: 'unmark', reason: 'released', detail: marks.join(', '), change }, on: 'node', node },
    ];
  });
  const unrecorded = findMissedHooks(groups, nodes, interruptions, now).flatMap(({ instanceId, hook }) =>
    hook ? toCompletion({ cluster: id, instanceId }, instanceId, hook) : [],
  );
  return [...marked, ...unrecorded];
}

/** Nothing looks after an instance outside a group once Poolkeeper has let go, and only its owner can say what is to become of it. */
function reportDetached(snapshot: ClusterSnapshot, cluster: ClusterConfig): Undoing[] {
  const unattached = listUnattached(snapshot, cluster);
  return snapshot.instances.flatMap((instance): Undoing | [] => {
    const node = snapshot.nodes.find(({ instanceId }) => instanceId === instance.id);
    const isLeft =
      unattached.includes(instance) ||
      ((isTaggedAsDetached(instance, cluster) || (isDetaching(node) && instance.state === 'running')) &&
        !isInGroup(instance, snapshot.groups));
    const action = block('instance-left-behind', `to end it: ${toTerminateCommand(cluster, instance.id, node)}`);
    return isLeft ? { subject: { cluster: cluster.id, instanceId: instance.id }, on: 'nothing', action } : [];
  });
}

function listMarks(node: Node): string[] {
  const bare = removeMarks(node);
  return [
    ...(node.drain !== undefined && !(DRAIN_KEY in node.labels) ? [DRAIN_KEY] : []),
    ...Object.keys(node.labels).filter((key) => !(key in bare.labels)),
    ...node.taints.filter((taint) => !bare.taints.includes(taint)).map(({ key }) => key),
    ...(node.unschedulable && !bare.unschedulable ? ['the cordon'] : []),
  ];
}
