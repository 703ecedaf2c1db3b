import { describeInstances } from '../../aws/ec2.ts';
import type { ClusterSnapshot } from '../../cluster/snapshot.ts';
import { hasWorkloads, sizesPools } from '../../config/settings.ts';
import { listNodes } from '../../kube/nodes.ts';
import { listPods } from '../../kube/pods.ts';
import { distinct } from '../../primitives/collections.ts';
import { observeGroups } from '../../providers/groups.ts';
import type { Reach } from '../../providers/listing.ts';
import type { Cluster } from '../client-cache.ts';
import { observeCleanup } from './cleanup.ts';
import { probeRetirement } from './retirement.ts';
import { observeScaling } from './scaling.ts';
import { completed } from './snapshot.ts';
import { observeWorkloads } from './workloads.ts';

/** The whole cluster. Unlike a step's observation, it is complete or it fails. */
export async function snapshotCluster(cluster: Cluster, now: number, wanted?: Reach): Promise<ClusterSnapshot> {
  const reach = wanted ?? (await probeRetirement(cluster)).reach;
  const scaled = sizesPools(cluster.config) || reach ? await observeScaling(cluster, now, reach) : undefined;
  const [nodes, pods, groups] = await Promise.all([
    scaled?.nodes ?? listNodes(cluster.kube),
    scaled?.pods ?? listPods(cluster.kube),
    scaled?.groups ?? observeGroups(cluster),
  ]);
  const members = groups.flatMap((group) => group.members.map(({ id }) => id));
  const instances = await describeInstances(
    cluster.aws,
    distinct([
      ...nodes.map(({ instanceId }) => instanceId),
      ...members,
      ...(scaled?.instances.map(({ id }) => id) ?? []),
    ]),
  );
  const workloads = hasWorkloads(cluster.config) ? await observeWorkloads(cluster, now) : undefined;
  const snapshot = await completed(cluster, { nodes, pods, instances, groups }, now);
  return observeCleanup(cluster, { ...snapshot, scalingData: scaled?.scalingData, workloads });
}
