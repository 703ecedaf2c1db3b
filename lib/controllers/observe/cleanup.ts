import pMap from 'p-map';
import { findDetachedInstances } from '../../aws/ec2.ts';
import { describeGroups } from '../../aws/groups.ts';
import { isDetaching } from '../../cleanup/detached.ts';
import type { Group } from '../../cluster/group.ts';
import { toDetachedTag } from '../../cluster/instance.ts';
import type { Node } from '../../cluster/node.ts';
import type { ClusterSnapshot, Stored } from '../../cluster/snapshot.ts';
import { getNode } from '../../kube/nodes.ts';
import { listPods } from '../../kube/pods.ts';
import { listDistinct } from '../../primitives/collections.ts';
import type { Cluster } from '../client-cache.ts';

const AT_ONCE = 10;

/** The instances that we detached with their Nodes and pods, and the groups that only the state still names. */
export type CleanupReads = Pick<ClusterSnapshot, 'nodes' | 'pods' | 'instances' | 'groups'> & { nodeNames: string[] };

export async function observeCleanup(
  { config, aws, kube }: Cluster,
  reading: Promise<{ nodes: Node[]; groups: Group[]; stored: Stored }>,
): Promise<CleanupReads> {
  const [known, instances] = await Promise.all([reading, findDetachedInstances(aws, toDetachedTag(config))]);
  const forgotten = known.stored.unfinished
    .map(({ name }) => name)
    .filter((name) => name && !name.includes('/') && !known.groups.some((group) => group.name === name));

  // The listing may be older than the drain that tagged an instance, or incomplete, so its Node is read by name.
  const untended = instances.filter(({ id }) => !isDetaching(known.nodes.find(({ instanceId }) => instanceId === id)));
  const nodeNames = listDistinct(untended.map(({ detached }) => detached?.node || undefined));
  const [groups, nodes, pods] = await Promise.all([
    describeGroups(aws, listDistinct(forgotten)),
    pMap(nodeNames, (name) => getNode(kube, name), { concurrency: AT_ONCE }),
    pMap(nodeNames, (name) => listPods(kube, name), { concurrency: AT_ONCE }),
  ]);
  return { nodeNames, nodes: listDistinct(nodes), pods: pods.flat(), instances, groups };
}

export function addCleanupReads(
  known: ClusterSnapshot,
  { nodeNames, nodes, pods, instances, groups }: CleanupReads,
): ClusterSnapshot {
  // A tag that the search did not find may be newer than all that is known of its Node and group, so it waits for the next pass.
  const others = known.instances
    .filter(({ id }) => !instances.some((each) => each.id === id))
    .map((instance) => (instance.detached ? { ...instance, detached: undefined } : instance));
  return {
    ...known,
    nodes: [...known.nodes.filter(({ name }) => !nodeNames.includes(name)), ...nodes],
    pods: [...known.pods.filter(({ node = '' }) => !nodeNames.includes(node)), ...pods],
    instances: [...others, ...instances],
    groups: [...known.groups, ...groups.filter(({ name }) => !known.groups.some((group) => group.name === name))],
  };
}
