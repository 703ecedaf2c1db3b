import { type DrainRecord, keepsCordon, listPendingHooks } from '../cluster/formats/drain-record.ts';
import type { Pause } from '../cluster/formats/pause.ts';
import type { Group } from '../cluster/group.ts';
import type { Instance } from '../cluster/instance.ts';
import type { Node } from '../cluster/node.ts';
import { isLongSilent } from '../cluster/node.ts';
import { awaitsEviction, isPresent, type Pod } from '../cluster/pod.ts';
import type { Namespace } from '../cluster/scaling-data.ts';
import type { ClusterSnapshot, Volume } from '../cluster/snapshot.ts';
import type { Interruptions } from '../config/schema.ts';
import { wantsReplacement } from './causes.ts';
import { heedsDoNotDisrupt } from './hooks.ts';
import { findDrainStatus } from './status.ts';

/** The part of a snapshot that one node's step looks at. What is undefined is unknown. */
export interface NodeView {
  node: Node;
  pods: Pod[];
  instance: Instance | undefined;
  group: Group | undefined;
  volumes: Volume[] | undefined;
  nodes: Node[];
  pauses?: Pause[] | undefined;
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
    namespaces: snapshot.namespaces,
    hasInstanceTargets: snapshot.hasInstanceTargets,
  };
}

/** The costly reads, which grow with the cluster and which most steps can do without. */
export interface CostlyReads {
  allNodes: boolean;
  group: boolean;
  volumes: boolean;
  namespaces: boolean;
  services: boolean;
}

export function findCostlyReads(
  { node, record, pods }: { node: Node; record: DrainRecord; pods: Pod[] },
  { loadBalancerDelay }: Interruptions,
  now: number,
): CostlyReads {
  const replaces = record.causes.some(({ policy }) => policy === 'replace');
  const hooked = record.causes.some(({ reason }) => reason === 'terminate-hook');
  const { replacement } = record;
  const replacementOpen = replacement
    ? replacement.method === 'detach' && !replacement.requested
    : record.causes.some(wantsReplacement);
  const { wantsSlot, draining } = findDrainStatus(record, now);
  const isEnding = isOursToEnd(record, now) && !pods.some(awaitsEviction);
  // Before a machine is let go, no other Node may turn out to be the same one.
  const mayEndNow =
    (isEnding && record.phase !== 'draining') || (listPendingHooks(record).length > 0 && isLongSilent(node, now));
  return {
    allNodes: wantsSlot || (replaces && record.evictingSince === undefined) || (mayEndNow && keepsCordon(record.phase)),
    group: replaces || hooked || replacementOpen || record.removal !== undefined,
    volumes: isEnding,
    namespaces: heedsDoNotDisrupt(draining) && pods.some(isPresent),
    services: isEnding && now < (record.evictingSince ?? now) + loadBalancerDelay,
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
