import { DOOMING_KINDS, findPolicy } from '../interruption/policy.ts';
import type { ClusterSettings, Policy, PoolConfig } from './schema.ts';
import { allowsRetirement, isSteered, repairs, sizesPools } from './settings.ts';

// What a cluster's settings can lead to. Kubernetes rights and IAM actions are both granted by these.

export function handlesEvents({ mode, interruptions }: ClusterSettings): boolean {
  return mode === 'enforce' && interruptions.enabled;
}

function uses(cluster: ClusterSettings, ...policies: Policy[]): boolean {
  return (
    handlesEvents(cluster) && Object.values(cluster.interruptions.policies).some((policy) => policies.includes(policy))
  );
}

export function evicts(cluster: ClusterSettings): boolean {
  return uses(cluster, 'drain', 'replace');
}

export function replaces(cluster: ClusterSettings): boolean {
  const drainsDoomed = DOOMING_KINDS.some((kind) => findPolicy(kind, cluster.interruptions) === 'drain');
  return uses(cluster, 'replace') || (handlesEvents(cluster) && drainsDoomed) || enforcesRepair(cluster);
}

export function enforcesRepair(cluster: ClusterSettings): boolean {
  return retires(cluster) && repairs(cluster);
}

export function completesHooks(cluster: ClusterSettings): boolean {
  return handlesEvents(cluster) && cluster.interruptions.lifecycleHooks.length > 0;
}

export function watchesPools(cluster: ClusterSettings): boolean {
  return sizesPools(cluster) || allowsRetirement(cluster);
}

/** Whether passes ask EC2 about it. */
export function polls({ interruptions }: ClusterSettings, kind: 'status-check' | 'scheduled-maintenance'): boolean {
  return findPolicy(kind, interruptions) !== 'ignore';
}

/** Whether passes ask ARC. A shift changes nothing where Poolkeeper only follows AWS's own interruptions. */
export function heedsZonalShifts(cluster: ClusterSettings): boolean {
  const actsOnChecks = !['ignore', 'notify'].includes(findPolicy('status-check', cluster.interruptions));
  return cluster.zonalShift.enabled && (watchesPools(cluster) || actsOnChecks);
}

export function listsPools(cluster: ClusterSettings): boolean {
  return allowsRetirement(cluster) || (cluster.sleep ?? []).length > 0;
}

export function scales(cluster: ClusterSettings): boolean {
  return cluster.mode === 'enforce' && sizesPools(cluster);
}

export function retires(cluster: ClusterSettings): boolean {
  return cluster.mode === 'enforce' && allowsRetirement(cluster);
}

export function sleeps({ mode, sleep = [] }: ClusterSettings): boolean {
  return mode === 'enforce' && sleep.length > 0;
}

/** Whether it freezes and empties the pools that Karpenter sizes. */
export function emptiesPools(cluster: ClusterSettings): boolean {
  return retires(cluster) || sleeps(cluster);
}

export function changesPools(cluster: ClusterSettings): boolean {
  return scales(cluster) || retires(cluster);
}

export function removesNodes(cluster: ClusterSettings): boolean {
  return (
    (scales(cluster) && (cluster.scaling.scaleDown.enabled || cluster.pools.some(isSteered))) || emptiesPools(cluster)
  );
}

export function listFlexiblePools({ pools }: ClusterSettings): PoolConfig[] {
  return pools.filter(({ instanceTypes = [] }) => instanceTypes.length > 0);
}

/** Whether it launches instances outside their groups, and attaches them. */
export function launchesFleets(cluster: ClusterSettings): boolean {
  return changesPools(cluster) && listFlexiblePools(cluster).length > 0;
}

export function deletesPools(cluster: ClusterSettings): boolean {
  const { orphans, pools } = cluster;
  return retires(cluster) && ((orphans.enabled && orphans.delete) || pools.some((pool) => pool.delete));
}

export function rolls(cluster: ClusterSettings): boolean {
  return allowsRetirement(cluster) && cluster.pools.some(({ roll }) => roll?.enabled);
}

/** A ceiling may have to lower a group's minimum, as a decommission does. */
export function lowersMinimums(cluster: ClusterSettings): boolean {
  const hasCeiling = cluster.pools.some(({ signals }) => signals?.some(({ window }) => window?.max !== undefined));
  return emptiesPools(cluster) || (scales(cluster) && hasCeiling);
}

export function patchesNodes(cluster: ClusterSettings): boolean {
  return uses(cluster, 'cordon', 'drain', 'replace') || changesPools(cluster);
}

export function terminatesInstances(cluster: ClusterSettings): boolean {
  return replaces(cluster) || emptiesPools(cluster);
}

/** Whether it ever picks the moment at which a drained machine goes. */
export function endsMachines(cluster: ClusterSettings): boolean {
  return (completesHooks(cluster) && evicts(cluster)) || replaces(cluster) || removesNodes(cluster);
}
