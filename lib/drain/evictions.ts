import type { Node } from '../cluster/node.ts';
import { formatPodName, isWorkload, type Pod } from '../cluster/pod.ts';
import { measureSize } from '../cluster/resources.ts';
import type { DrainDecision } from '../planner/actions.ts';
import type { Blocker } from '../planner/blocker.ts';
import { hold } from '../planner/blocker.ts';
import type { Reason } from '../planner/reasons.ts';
import { compareBy } from '../primitives/collections.ts';
import { findEarliest, MINUTE, SECOND } from '../primitives/time.ts';
import type { Deadlines } from './deadlines.ts';
import { findLastCall, findLastWholeGrace } from './deadlines.ts';

/** How long past its grace period a pod is waited for. A kubelet that does not report may be running it until then. */
const PATIENCE: Record<Node['kubelet'] | 'off', number> = {
  ready: MINUTE,
  unready: 0,
  silent: 0,
  off: Number.NEGATIVE_INFINITY,
};

// The priorities of system-cluster-critical and system-node-critical. Ordinary pods may need these until they are gone.
// https://kubernetes.io/docs/concepts/cluster-administration/node-shutdown/#graceful-node-shutdown
const CRITICAL_PRIORITIES = [2_000_000_000, 2_000_001_000];

export interface EvictionTerms extends Deadlines {
  reason: Reason;
  /** It is `off` once EC2 says that the machine is going down. */
  kubelet: keyof typeof PATIENCE;
  deleteBlockedPods: boolean;
  /** A pod whose eviction is refused is deleted now, with its whole grace period. */
  overridesBudgets?: boolean;
  /** Why the pod is not to be evicted before its last call. */
  findHold(pod: Pod): Blocker | undefined;
  /** Whether it has taken the place of one that was evicted, as the next would. */
  hasReturned(pod: Pod): boolean;
}

export interface Evictions {
  actions: DrainDecision[];
  /** No pod is left to evict or to wait for. */
  empty: boolean;
  /** The next moment at which a pod runs out of time. */
  nextLastCall: number | undefined;
}

export function decideEvictions(pods: Pod[], terms: EvictionTerms, now: number): Evictions {
  const findFate = (pod: Pod): 'present' | 'leaving' | 'pod-stuck' | 'pod-tolerates-cordon' => {
    if (pod.goneBy !== undefined) return now > pod.goneBy + PATIENCE[terms.kubelet] ? 'pod-stuck' : 'leaving';
    return terms.hasReturned(pod) ? 'pod-tolerates-cordon' : 'present';
  };
  const workloads = pods.filter(isWorkload);
  const present = workloads.filter((pod) => findFate(pod) === 'present');
  const leaving = workloads.filter((pod) => findFate(pod) === 'leaving');
  const tier = Math.min(...[...present, ...leaving].map(findTier));

  const isUnheard = terms.kubelet === 'silent' || terms.kubelet === 'off';
  const actions = (keepsOrder(terms.reason) ? present.toSorted(compareForEviction) : present).flatMap(
    (pod): DrainDecision | [] => {
      const isLastCall = now >= findLastCall(pod, terms);
      const isDue = findTier(pod) === tier || isUnheard || isLastCall || now >= findLastWholeGrace(pod, terms.deadline);
      return (isLastCall ? undefined : terms.findHold(pod)) ?? (isDue ? planEviction(pod, terms, isLastCall, now) : []);
    },
  );
  if (leaving.length > 0) actions.push(hold('waiting-for-pods', leaving.map(formatPodName).join(', ')));
  for (const pod of workloads) {
    const fate = findFate(pod);
    if (fate === 'pod-tolerates-cordon') actions.push({ type: 'hold', reason: fate, pod });
    if (fate === 'pod-stuck' && !isUnheard) {
      const detail = pod.finalizers.length > 0 ? `finalizers: ${pod.finalizers.join(', ')}` : undefined;
      actions.push({ type: 'hold', reason: fate, pod, detail });
    }
  }
  const moments = present.flatMap((pod) => [findLastWholeGrace(pod, terms.deadline), findLastCall(pod, terms)]);
  return {
    actions,
    empty: present.length + leaving.length === 0,
    nextLastCall: findEarliest(moments.filter((time) => time > now)),
  };
}

/** Consolidation leaves little room, and a large pod that comes back after the small ones would find none. */
export function keepsOrder(reason: Reason): boolean {
  return reason === 'consolidation';
}

export const compareForEviction = compareBy<Pod>(findTier, ({ requirements }) => -measureSize(requirements.requests));

/** Ordinary pods are of the first, and each critical priority has one of its own. */
export function findTier({ priority }: Pod): number {
  return CRITICAL_PRIORITIES.filter((critical) => priority >= critical).length;
}

export function planEviction(
  pod: Pod,
  {
    reason,
    deadline,
    deleteBlockedPods,
    overridesBudgets,
  }: Pick<EvictionTerms, 'reason' | 'deadline' | 'deleteBlockedPods' | 'overridesBudgets'>,
  isLastCall: boolean,
  now: number,
): DrainDecision {
  // Once the deadline is past there is nothing to fit the grace period into.
  const secondsLeft =
    deadline !== undefined && now < deadline ? Math.floor((deadline - now) / SECOND) : pod.graceSeconds;
  // A grace period of 0 would free the pod's name and volumes while its containers may still be running.
  const grace = Math.max(1, Math.min(pod.graceSeconds, secondsLeft));
  return {
    type: 'evict',
    reason,
    pod,
    graceSeconds: grace < pod.graceSeconds ? grace : undefined,
    orDeleteWithin: overridesBudgets || (isLastCall && deleteBlockedPods) ? grace : undefined,
  };
}
