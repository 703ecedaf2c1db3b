import type { ClusterSettings, Policy } from '../lib/config/schema.ts';

// What a cluster's settings can lead to. Kubernetes rights and IAM actions are both granted by these.

export function handlesEvents({ mode, interruptions }: ClusterSettings): boolean {
  return mode === 'enforce' && interruptions.enabled;
}

export function uses(cluster: ClusterSettings, ...policies: Policy[]): boolean {
  return (
    handlesEvents(cluster) && Object.values(cluster.interruptions.policies).some((policy) => policies.includes(policy))
  );
}

export function evicts(cluster: ClusterSettings): boolean {
  return uses(cluster, 'drain', 'replace');
}

export function replaces(cluster: ClusterSettings): boolean {
  const { spot, capacityReservation } = cluster.interruptions.policies;
  return uses(cluster, 'replace') || (handlesEvents(cluster) && [spot, capacityReservation].includes('drain'));
}

export function completesHooks(cluster: ClusterSettings): boolean {
  return handlesEvents(cluster) && cluster.interruptions.lifecycleHooks.length > 0;
}

export function watchesPools({ scaling }: ClusterSettings): boolean {
  return scaling.enabled;
}

export function scales(cluster: ClusterSettings): boolean {
  return cluster.mode === 'enforce' && watchesPools(cluster);
}

export function shrinks(cluster: ClusterSettings): boolean {
  return scales(cluster) && cluster.scaling.scaleDown.enabled;
}
