import pMap from 'p-map';
import type { StateChange } from '../../cluster/formats/pool-state.ts';
import type { PoolId } from '../../cluster/pool-resource.ts';
import type { UnregisteredPlan } from '../../cluster/unregistered.ts';
import type { Outcome, TerminationAction } from '../../planner/actions.ts';
import { findProvider } from '../../providers/registry.ts';
import type { Cluster } from '../client-cache.ts';
import { type HeldLease, requireLease } from '../lease.ts';
import { createNodeFinder } from '../observe/nodes.ts';
import { attemptWrite } from './attempt.ts';

export interface PoolOutcome {
  outcomes: (Outcome & { instanceId?: string | undefined })[];
  /** What the state, which was written before the calls, has to be corrected by. */
  correction: StateChange;
  /** It has launched less than was planned, and its state now says why. */
  isShort?: boolean;
}

/** Removes a pool's machines that have no Node, one after another. */
export async function removeUnregistered(
  cluster: Cluster,
  lease: HeldLease | undefined,
  pool: PoolId,
  plans: UnregisteredPlan[],
): Promise<PoolOutcome['outcomes']> {
  const findNode = createNodeFinder(cluster.kube);
  const remove = async ({
    instanceId,
    instance,
    claim,
    action: decision,
  }: UnregisteredPlan): Promise<PoolOutcome['outcomes'][number]> => ({
    instanceId,
    ...(await attemptWrite<TerminationAction>(decision, async (action) => {
      // It may have joined since the nodes were listed.
      if (instance && (await findNode(instance))) return false;
      return findProvider(pool).remove(cluster, requireLease(lease), { instanceId, claim, action });
    })),
  });
  return pMap(plans, remove, { concurrency: 1 });
}
