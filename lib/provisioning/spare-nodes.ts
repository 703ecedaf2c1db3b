import { isPresent } from '../cluster/pod.ts';
import type { Resources } from '../cluster/resources.ts';
import { nodesFilledBy } from '../scheduling/bin-packing.ts';
import type { Pool } from './pool-scaling.ts';

/**
 * The size that a pool keeps whatever is pending. Spare nodes are counted beyond what its pods would fill, not as
 * empty ones: the scheduler prefers an empty node, so keeping one empty would buy a node for every pod.
 */
export function floorOf({ min, max, spare, stateNodes }: Pool, room: Resources): number {
  if (spare === 0) return min;
  const occupied = stateNodes.filter(({ pods }) => pods.some(isPresent));
  const filled = nodesFilledBy(
    occupied.flatMap(({ pods }) => pods.filter(isPresent)),
    room,
  );
  return Math.max(min, Math.min(max, Math.min(filled, occupied.length) + spare));
}
