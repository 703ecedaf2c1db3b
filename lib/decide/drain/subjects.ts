import type { ClusterConfig } from '../../config/schema.ts';
import { type DrainRecord, recordOf } from '../../model/drain.ts';
import type { InputError } from '../../model/errors.ts';
import type { Instance } from '../../model/instance.ts';
import type { Node } from '../../model/node.ts';
import type { Action, Entry, Subject } from '../../model/plan.ts';
import { entryFor, hold } from '../../model/plan.ts';
import { poolOf } from './policy.ts';

/** For a node that has the drain label but no record: someone has removed the annotation to call the drain off. */
export const ABANDONED: Action = {
  type: 'record',
  reason: 'threat-passed',
  change: { before: { labelled: true }, after: { labelled: false } },
  detail: 'the annotation was removed; a cordon or an out-of-service taint stays, since only it said whose they are',
};

export function replaceJunk({ message }: InputError): Action {
  const change = { before: { readable: false }, after: { readable: true } };
  return { type: 'record', reason: 'record-unreadable', change, detail: `${message}, so it is dropped` };
}

export function arrivalSubject(cluster: ClusterConfig, instance: Instance, node: Node | undefined): Subject {
  const pool = (node && recordOf(node)?.pool) ?? poolOf(cluster, instance, node);
  return { cluster: cluster.id, pool, node: node?.name, instanceId: instance.id };
}

export function drainSubject(cluster: ClusterConfig, node: Node, record?: DrainRecord): Subject {
  return { cluster: cluster.id, pool: record?.pool, node: node.name, instanceId: node.instanceId };
}

export function unreadable(subject: Subject, { message }: Error): Entry {
  return entryFor(subject, hold('record-unreadable', message), 'failed');
}
