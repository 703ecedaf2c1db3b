import type { Node } from '../../model/node.ts';
import { type Action, hold } from '../../model/plan.ts';
import { isWorkload, type Pod, podName } from '../../model/pod.ts';
import type { Reason } from '../../model/reason.ts';
import { earliest, MINUTE, SECOND } from '../../model/time.ts';

/** Room for the queue, the step and the kubelet between a pod's last call and the start of its grace period. */
const MARGIN = 5 * SECOND;

/** How long past its grace period a pod is waited for. Only the kubelet can finish it. */
const PATIENCE: Record<Node['kubelet'], number> = { ready: MINUTE, unready: 0, silent: Number.NEGATIVE_INFINITY };

// The priorities of system-cluster-critical and system-node-critical. Ordinary pods may need these until they are gone.
const CRITICAL_PRIORITIES = [2_000_000_000, 2_000_001_000];

export interface EvictionTerms {
  reason: Reason;
  kubelet: Node['kubelet'];
  deadline: number | undefined;
  deleteBlockedPods: boolean;
  evictingSince: number;
}

export interface Evictions {
  actions: Action[];
  /** No pod is left to evict or to wait for. */
  empty: boolean;
  /** The next moment at which a pod runs out of time. */
  nextLastCall: number | undefined;
}

export function decideEvictions(pods: Pod[], terms: EvictionTerms, now: number): Evictions {
  const fateOf = (pod: Pod): 'present' | 'leaving' | 'pod-stuck' | 'pod-tolerates-cordon' => {
    if (pod.goneBy !== undefined) return now > pod.goneBy + PATIENCE[terms.kubelet] ? 'pod-stuck' : 'leaving';
    return pod.toleratesCordon && pod.createdAt > terms.evictingSince ? 'pod-tolerates-cordon' : 'present';
  };
  const workloads = pods.filter(isWorkload);
  const present = workloads.filter((pod) => fateOf(pod) === 'present');
  const leaving = workloads.filter((pod) => fateOf(pod) === 'leaving');
  const tier = Math.min(...[...present, ...leaving].map(tierOf));

  const actions: Action[] = present
    .filter((pod) => tierOf(pod) === tier || terms.kubelet === 'silent' || now >= lastCallOf(pod, terms.deadline))
    .map((pod) => eviction(pod, terms, now));
  if (leaving.length > 0) actions.push(hold('waiting-for-pods', leaving.map(podName).join(', ')));
  for (const pod of workloads) {
    const fate = fateOf(pod);
    if (fate === 'pod-tolerates-cordon') actions.push({ type: 'hold', reason: fate, pod });
    if (fate === 'pod-stuck' && terms.kubelet !== 'silent') {
      const detail = pod.finalizers.length > 0 ? `finalizers: ${pod.finalizers.join(', ')}` : undefined;
      actions.push({ type: 'hold', reason: fate, pod, detail });
    }
  }
  return {
    actions,
    empty: present.length + leaving.length === 0,
    nextLastCall: earliest(present.map((pod) => lastCallOf(pod, terms.deadline)).filter((time) => time > now)),
  };
}

/** The last moment at which a pod can be told to stop and still get its whole grace period. */
export function lastCallOf(pod: Pod, deadline = Number.POSITIVE_INFINITY): number {
  return deadline - pod.graceSeconds * SECOND - MARGIN;
}

function tierOf({ priority }: Pod): number {
  return CRITICAL_PRIORITIES.filter((critical) => priority >= critical).length;
}

function eviction(pod: Pod, { reason, deadline, deleteBlockedPods }: EvictionTerms, now: number): Action {
  if (deadline === undefined || now < lastCallOf(pod, deadline)) return { type: 'evict', reason, pod };
  // Once the deadline is past there is nothing to fit the grace period into.
  const secondsLeft = now < deadline ? Math.floor((deadline - now) / SECOND) : pod.graceSeconds;
  // A grace period of 0 would free the pod's name and volumes while its containers may still be running.
  const grace = Math.max(1, Math.min(pod.graceSeconds, secondsLeft));
  return {
    type: 'evict',
    reason,
    pod,
    graceSeconds: grace < pod.graceSeconds ? grace : undefined,
    orDeleteWithin: deleteBlockedPods ? grace : undefined,
  };
}
