import type { ClusterSettings, Policy } from '../lib/config/schema.ts';

// What a cluster's settings can lead to. Kubernetes rights and IAM actions are both granted by these.

export function writes({ mode, interruptions }: ClusterSettings): boolean {
  return mode === 'enforce' && interruptions.enabled;
}

export function uses(cluster: ClusterSettings, ...policies: Policy[]): boolean {
  return writes(cluster) && Object.values(cluster.interruptions.policies).some((policy) => policies.includes(policy));
}

export function evicts(cluster: ClusterSettings): boolean {
  return uses(cluster, 'drain', 'replace');
}

export function replaces(cluster: ClusterSettings): boolean {
  const { spot, capacityReservation } = cluster.interruptions.policies;
  return uses(cluster, 'replace') || (writes(cluster) && [spot, capacityReservation].includes('drain'));
}

export function completesHooks(cluster: ClusterSettings): boolean {
  return writes(cluster) && cluster.interruptions.lifecycleHooks.length > 0;
}
