import type { StateChange } from '../../cluster/formats/pool-state.ts';
import type { Instance } from '../../cluster/instance.ts';
import type { Action, Outcome } from '../../planner/plan.ts';
import type { PoolDecision } from '../../planner/pool-plan.ts';
import { lowerMinimum, restoreMinimum } from '../../providers/auto-scaling-group/minimum.ts';
import { growGroup, removeStray, unprotect, withdrawRequest } from '../../providers/auto-scaling-group/sizes.ts';
import type { Cluster } from '../client-cache.ts';
import { type HeldLease, held } from '../lease.ts';
import { nodeFinder } from '../observe/nodes.ts';
import { attempt } from './drain.ts';

export interface PoolOutcome {
  outcomes: (Outcome & { instanceId?: string })[];
  /** What the state, which was written before the calls, has to be corrected by. */
  correction: StateChange;
}

/** Makes a pool's calls, one after another. */
export async function applyToPool(
  cluster: Cluster,
  lease: HeldLease | undefined,
  pool: PoolDecision,
  now: number,
): Promise<PoolOutcome> {
  const { group, state } = pool;
  const outcomes: PoolOutcome['outcomes'] = [];
  const findNode = nodeFinder(cluster.kube);
  const perform = async (action: Action, instance?: Instance): Promise<Pick<Outcome, 'result'>> => {
    if (action.type === 'grow') return { result: await growGroup(cluster, held(lease), group, action.size) };
    if (action.type === 'withdraw') return { result: await withdrawRequest(cluster, held(lease), group, action.size) };
    if (action.type === 'remove') {
      // It may have joined since the nodes were listed.
      const hasJoined = instance && (await findNode(instance));
      return { result: hasJoined ? 'absent' : await removeStray(cluster, held(lease), instance?.id ?? '', action) };
    }
    if (action.type === 'lower-minimum') await lowerMinimum(held(lease), group, action.awake, action.min);
    if (action.type === 'wake') await restoreMinimum(held(lease), group, action.min, action.isBack);
    return { result: 'done' };
  };

  for (const action of pool.actions) outcomes.push(await attempt(action, () => perform(action)));
  for (const { instance, action } of pool.unregistered) {
    outcomes.push({ instanceId: instance.id, ...(await attempt(action, () => perform(action, instance))) });
  }

  const correction: StateChange = {};
  const growth = outcomes.find(({ action }) => action.type === 'grow')?.result;
  if (growth === 'failed') correction.refusedAt = now;
  if (growth === 'failed' || growth === 'absent')
    Object.assign(correction, {
      scaledUpAt: state.scaledUpAt,
      scalingUpSince: state.scalingUpSince,
      decided: state.decided,
    });
  if (outcomes.some(({ action, result }) => action.type === 'lower-minimum' && result !== 'done'))
    correction.sleep = state.sleep ?? { min: group.min, reverts: 0 };
  const released = pool.unprotect;
  if (released) {
    const action: Action = { type: 'unprotect', reason: 'group-settled', group: group.name };
    const outcome = await attempt(action, () =>
      unprotect(held(lease), group, released).then(() => ({ result: 'done' })),
    );
    if (outcome.result === 'done') correction.scaleInProtection = undefined;
    if (released.length > 0) outcomes.push(outcome);
  }
  return { outcomes, correction };
}
