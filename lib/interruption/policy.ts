import type { Interruptions, Policy } from '../config/schema.ts';
import { INTERRUPTION_KINDS, type InterruptionKind } from '../planner/reasons.ts';
import { matchesPattern } from '../primitives/pattern.ts';

interface KindTraits {
  /** Its key under `interruptions.policies`. */
  key: keyof Interruptions['policies'];
  /** The instance is lost for sure, and its group does not know yet. */
  dooms: boolean;
}

const KINDS: Record<InterruptionKind, KindTraits> = {
  'spot-interruption': { key: 'spot', dooms: true },
  'rebalance-recommendation': { key: 'rebalance', dooms: false },
  'instance-state-change': { key: 'stateChange', dooms: false },
  'capacity-reservation-interruption': { key: 'capacityReservation', dooms: true },
  'scheduled-maintenance': { key: 'maintenance', dooms: false },
  'terminate-hook': { key: 'terminateHook', dooms: false },
  'status-check': { key: 'statusCheck', dooms: false },
};

/** A drain for one of these asks for a replacement under the policy `drain` too. */
export const DOOMING_KINDS = INTERRUPTION_KINDS.filter((kind) => KINDS[kind].dooms);

export function findPolicy(kind: InterruptionKind, settings: Interruptions): Policy {
  return settings.enabled ? settings.policies[KINDS[kind].key] : 'ignore';
}

export function isOurHook(name: string, settings: Interruptions): boolean {
  return settings.enabled && matchesHook(name, settings);
}

export function matchesHook(name: string, settings: Interruptions): boolean {
  return settings.lifecycleHooks.some((pattern) => matchesPattern(pattern, name));
}
