import { type DrainRecord, listPendingHooks } from '../cluster/formats/drain-record.ts';
import type { Pause } from '../cluster/formats/pause.ts';
import type { Group } from '../cluster/group.ts';
import type { Instance } from '../cluster/instance.ts';
import type { Node } from '../cluster/node.ts';
import type { Pod } from '../cluster/pod.ts';
import type { Namespace } from '../cluster/scaling-data.ts';
import type { ClusterSnapshot, Volume } from '../cluster/snapshot.ts';

/** The part of a snapshot that one node's step looks at. What is undefined is unknown. */
export interface NodeView {
  node: Node;
  pods: Pod[];
  instance: Instance | undefined;
  group: Group | undefined;
  volumes: Volume[] | undefined;
  nodes: Node[];
  pauses?: Pause[] | undefined;
  zonalShifts?: ClusterSnapshot['zonalShifts'];
  namespaces?: Namespace[] | undefined;
  hasInstanceTargets?: boolean | undefined;
}

export function toNodeView(snapshot: ClusterSnapshot, node: Node, record: DrainRecord): NodeView {
  return {
    node,
    pods: snapshot.pods.filter((pod) => pod.node === node.name),
    instance: snapshot.instances.find(({ id }) => id === record.instanceId),
    group: snapshot.groups.find(({ name }) => name === record.group),
    volumes: snapshot.volumes?.filter((volume) => volume.node === node.name),
    nodes: snapshot.nodes,
    pauses: snapshot.pauses,
    zonalShifts: snapshot.zonalShifts,
    namespaces: snapshot.namespaces,
    hasInstanceTargets: snapshot.hasInstanceTargets,
  };
}

/** Whether Poolkeeper picks the moment at which the machine goes. */
export function isOursToEnd(record: DrainRecord, now: number): boolean {
  const outlivedEvent =
    record.replacement?.method === 'detach' && record.causes.every(({ expiresAt }) => now >= expiresAt);
  const terminates = record.causes.some(({ policy }) => policy === 'replace' || policy === 'remove');
  return listPendingHooks(record).length > 0 || outlivedEvent || terminates;
}

/** The node has been seen empty, and it is AWS that will end it: all that is left is to look out for a late pod. */
export function isOnlyWatched(record: DrainRecord): boolean {
  return record.phase === 'drained' && !isOursToEnd(record, Number.POSITIVE_INFINITY);
}
