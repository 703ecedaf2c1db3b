// The order in which the pods of a drained node come back to the scheduler. They are evicted largest first, and critical ones
// only when the others are gone.

import type { ClusterState } from '../../cluster/cluster-state.ts';
import { measureSize } from '../../cluster/resources.ts';
import { compareForEviction, findTier } from '../../drain/evictions.ts';
import type { QueuedPod } from '../../packing/scheduler-model.ts';
import { compareBy } from '../../primitives/collections.ts';
import { Counts } from '../../primitives/counts.ts';
import { Random } from '../../primitives/random.ts';

/** These replace a pod as soon as it is told to stop. Others may wait until it is gone. */
const PROMPT_CONTROLLERS = ['ReplicaSet', 'ReplicationController'];
/** The others come afterwards, in any order. Every so many trials have the worst: the smallest first. */
const SMALLEST_FIRST = 4;

export function queueEvicted(queue: QueuedPod[], trial: number, state: ClusterState): QueuedPod[] {
  const [random, evicted] = [new Random(trial), new Counts<object>()];
  return queue
    .toSorted((a, b) => compareForEviction(a.pod, b.pod))
    .map((queued, place) => {
      const { pod } = queued;
      const isHeld = state.findPodDisruptionBudgets(pod).some((budget) => evicted.change(budget, 1) > budget.allowed);
      const isLate = isHeld || !PROMPT_CONTROLLERS.includes(pod.controller ?? '');
      const lateTurn = trial % SMALLEST_FIRST === 0 ? measureSize(pod.requirements.requests) : random.next();
      return { queued, isLate, turn: isLate ? lateTurn : place };
    })
    .sort(
      compareBy(
        ({ queued }) => findTier(queued.pod),
        ({ isLate }) => isLate,
        ({ turn }) => turn,
      ),
    )
    .map(({ queued }) => queued);
}
