import type { ScaleUpAction, ScalingAction } from '../../planner/actions.ts';
import type { ScalingPlan } from '../../planner/pools-plan.ts';
import { findRules } from '../../providers/kinds.ts';
import { findScaler } from '../../providers/registry.ts';
import type { Cluster } from '../client-cache.ts';
import { type HeldLease, requireLease } from '../lease.ts';
import { attemptWrite } from './attempt.ts';
import { applyScaleUp } from './scale-up.ts';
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
  const perform = async (action: Exclude<ScalingAction, ScaleUpAction>): Promise<boolean> => {
    switch (action.type) {
      case 'withdraw':
      case 'lower-minimum':
      case 'wake':
      case 'unprotect':
      case 'suspend-rebalancing':
      case 'resume-rebalancing':
        return findScaler(findRules(id)).resize(cluster, requireLease(lease), group, action);
      // One was done by the write of the state, and the other is only reported.
      case 'back-off':
      case 'recommend':
        return true;
    }
  };
  const applied: PoolOutcome = { outcomes: [], correction: {} };
  for (const decision of plan.actions) {
    if (decision.type === 'grow') {
      const { outcomes, ...rest } = await applyScaleUp(cluster, lease, plan, decision, now);
      Object.assign(applied, rest).outcomes.push(...outcomes);
    } else {
      applied.outcomes.push(await attemptWrite(decision, perform));
    }
  }
  const { outcomes, correction } = applied;
  outcomes.push(...(await removeUnregistered(cluster, lease, id, plan.unregistered)));

  for (const { action, result } of outcomes) {
    if (action.type !== 'lower-minimum') continue;
    const lowered = result === 'done' && plan.change.sleep && { ...plan.change.sleep, min: action.min };
    correction.sleep = lowered || (scaling.state.sleep ?? { min: group.min, reverts: 0 });
  }

  const instanceIds = plan.unprotect;
  if (instanceIds) {
    const outcome = await attemptWrite(
      { type: 'unprotect', reason: 'group-settled', group: group.name, instanceIds },
      perform,
    );
    if (outcome.result === 'done') correction.scaleInProtection = undefined;
    if (instanceIds.length > 0) outcomes.push(outcome);
  }
  return applied;
}
