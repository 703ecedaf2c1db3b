import type { DeploymentState } from '../cluster/formats/deployment-state.ts';
import { isPresent, type Pod, podName } from '../cluster/pod.ts';
import type { StateNode } from '../cluster/state-node.ts';
import type { ClusterConfig } from '../config/schema.ts';
import type { NodeDecision } from '../planner/pool-plan.ts';
import { by } from '../primitives/collections.ts';
import { isAhead, MINUTE } from '../primitives/time.ts';

/** The one pod in the cluster that is deleted now in spite of its budget, if any is. */
export function decideForce(
  going: StateNode[],
  pods: Pod[],
  { forced }: DeploymentState,
  { retirement: { forceAfter, forceInterval } }: ClusterConfig,
  now: number,
): NodeDecision | undefined {
  const forcedAt = forced && !isAhead(forced.at, now) ? forced.at : 0;
  if (forceAfter === undefined || now < forcedAt + forceInterval) return undefined;
  if (pods.some(({ uid, goneBy = 0 }) => uid === forced?.uid && now < goneBy + MINUTE)) return undefined;

  const overdue = going
    .filter(({ record }) => now >= (record?.evictingSince ?? now) + forceAfter)
    .sort(by(({ record }) => record?.evictingSince ?? now));
  for (const { node, record, pods: own } of overdue) {
    for (const { pod: name, by: blocker } of record?.blocked ?? []) {
      const pod = own.find((each) => podName(each) === name && isPresent(each));
      if (!pod) continue;
      return {
        node,
        pool: record?.pool,
        actions: [{ type: 'delete-pod', reason: 'blocked-too-long', pod, detail: blocker }],
      };
    }
  }
  return undefined;
}
