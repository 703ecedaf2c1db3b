import { type Aws, limitTime } from '../../aws/account.ts';
import { describeInstances } from '../../aws/ec2.ts';
import { describeGroups } from '../../aws/groups.ts';
import type { DrainRecord } from '../../cluster/formats/drain-record.ts';
import type { Instance } from '../../cluster/instance.ts';
import type { Node } from '../../cluster/node.ts';
import { isPresent, type Pod } from '../../cluster/pod.ts';
import type { Namespace } from '../../cluster/scaling-data.ts';
import type { ClusterSnapshot } from '../../cluster/snapshot.ts';
import { findTier } from '../../drain/evictions.ts';
import { type CostlyReads, type Drain, findCostlyReads, mayDetach } from '../../drain/reads.ts';
import { isOnlyWatched } from '../../drain/view.ts';
import type { Kube } from '../../kube/client.ts';
import { ignoreStatus } from '../../kube/errors.ts';
import { listNodes } from '../../kube/nodes.ts';
import { listCachedPods, listPods } from '../../kube/pods.ts';
import { hasInstanceTargets } from '../../kube/services.ts';
import { listNamespaces } from '../../kube/workloads.ts';
import { listDistinct } from '../../primitives/collections.ts';
import { SECOND } from '../../primitives/time.ts';
import type { Cluster } from '../client-cache.ts';
import { observeHolds } from './pauses.ts';
import { observeVolumes } from './volumes.ts';

/** Evictions do not depend on AWS, so an AWS that is slow may cost them this much and no more. */
const AWS_PATIENCE = 4 * SECOND;

interface Need {
  drain: Drain;
  reads: CostlyReads;
}

export interface Observation {
  snapshot: ClusterSnapshot;
  /** False if a step needed every Node and they could not be listed. Such a step cannot be decided. */
  hasAllNodes: boolean;
  /** What could not be read. It is missing from the snapshot, which a decision takes as unknown. */
  errors: unknown[];
}

/**
 * A server that cannot answer a consistent listing from its cache scans every pod for it. The first evictions for an
 * interruption can do without: each names its pod's UID, and it takes a consistent listing to call a node drained.
 */
export async function observeDrain({ kube }: Cluster, node: Node, record: DrainRecord): Promise<Drain> {
  if (isOnlyWatched(record)) return { node, record, pods: await listCachedPods(kube, node.name) };
  const isFirst = record.phase === 'draining' && record.evictingSince === undefined && !record.removal;
  const cached = isFirst ? await listCachedPods(kube, node.name) : [];
  // Critical pods go last, so they are not evicted on the word of a cache that may lack an ordinary one.
  const willDo = cached.some((pod) => isPresent(pod) && findTier(pod) === 0);
  return { node, record, pods: willDo ? cached : await listPods(kube, node.name) };
}

/** Reads what the next steps of these drains need, once for all of them. */
export async function observeDrains(cluster: Cluster, drains: Drain[], now: number): Promise<Observation> {
  const { config, aws, kube } = cluster;
  const errors: unknown[] = [];
  const tolerateFailure = <Value>(pending: Promise<Value>): Promise<Value | undefined> =>
    pending.catch((error: unknown) => {
      errors.push(error);
      return undefined;
    });
  const needs = drains.map((drain) => ({ drain, reads: findCostlyReads(drain, config, now) }));
  const isNeeded = (need: keyof CostlyReads): boolean => needs.some(({ reads }) => reads[need]);

  const pods = drains.flatMap((drain) => drain.pods);
  const [{ instances, groups }, allNodes, volumes, holds, namespaces, hasInstanceTargets] = await Promise.all([
    observeAws(limitTime(aws, AWS_PATIENCE), needs, now, tolerateFailure),
    isNeeded('allNodes') ? tolerateFailure(listNodes(kube)) : undefined,
    isNeeded('volumes') ? tolerateFailure(observeVolumes(kube, pods)) : undefined,
    tolerateFailure(observeHolds(cluster)),
    isNeeded('namespaces')
      ? tolerateFailure(observeProtectedNamespaces(kube)).then((found) => found ?? assumeProtected(pods))
      : undefined,
    isNeeded('services') && tolerateFailure(observeInstanceTargets(kube)).then((found) => found ?? true),
  ]);
  const nodes = allNodes ?? drains.map(({ node }) => node);
  return {
    snapshot: {
      version: 1,
      cluster: config.id,
      takenAt: now,
      nodes,
      pods,
      instances,
      groups,
      volumes,
      pauses: holds?.pauses,
      zonalShifts: holds && { shifts: holds.shifts },
      namespaces,
      hasInstanceTargets,
    },
    hasAllNodes: allNodes !== undefined,
    errors,
  };
}

/** The instances that are needed only for a detach are read once their groups have shown which those are. */
async function observeAws(
  aws: Aws,
  needs: Need[],
  now: number,
  tolerateFailure: <Value>(pending: Promise<Value>) => Promise<Value | undefined>,
): Promise<Pick<ClusterSnapshot, 'instances' | 'groups'>> {
  const listRecords = (matches: (need: Need) => boolean): DrainRecord[] =>
    needs.filter(matches).map(({ drain }) => drain.record);
  const observeInstances = async (records: DrainRecord[]): Promise<Instance[]> =>
    (await tolerateFailure(describeInstances(aws, listDistinct(records.map(({ instanceId }) => instanceId))))) ?? [];

  const needed = observeInstances(listRecords(({ reads }) => reads.instance));
  const names = listDistinct(listRecords(({ reads }) => reads.group).map(({ group }) => group));
  const groups = (await tolerateFailure(describeGroups(aws, names))) ?? [];
  const detaching = await observeInstances(
    listRecords(({ drain, reads }) => !reads.instance && mayDetach(drain, groups, now)),
  );
  return { instances: [...(await needed), ...detaching], groups };
}

function assumeProtected(pods: Pod[]): Namespace[] {
  const names = listDistinct(pods.map(({ namespace }) => namespace));
  return names.map((name) => ({ name, labels: {}, protectedBy: 'a mark that could not be read' }));
}

// Under rights that do not reach these two, a drain does without them, and `doctor` names the right.

export async function observeProtectedNamespaces(kube: Kube): Promise<Namespace[]> {
  return (await ignoreStatus([403], listNamespaces(kube)))?.filter(({ protectedBy }) => protectedBy) ?? [];
}

export async function observeInstanceTargets(kube: Kube): Promise<boolean> {
  return (await ignoreStatus([403], hasInstanceTargets(kube))) ?? false;
}
