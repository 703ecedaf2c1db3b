import { removeOwnMarks } from '../../cleanup/nodes.ts';
import { DRAIN_KEY, findRecord, listPendingHooks } from '../../cluster/formats/drain-record.ts';
import type { Hook } from '../../cluster/formats/interruption-event.ts';
import type { Node } from '../../cluster/node.ts';
import { isWorking, summarizePods } from '../../cluster/pod.ts';
import { REQUEST_LABEL } from '../../cluster/pool-resource.ts';
import type { ClusterSnapshot } from '../../cluster/snapshot.ts';
import type { ClusterConfig } from '../../config/schema.ts';
import { findMissedHooks } from '../../drain/recovery.ts';
import { toDrainSubject } from '../../drain/subjects.ts';
import { hold } from '../blocker.ts';
import type { Entry } from '../plan.ts';
import { type Subject, toEntry } from '../plan.ts';
import type { Undoing } from './undoing.ts';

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

export function undoNodes(
  { nodes, groups }: ClusterSnapshot,
  { id, interruptions }: ClusterConfig,
  now: number,
): Undoing[] {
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

export function removeMarks(node: Node): Node {
  const {
    labels: { [REQUEST_LABEL]: _, ...labels },
    ...rest
  } = removeOwnMarks(node);
  return { ...rest, labels };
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
