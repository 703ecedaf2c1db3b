// The scheduler sends a pod to the emptiest node, so the order in which nodes are drained decides which pods end up together.

import { measureSize } from '../../cluster/resources.ts';
import { compareBy, sumBy } from '../../primitives/collections.ts';
import type { Random } from '../../primitives/random.ts';
import type { DrainTrials } from './drain-trials.ts';
import type { Source } from './scope.ts';

/** Those with the largest pods first, while there is most room. Or by how much memory their pods have to a core. */
export function listDrainOrders(sources: Source[], trials: DrainTrials): [Source[], ...Source[][]] {
  const described = sources.map((source) => {
    const queued = trials.listQueued(source.stateNode);
    return {
      source,
      largest: Math.max(0, ...queued.map(({ pod }) => measureSize(pod.requirements.requests))),
      ratio: sumBy(queued, ({ group }) => group.memory) / (sumBy(queued, ({ group }) => group.cpu) || 1),
    };
  });
  const sortBy = (key: 'largest' | 'ratio'): Source[] =>
    described.toSorted(compareBy((each) => -each[key])).map(({ source }) => source);
  return [sortBy('largest'), sortBy('ratio'), sortBy('ratio').reverse()];
}

/** Puts one of the nodes that are removed in another place. */
export function varyOrder(order: Source[], removed: Source[], random: Random): Source[] {
  const moved = random.pick(removed);
  const others = order.filter((source) => source !== moved);
  return moved ? others.toSpliced(random.below(order.length), 0, moved) : order;
}
