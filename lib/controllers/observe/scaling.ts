import { describeInstances, findKarpenterInstances } from '../../aws/ec2.ts';
import { updateOfCluster } from '../../aws/eks.ts';
import type { Instance } from '../../cluster/instance.ts';
import type { ScalingData } from '../../cluster/scaling-data.ts';
import type { ClusterSnapshot } from '../../cluster/snapshot.ts';
import { listAutoscalers } from '../../kube/autoscalers.ts';
import { listAttachLimits, listPersistentVolumeClaims } from '../../kube/claims.ts';
import { listNodes } from '../../kube/nodes.ts';
import { listPods } from '../../kube/pods.ts';
import { readState } from '../../kube/state.ts';
import { listDaemons, listNamespaces, listPodDisruptionBudgets } from '../../kube/workloads.ts';
import { distinct } from '../../primitives/collections.ts';
import { messageOf } from '../../primitives/errors.ts';
import { observeGroups, withHooks } from '../../providers/groups.ts';
import { observeEstates, type Reach } from '../../providers/listing.ts';
import { observeRoleUsers } from '../../providers/managed-node-group/roles.ts';
import type { Cluster } from '../client-cache.ts';
import { pausesIn } from './pauses.ts';
import { observePools } from './pools.ts';
import { observeSignals } from './signals.ts';

/** All that sizing and retiring a cluster's pools rests on. But for single pools, it is complete or it fails. */
export async function observeScaling(
  cluster: Cluster,
  now: number,
  reach?: Reach,
): Promise<ClusterSnapshot & { scalingData: ScalingData }> {
  const { config, aws, kube } = cluster;
  // Nodes before pods: a pod that is bound in between then shows as bound, and never as pending beside an empty node.
  const listedNodes = listNodes(kube);
  const stateNodes = async (): Promise<
    Pick<ClusterSnapshot, 'groups' | 'instances' | 'pauses'> & Pick<ScalingData, 'pools' | 'listing'>
  > => {
    const [state, known] = await Promise.all([readState(kube), observeGroups(cluster)]);
    const sized = await observePools(cluster, known, state);
    const nodes = await listedNodes;
    const { listing, groups } = reach
      ? await observeEstates(cluster, { groups: sized.groups, nodes, state }, reach)
      : { listing: undefined, groups: sized.groups };
    const members = groups.flatMap((group) => group.members.map(({ id }) => id));
    const others = reach ? nodes.map(({ instanceId }) => instanceId) : [];
    const hasKarpenter = listing?.resources.some(({ kind }) => kind === 'NodePool' || kind === 'Provisioner');
    const instances: Instance[] = hasKarpenter ? await findKarpenterInstances(aws, config.name) : [];
    const found = new Set(instances.map(({ id }) => id));
    const missing = distinct([...members, ...others]).filter((id) => !found.has(id));
    instances.push(...(await describeInstances(aws, missing)));
    return {
      pools: sized.pools,
      listing: listing && (await observeRoleUsers(cluster, listing, groups, instances)),
      groups: await withHooks(aws, groups),
      instances,
      pauses: pausesIn(state, config),
    };
  };
  const [
    { groups, instances, pauses, ...pools },
    nodes,
    pods,
    daemons,
    budgets,
    namespaces,
    autoscalers,
    busy,
    readings,
  ] = await Promise.all([
    stateNodes(),
    listedNodes,
    listedNodes.then(() => listPods(kube)),
    listDaemons(kube),
    listPodDisruptionBudgets(kube),
    listNamespaces(kube),
    listAutoscalers(kube),
    updateOfCluster(aws, config.name).catch((error: unknown) => `perhaps, since ${messageOf(error)}`),
    observeSignals(aws, config.pools, now),
  ]);
  const hasVolumes = pods.some(({ volumeClaims }) => volumeClaims.length > 0);
  const [claims, attachLimits] = await Promise.all([
    hasVolumes ? listPersistentVolumeClaims(kube) : [],
    listAttachLimits(kube),
  ]);
  const scalingData = {
    ...pools,
    daemons,
    podDisruptionBudgets: budgets,
    namespaces,
    persistentVolumeClaims: claims,
    attachLimits,
    autoscalers,
    busy,
    readings,
  };
  return {
    version: 1,
    cluster: config.id,
    selectedBy: config.selectedBy,
    takenAt: now,
    nodes,
    pods,
    instances,
    groups,
    pauses,
    scalingData,
  };
}
