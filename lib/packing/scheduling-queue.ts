// The order in which the scheduler tries pending pods again: by priority, and then as it tried them last.
// https://github.com/kubernetes/kubernetes/blob/release-1.34/pkg/scheduler/framework/plugins/queuesort/priority_sort.go

import { compareBy } from '../primitives/collections.ts';
import type { Random } from '../primitives/random.ts';
import type { PodGroups } from './pod-groups.ts';
import type { QueuedPod } from './scheduler-model.ts';

/** By how many places a pod may be out of its turn. */
const SLIP = 8;

export function queuePods(groups: PodGroups, random: Random): QueuedPod[] {
  const queued = groups.all.flatMap((group) => group.pods.map((pod) => ({ pod, group, chance: random.next() })));
  return queued
    .sort(
      compareBy(
        ({ pod }) => pod.resourceVersion ?? 0,
        ({ pod }) => pod.createdAt,
        ({ chance }) => chance,
      ),
    )
    .map(({ pod, group }, place) => ({
      pod,
      group,
      turn: place + SLIP * random.next(),
    }))
    .sort(
      compareBy(
        ({ pod }) => -pod.priority,
        ({ turn }) => turn,
      ),
    );
}
