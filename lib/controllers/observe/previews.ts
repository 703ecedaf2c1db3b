import pMap from 'p-map';
import { describeGroups } from '../../aws/groups.ts';
import { findRecord } from '../../cluster/formats/drain-record.ts';
import type { Group } from '../../cluster/group.ts';
import type { Instance } from '../../cluster/instance.ts';
import type { ClusterSnapshot } from '../../cluster/snapshot.ts';
import { listNodes } from '../../kube/nodes.ts';
import { listPods } from '../../kube/pods.ts';
import { listDistinct } from '../../primitives/collections.ts';
import { addNodeGroupTags } from '../../providers/groups/find.ts';
import type { Cluster } from '../client-cache.ts';
import { observeInstanceTargets, observeProtectedNamespaces } from './drains.ts';
import { observePauses } from './pauses.ts';
import { observeVolumes } from './volumes.ts';

/** Every Node, but only the pods, groups and volumes that bear on the given instances. */
export async function observeAround(
  cluster: Cluster,
  instances: Instance[],
  groups: Group[],
  now: number,
): Promise<ClusterSnapshot> {
  const nodes = await listNodes(cluster.kube);
  const own = nodes.filter(({ instanceId }) => instances.some(({ id }) => id === instanceId));
  const pods = await pMap(own, ({ name }) => listPods(cluster.kube, name), { concurrency: 10 });
  return completeSnapshot(cluster, { nodes, pods: pods.flat(), instances, groups }, now);
}

/** Adds the groups and volumes that the rest refers to. */
export async function completeSnapshot(
  cluster: Cluster,
  known: Pick<ClusterSnapshot, 'nodes' | 'pods' | 'instances' | 'groups' | 'pauses'>,
  takenAt: number,
): Promise<ClusterSnapshot> {
  const { config, aws, kube } = cluster;
  const named = listDistinct([
    ...known.instances.map(({ group }) => group),
    ...known.nodes.map((node) => findRecord(node)?.group),
  ]);
  const missing = named.filter((name) => !known.groups.some((group) => group.name === name));
  const [more, volumes, pauses, namespaces, hasInstanceTargets] = await Promise.all([
    describeGroups(aws, missing).then((groups) => addNodeGroupTags(cluster, groups)),
    observeVolumes(kube, known.pods),
    known.pauses ?? observePauses(cluster),
    observeProtectedNamespaces(kube),
    observeInstanceTargets(kube),
  ]);
  return {
    version: 1,
    cluster: config.id,
    selectedBy: config.selectedBy,
    takenAt,
    ...known,
    groups: [...known.groups, ...more],
    volumes,
    pauses,
    namespaces,
    hasInstanceTargets,
  };
}
