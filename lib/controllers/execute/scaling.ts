import pMap from 'p-map';
import type { StateChange } from '../../cluster/formats/pool-state.ts';
import type { ScalingAction } from '../../planner/actions.ts';
import type { ScalingPlan } from '../../planner/pools-plan.ts';
import { findRules } from '../../providers/kinds.ts';
import { findScaler } from '../../providers/registry.ts';
import type { Cluster } from '../client-cache.ts';
import { type HeldLease, requireLease } from '../lease.ts';
import { attemptWrite } from './attempt.ts';
import type { PoolOutcome } from './unregistered.ts';
import { removeUnregistered } from './unregistered.ts';

/** Makes a pool's calls, one after another. */
export async function applyScaling(
  cluster: Cluster,
  lease: HeldLease | undefined,
  plan: ScalingPlan,
  now: number,
): Promise<PoolOutcome> {
  const { id, group, scaling } = plan.pool;
  const perform = async (action: ScalingAction): Promise<boolean> => {
    switch (action.type) {
      case 'grow':
      case 'withdraw':
      case 'lower-minimum':
      case 'wake':
      case 'unprotect':
        return findScaler(findRules(id)).resize(cluster, requireLease(lease), group, action);
      // One was done by the write of the state, and the other is only reported.
      case 'back-off':
      case 'recommend':
        return true;
    }
  };
  const outcomes: PoolOutcome['outcomes'] = [
    ...(await pMap(plan.actions, (decision) => attemptWrite(decision, perform), { concurrency: 1 })),
    ...(await removeUnregistered(cluster, lease, id, plan.unregistered)),
  ];

  const { scaledUpAt, scalingUpSince, decided, sleep } = scaling.state;
  const correction: StateChange = {};
  const scaleUp = outcomes.find(({ action }) => action.type === 'grow')?.result;
  if (scaleUp === 'failed') correction.refusedAt = now;
  if (scaleUp === 'failed' || scaleUp === 'absent') Object.assign(correction, { scaledUpAt, scalingUpSince, decided });
  if (outcomes.some(({ action, result }) => action.type === 'lower-minimum' && result !== 'done'))
    correction.sleep = sleep ?? { min: group.min, reverts: 0 };

  const instanceIds = plan.unprotect;
  if (instanceIds) {
    const outcome = await attemptWrite(
      { type: 'unprotect', reason: 'group-settled', group: group.name, instanceIds },
      perform,
    );
    if (outcome.result === 'done') correction.scaleInProtection = undefined;
    if (instanceIds.length > 0) outcomes.push(outcome);
  }
  return { outcomes, correction };
}
