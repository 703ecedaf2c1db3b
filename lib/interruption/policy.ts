import type { Instance } from '../cluster/instance.ts';
import type { Node } from '../cluster/node.ts';
import type { ClusterConfig, Interruptions, Policy } from '../config/schema.ts';
import type { InterruptionKind } from '../planner/reasons.ts';
import { karpenterPoolIn, refersTo } from '../providers/karpenter/generations.ts';

const POLICY_KEYS: Record<InterruptionKind, keyof Interruptions['policies']> = {
  'spot-interruption': 'spot',
  'rebalance-recommendation': 'rebalance',
  'instance-state-change': 'stateChange',
  'capacity-reservation-interruption': 'capacityReservation',
  'scheduled-maintenance': 'maintenance',
  'terminate-hook': 'terminateHook',
};

export function policyFor(threat: InterruptionKind, settings: Interruptions): Policy {
  return settings.enabled ? settings.policies[POLICY_KEYS[threat]] : 'ignore';
}

export function isOurHook(name: string, settings: Interruptions): boolean {
  return settings.enabled && matchesHook(name, settings);
}

export function matchesHook(name: string, settings: Interruptions): boolean {
  // The schema allows no character in a pattern, other than "*", that means something to a RegExp.
  const matches = (pattern: string): boolean => new RegExp(`^${pattern.replace(/\*+/g, '.*')}$`).test(name);
  return settings.lifecycleHooks.some(matches);
}

/** The pool's name in the configuration or, where it is not listed, its name in Karpenter, EKS or Auto Scaling. */
export function poolOf(
  cluster: ClusterConfig,
  instance: Pick<Instance, 'group' | 'nodeGroup'>,
  node: Node | undefined,
): string | undefined {
  const karpenter = node && karpenterPoolIn(node.labels);
  const listed = cluster.pools.find(
    (pool) =>
      (karpenter && refersTo(pool.karpenter, karpenter)) ||
      (instance.nodeGroup && pool.nodeGroup === instance.nodeGroup) ||
      (instance.group && pool.autoScalingGroup === instance.group),
  );
  return listed?.name ?? karpenter?.name ?? instance.nodeGroup ?? instance.group;
}
