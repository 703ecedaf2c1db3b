import type { Interruptions, Policy } from '../config/schema.ts';
import type { InterruptionKind } from '../planner/reasons.ts';

const POLICY_KEYS: Record<InterruptionKind, keyof Interruptions['policies']> = {
  'spot-interruption': 'spot',
  'rebalance-recommendation': 'rebalance',
  'instance-state-change': 'stateChange',
  'capacity-reservation-interruption': 'capacityReservation',
  'scheduled-maintenance': 'maintenance',
  'terminate-hook': 'terminateHook',
};

export function findPolicy(kind: InterruptionKind, settings: Interruptions): Policy {
  return settings.enabled ? settings.policies[POLICY_KEYS[kind]] : 'ignore';
}

export function isOurHook(name: string, settings: Interruptions): boolean {
  return settings.enabled && matchesHook(name, settings);
}

export function matchesHook(name: string, settings: Interruptions): boolean {
  // The schema allows no character in a pattern, other than "*", that means something to a RegExp.
  const matches = (pattern: string): boolean => new RegExp(`^${pattern.replace(/\*+/g, '.*')}$`).test(name);
  return settings.lifecycleHooks.some(matches);
}
