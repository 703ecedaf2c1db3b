import { type DrainRecord, findRecord } from '../cluster/formats/drain-record.ts';
import type { Instance } from '../cluster/instance.ts';
import type { Node } from '../cluster/node.ts';
import type { ClusterConfig } from '../config/schema.ts';
import type { DrainDecision } from '../planner/actions.ts';
import { hold } from '../planner/blocker.ts';
import type { Entry, Subject } from '../planner/plan.ts';
import { toEntry } from '../planner/plan.ts';
import type { InputError } from '../primitives/errors.ts';
import { findPoolName } from '../providers/kinds.ts';

/** For a node that has the drain label but no record: someone has removed the annotation to call the drain off. */
export const ABANDONED: DrainDecision = {
  type: 'record',
  reason: 'threat-passed',
  change: { before: { labelled: true }, after: { labelled: false } },
  detail: 'the annotation was removed; a cordon or an out-of-service taint stays, since only it said whose they are',
};

export function replaceJunk({ message }: InputError): DrainDecision {
  const change = { before: { readable: false }, after: { readable: true } };
  return { type: 'record', reason: 'record-unreadable', change, detail: `${message}, so it is dropped` };
}

export function toArrivalSubject(cluster: ClusterConfig, instance: Instance, node: Node | undefined): Subject {
  const pool = (node && findRecord(node)?.pool) ?? findPoolName(cluster, instance, node);
  return { cluster: cluster.id, pool, node: node?.name, instanceId: instance.id };
}

export function toDrainSubject(cluster: ClusterConfig, node: Node, record?: DrainRecord): Subject {
  return { cluster: cluster.id, pool: record?.pool, node: node.name, instanceId: node.instanceId };
}

export function toUnreadableEntry(subject: Subject, { message }: Error): Entry {
  return toEntry(subject, hold('record-unreadable', message), 'failed');
}
