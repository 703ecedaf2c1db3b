import type { NodePool } from '../cluster/node-pool.ts';
import { isRetirable, isScalable } from '../cluster/node-pool.ts';
import type { Pod } from '../cluster/pod.ts';
import type { Blocker } from '../planner/blocker.ts';
import { remember } from '../primitives/collections.ts';
import { couldTake } from '../provisioning/pool-fit.ts';
import type { SchedulingSimulator } from '../scheduling/simulator.ts';
import type { Sleep } from './schedule.ts';

/**
 * Gives the function that says whether a pending pod waits for the cluster to wake. A pool that stays awake would otherwise take
 * over all the pods that the others have evicted, so it scales up only for pods that none of them could take.
 */
export function indexSleepingPods(
  sleep: Sleep | undefined,
  pools: NodePool[],
  simulator: SchedulingSimulator,
): (pod: Pod) => Blocker | undefined {
  if (!sleep) return () => undefined;
  const scalable = pools.filter(isScalable);
  const sleeping = scalable.filter(({ scaling }) => scaling.sleep);
  const awake = scalable.filter(({ scaling }) => !scaling.sleep && scaling.isSized);
  // What Karpenter would launch is not known, so its pools might take any pod.
  const hasUnknown = pools.filter(isRetirable).some(({ lifecycle }) => lifecycle.state.retirement?.isAsleep);
  const waits = (pod: Pod): boolean =>
    hasUnknown ||
    sleeping.some((pool) => couldTake(simulator, pool, pod)) ||
    !awake.some((pool) => couldTake(simulator, pool, pod));
  const known = new Map<object, boolean>();
  return (pod) =>
    remember(known, simulator.findEquivalents(pod), () => waits(pod)) ? { ...sleep.blocker, pod } : undefined;
}
