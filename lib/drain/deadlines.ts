import type { DrainRecord } from '../cluster/formats/drain-record.ts';
import type { Group } from '../cluster/group.ts';
import type { Pod } from '../cluster/pod.ts';
import { compareBy } from '../primitives/collections.ts';
import { findEarliest, SECOND } from '../primitives/time.ts';
import { AWS_LAG, HOOK_PATIENCE } from './causes.ts';
import { findHookLimits } from './hooks.ts';
import type { DrainStatus } from './status.ts';

/** Room for the queue, the step and the kubelet between a pod's eviction and the start of its grace period. */
const MARGIN = 5 * SECOND;

/** How much time a drain has. It is the one place that says when a PodDisruptionBudget gives way. */
export interface Deadlines {
  /** When the machine goes down, whatever is still running on it. */
  deadline?: number | undefined;
  /** That deadline overrides no budget before this, however long a pod's grace period is. */
  holdsUntil?: number | undefined;
  /** When a terminate hook stops waiting for budgets. The pods still get their grace periods. */
  stopAt?: number | undefined;
}

export function findDeadlines(record: DrainRecord, { enforced }: DrainStatus, group: Group | undefined): Deadlines {
  const planned = findEarliest(enforced.filter(({ allowsGrace }) => allowsGrace).map(({ deadline }) => deadline));
  // A drain that a pause has put off past that moment has given its budgets no time yet.
  const { cordonedAt = 0 } = record;
  const stopAt = planned !== undefined && cordonedAt > planned + AWS_LAG ? cordonedAt + HOOK_PATIENCE : planned;
  const ofCauses = enforced.flatMap(({ deadline, allowsGrace, since, startAt }) => {
    if (deadline === undefined || allowsGrace) return [];
    // Maintenance is announced weeks ahead, so its notice runs from when the drain could begin.
    const start = startAt === undefined ? since : Math.max(since, startAt, cordonedAt);
    return { deadline, holdsUntil: (start + deadline) / 2 };
  });
  const ofHooks = findHookLimits(record, group).map(({ since, at }) => ({
    deadline: at,
    holdsUntil: Math.min(stopAt ?? (since + at) / 2, at - MARGIN),
  }));
  const [first] = [...ofCauses, ...ofHooks].sort(compareBy(({ deadline }) => deadline));
  return { ...first, stopAt };
}

/** The last moment at which a pod can be told to stop and still get its whole grace period. */
export function findLastWholeGrace(pod: Pod, deadline = Number.POSITIVE_INFINITY): number {
  return deadline - pod.graceSeconds * SECOND - MARGIN;
}

/** The moment from which a pod is told to stop, whatever its budget or its annotations say. */
export function findLastCall(pod: Pod, { deadline, holdsUntil = 0, stopAt }: Deadlines): number {
  return Math.min(stopAt ?? Number.POSITIVE_INFINITY, Math.max(holdsUntil, findLastWholeGrace(pod, deadline)));
}
