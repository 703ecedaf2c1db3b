import type { NodePool } from '../cluster/node-pool.ts';
import { isPresent, type Pod } from '../cluster/pod.ts';
import type { Scaling } from '../config/schema.ts';
import type { Blocker } from '../planner/blocker.ts';
import { hold, markBlocked } from '../planner/blocker.ts';
import { DAY, formatTime, SECOND } from '../primitives/time.ts';
import type { SchedulingSimulator } from '../scheduling/simulator.ts';

/** The API server cuts times down to seconds, and its clock is not ours. */
const OVERLAP = 2 * SECOND;

/** The longest that `newPodDelay` can be. A pod that asks for more has most likely got it wrong. */
const LONGEST_DELAY = 30 * DAY;

/** Whether the scheduler has given up on the pod, and is not making room for it either. */
export function isPending(pod: Pod): boolean {
  return isPresent(pod) && !pod.node && !pod.nominatedNode && pod.unschedulableSince !== undefined;
}

export function isExpendable({ priority }: Pod, { expendableBelow }: Scaling): boolean {
  return priority < expendableBelow;
}

/** The moment from which a node may be launched for a pending pod. */
function findStartTime({ unschedulableSince = 0, createdAt, scaleUpDelay }: Pod, { newPodDelay }: Scaling): number {
  return Math.max(unschedulableSince, createdAt + (scaleUpDelay ?? newPodDelay));
}

/** Whether a pass at `since` cannot have known of all the pods that count now. */
export function hasNewWork(pods: Pod[], since: number, scaling: Scaling, now: number): boolean {
  const isNew = (from: number): boolean => from >= since - OVERLAP && from <= now + OVERLAP;
  return pods.some((pod) => isPending(pod) && !isExpendable(pod, scaling) && isNew(findStartTime(pod, scaling)));
}

/** What keeps Poolkeeper from telling where the pod fits. */
export function findUnmodelled(pod: Pod, simulator: SchedulingSimulator, { schedulers }: Scaling): string | undefined {
  return schedulers.includes(pod.requirements.scheduler)
    ? simulator.findUnmodelled(pod)
    : `the scheduler ${pod.requirements.scheduler}`;
}

/** Why no node is launched for a pending pod, wherever it might fit. */
export function findExclusion(
  pod: Pod,
  simulator: SchedulingSimulator,
  scaling: Scaling,
  now: number,
): Blocker | undefined {
  if (isExpendable(pod, scaling))
    return hold('pod-expendable', `${pod.priority} is below ${scaling.expendableBelow}`, pod);
  const from = findStartTime(pod, scaling);
  if (from > now + OVERLAP)
    return markBlocked(hold('pod-too-new', `until ${formatTime(from)}`, pod), from > now + LONGEST_DELAY);
  const unmodelled = findUnmodelled(pod, simulator, scaling);
  return unmodelled === undefined ? undefined : hold('pod-not-modelled', unmodelled, pod);
}

/** A pool that has just scaled up and cannot be read now may have the pod's node on its way, which must not be launched twice. */
export function findUnreadLaunch(pools: NodePool[], pod: Pod): Blocker | undefined {
  const pool = pools.find(({ scalingFailure }) => {
    const since = scalingFailure?.scalingUpSince ?? 0;
    return since > 0 && since >= (pod.unschedulableSince ?? 0);
  });
  return pool && hold('waiting-for-capacity', `perhaps from ${pool.name}, which cannot be read`, pod);
}

/**
 * Whether the scheduler has yet to look at a pod that has no node, and is about to. It passes over one with a gate.
 * https://kubernetes.io/docs/concepts/scheduling-eviction/pod-scheduling-readiness/
 */
export function isAboutToBeScheduled(pod: Pod, scaling: Scaling): boolean {
  const isOurs = scaling.schedulers.includes(pod.requirements.scheduler) && !isExpendable(pod, scaling);
  return isOurs && pod.unschedulableSince === undefined && !pod.isGated;
}
