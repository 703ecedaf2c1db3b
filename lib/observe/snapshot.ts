import pMap from 'p-map';
import { describeInstances } from '../aws/ec2.ts';
import { describeGroups } from '../aws/groups.ts';
import { listNodes } from '../kube/nodes.ts';
import { listPods } from '../kube/pods.ts';
import { distinct } from '../model/collections.ts';
import { recordOf } from '../model/drain.ts';
import type { Group } from '../model/group.ts';
import type { Instance } from '../model/instance.ts';
import type { Node } from '../model/node.ts';
import type { Pod } from '../model/pod.ts';
import type { Snapshot } from '../model/snapshot.ts';
import type { Cluster } from './fleet.ts';
import { observeGroups } from './groups.ts';
import { probeRetirement } from './retirement.ts';
import { observeScaling } from './scaling.ts';
import { observeVolumes } from './volumes.ts';

/** The whole cluster. Unlike a step's observation, it is complete or it fails. */
export async function snapshotCluster(cluster: Cluster, now: number): Promise<Snapshot> {
  const { reach } = await probeRetirement(cluster);
  const scaled = cluster.config.scaling.enabled || reach ? await observeScaling(cluster, now, reach) : undefined;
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
  return { ...(await complete(cluster, { nodes, pods, instances, groups }, now)), inventory: scaled?.inventory };
}

/** Every Node, but only the pods, groups and volumes that bear on the given instances. */
export async function snapshotAround(
  cluster: Cluster,
  instances: Instance[],
  groups: Group[],
  now: number,
): Promise<Snapshot> {
  const nodes = await listNodes(cluster.kube);
  const own = nodes.filter(({ instanceId }) => instances.some(({ id }) => id === instanceId));
  const pods = await pMap(own, ({ name }) => listPods(cluster.kube, name), { concurrency: 10 });
  return complete(cluster, { nodes, pods: pods.flat(), instances, groups }, now);
}

async function complete(
  { config, aws, kube }: Cluster,
  known: { nodes: Node[]; pods: Pod[]; instances: Instance[]; groups: Group[] },
  takenAt: number,
): Promise<Snapshot> {
  const named = distinct([
    ...known.instances.map(({ group }) => group),
    ...known.nodes.map((node) => recordOf(node)?.group),
  ]);
  const missing = named.filter((name) => !known.groups.some((group) => group.name === name));
  const [more, volumes] = await Promise.all([describeGroups(aws, missing), observeVolumes(kube, known.pods)]);
  return {
    version: 1,
    cluster: config.id,
    selectedBy: config.selectedBy,
    takenAt,
    ...known,
    groups: [...known.groups, ...more],
    volumes,
  };
}
