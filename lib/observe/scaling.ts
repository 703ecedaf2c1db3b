import { describeInstances } from '../aws/ec2.ts';
import { listAutoscalers } from '../kube/autoscalers.ts';
import { listAttachLimits, listClaims } from '../kube/claims.ts';
import { listNodes } from '../kube/nodes.ts';
import { listPods } from '../kube/pods.ts';
import { listBudgets, listDaemons, listNamespaces } from '../kube/workloads.ts';
import type { Inventory } from '../model/inventory.ts';
import type { Snapshot } from '../model/snapshot.ts';
import type { Cluster } from './fleet.ts';
import { observeGroups } from './groups.ts';
import { observePools } from './pools.ts';

/** All that sizing a cluster's pools rests on. But for single pools, it is complete or it fails. */
export async function observeScaling(cluster: Cluster, now: number): Promise<Snapshot & { inventory: Inventory }> {
  const { config, aws, kube } = cluster;
  const machines = async (): Promise<Pick<Snapshot, 'groups' | 'instances'> & Pick<Inventory, 'pools'>> => {
    const { pools, groups } = await observePools(cluster, await observeGroups(cluster));
    const instances = await describeInstances(
      aws,
      groups.flatMap(({ members }) => members.map(({ id }) => id)),
    );
    return { pools, groups, instances };
  };
  // Nodes before pods: a pod that is bound in between then shows as bound, and never as pending beside an empty node.
  const workloads = async (): Promise<Pick<Snapshot, 'nodes' | 'pods'>> => ({
    nodes: await listNodes(kube),
    pods: await listPods(kube),
  });
  const [{ pools, groups, instances }, { nodes, pods }, daemons, budgets, namespaces, autoscalers] = await Promise.all([
    machines(),
    workloads(),
    listDaemons(kube),
    listBudgets(kube),
    listNamespaces(kube),
    listAutoscalers(kube),
  ]);
  const hasVolumes = pods.some(({ volumeClaims }) => volumeClaims.length > 0);
  const [claims, attachLimits] = await Promise.all([hasVolumes ? listClaims(kube) : [], listAttachLimits(kube)]);
  const inventory = { pools, daemons, budgets, namespaces, claims, attachLimits, autoscalers };
  return {
    version: 1,
    cluster: config.id,
    selectedBy: config.selectedBy,
    takenAt: now,
    nodes,
    pods,
    instances,
    groups,
    inventory,
  };
}
