import type { Replacement } from '../../cluster/formats/drain-record.ts';
import { findMember } from '../../cluster/group.ts';
import type { DrainReason } from '../../planner/reasons.ts';
import type { InterruptedInstance, PoolRules } from '../pool-rules.ts';

const SPOT: ReadonlySet<DrainReason> = new Set(['spot-interruption', 'rebalance-recommendation']);

/** How an Auto Scaling group is frozen, whether or not a managed node group stands in front of it. */
export const groupFreezing: Pick<PoolRules, 'findSize' | 'isFrozen' | 'planFreeze'> = {
  findSize: ({ group }) => group?.desired,
  isFrozen: ({ min, autoscaler }) => min === 0 && autoscaler === undefined,
  planFreeze: ({ lifecycle }) => {
    const { min, autoscaler } = lifecycle.resource.limits;
    const changes = [
      min ? `its minimum goes from ${min} to 0` : [],
      autoscaler ? "it loses Cluster Autoscaler's tag" : [],
    ];
    return { limits: { min: 0 }, changes: changes.flat() };
  },
};

/** An instance is detached to have its replacement launched early, unless AWS sees to that. */
export function chooseGroupReplacement(
  { id, reason, instance, group }: InterruptedInstance,
  isLeftToAws = false,
): Replacement | undefined {
  const lifecycle = findMember(group, id)?.lifecycle;
  if (!group || lifecycle?.startsWith('Pending')) return undefined;
  if (group.launchSuspended || lifecycle === 'Standby') return { method: 'none' };
  const awsReplaces =
    isLeftToAws ||
    lifecycle !== 'InService' ||
    (instance !== undefined && instance.state !== 'running') ||
    reason === 'terminate-hook' ||
    reason === 'instance-state-change' ||
    (group.capacityRebalance && SPOT.has(reason));
  return { method: awsReplaces ? 'aws' : 'detach' };
}
