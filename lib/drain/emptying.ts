import type { DrainRecord } from '../cluster/formats/drain-record.ts';
import { isOff } from '../cluster/instance.ts';
import { isPresent, mayReturn } from '../cluster/pod.ts';
import type { ClusterConfig } from '../config/schema.ts';
import { findProtection } from '../disruption/blockers.ts';
import { isCall } from '../planner/action-traits.ts';
import type { DrainDecision } from '../planner/actions.ts';
import { hold } from '../planner/blocker.ts';
import type { DrainReason } from '../planner/reasons.ts';
import { findEarliest, MINUTE, SECOND } from '../primitives/time.ts';
import { findOutageWait, isEndedUndrained } from './breakdown.ts';
import type { Deadlines } from './deadlines.ts';
import { findDeadlines } from './deadlines.ts';
import type { EvictionTerms } from './evictions.ts';
import { decideEvictions } from './evictions.ts';
import { heedsDoNotDisrupt, isHookConfirmed } from './hooks.ts';
import { decideRemoval, findRemovalWait, judgePodsOfRemoval } from './removal.ts';
import { decideReplacement, findCapacityWait, mustTerminate } from './replacement.ts';
import type { DrainStatus } from './status.ts';
import { awaitInstance, endHooks, findLastWait, findTerminationBlocker, holdHooks } from './termination.ts';
import type { NodeView } from './view.ts';

export interface Emptying {
  record: DrainRecord;
  actions: DrainDecision[];
  /** A moment that the next step must not miss. */
  wakeAt?: number | undefined;
}

export interface EmptyingTerms {
  status: DrainStatus;
  reason: DrainReason;
  isOver: boolean;
  cluster: ClusterConfig;
}

/** The work on a node that is already cordoned: new capacity, evictions, volumes, then hooks or termination. */
export function decideEmptying(view: NodeView, stored: DrainRecord, terms: EmptyingTerms, now: number): Emptying {
  const { status, reason, isOver, cluster } = terms;
  const { node, instance, group } = view;
  const down = instance !== undefined && instance.state !== 'running';
  const deadlines: Deadlines = down ? { deadline: now } : findDeadlines(stored, status, group);
  const overdue = now >= (deadlines.deadline ?? Number.POSITIVE_INFINITY);
  const lastMoment = findEarliest([deadlines.deadline, deadlines.stopAt]);
  const keepHolding = holdHooks(view, stored, deadlines, now);

  const outage = down ? undefined : findOutageWait(view, stored, cluster, now);
  if (outage && !stored.replacement?.requested) return { record: stored, actions: [outage, ...keepHolding] };

  const { replacement, actions: requests } = decideReplacement(view, stored, status.draining);
  const replacing = { ...stored, replacement };
  const onlyHooks = status.draining.every((cause) => cause.reason === 'terminate-hook');
  const wait =
    onlyHooks && !down && stored.evictingSince === undefined && !isHookConfirmed(stored, group, now)
      ? hold('waiting-for-hook')
      : (findCapacityWait(view, replacing, status.draining, { deadline: lastMoment, cluster }, now) ??
        outage ??
        (down ? undefined : findRemovalWait(view, replacing, status, cluster, now)));
  if (wait) return { record: replacing, actions: [...requests, wait, ...keepHolding], wakeAt: lastMoment };

  const evicting = { ...replacing, evictingSince: stored.evictingSince ?? now };
  const isDead = isEndedUndrained(node, evicting, now);
  const pods = isDead && !down ? [] : view.pods;
  const evictions = decideEvictions(
    pods,
    {
      ...deadlines,
      ...(evicting.removal
        ? judgePodsOfRemoval(evicting, evicting.removal, cluster, now)
        : judgePodsOfInterruption(view, evicting.evictingSince, status)),
      reason,
      kubelet: down ? 'off' : node.kubelet,
      deleteBlockedPods: cluster.interruptions.deleteBlockedPods,
    },
    now,
  );
  const record = {
    ...evicting,
    emptySince: evictions.empty ? (stored.emptySince ?? now) : undefined,
    isUndrained: (isDead && view.pods.some(isPresent)) || undefined,
  };
  const actions = [...requests, ...evictions.actions];
  const enterPhase = (phase: DrainRecord['phase'], more: DrainDecision[]): Emptying => ({
    record: { ...record, phase: stored.phase === 'terminating' ? stored.phase : phase },
    actions: [...actions, ...more],
    wakeAt: findEarliest([
      evictions.nextLastCall,
      deadlines.deadline,
      isDead ? findNextLook(view, stored, now) : undefined,
    ]),
  });

  if (!isOff(instance)) {
    if (!evictions.empty) return enterPhase('draining', keepHolding);
    const lastWait = down || overdue ? undefined : findLastWait(view, record, cluster.interruptions, now);
    if (lastWait) return enterPhase('draining', [lastWait, ...keepHolding]);
    // The scheduler may have bound a pod just as the node was cordoned, so the node has to be seen empty twice.
    if (stored.phase === 'draining') return enterPhase('drained', keepHolding);
  }

  const ending = endHooks(view, record, deadlines, cluster, now);
  if (record.removal) {
    const { removal, actions: last } = decideRemoval(view, record, record.removal, cluster, now);
    const emptying = enterPhase(last.some(isCall) ? 'terminating' : 'drained', [...ending, ...last]);
    return { ...emptying, record: { ...emptying.record, removal } };
  }
  if (mustTerminate(view, record, status.draining, isOver)) {
    const blocker = findTerminationBlocker({ ...view, pods }, cluster.name);
    return enterPhase(blocker ? 'drained' : 'terminating', [...ending, blocker ?? { type: 'terminate', reason }]);
  }
  return enterPhase('drained', ending.length > 0 ? ending : [awaitInstance(view, record, isOver, now)]);
}

/** Kubernetes deletes the Node soon after its machine is off, and without the taint its volumes wait six minutes more. */
function findNextLook({ instance }: NodeView, { phase, drainedAt = 0 }: DrainRecord, now: number): number | undefined {
  return phase === 'terminating' && !isOff(instance) && now < drainedAt + 10 * MINUTE ? now + 2 * SECOND : undefined;
}

/** Do-not-disrupt holds only against a hook of ours. Any other interruption leaves a pod nothing to gain by staying. */
function judgePodsOfInterruption(
  { node, namespaces = [] }: NodeView,
  evictingSince: number,
  { draining }: DrainStatus,
): Pick<EvictionTerms, 'findHold' | 'hasReturned'> {
  return {
    findHold: (pod) => {
      const protection = heedsDoNotDisrupt(draining) ? findProtection({ node, pods: [pod] }, namespaces) : undefined;
      return protection && hold(protection.reason, protection.detail, pod);
    },
    hasReturned: (pod) => mayReturn(pod) && pod.createdAt > evictingSince,
  };
}
