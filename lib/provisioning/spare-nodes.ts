import type { ClusterState } from '../cluster/cluster-state.ts';
import type { ScalablePool } from '../cluster/node-pool.ts';
import { measureShifted } from '../cluster/node-pool.ts';
import { isPresent } from '../cluster/pod.ts';
import { weighNodes } from '../cluster/state-node.ts';
import { countNodesFilled } from '../scheduling/bin-packing.ts';
import { mergeSiblings, type Siblings, shareFloor } from './siblings.ts';

export function computeSpareFloors(siblings: Siblings, state: ClusterState): Map<ScalablePool, number> {
  const [newest] = siblings.pools;
  const floor = computeSpareFloor(mergeSiblings(siblings));
  return newest.scaling.hasSiblings ? shareFloor(siblings, floor, state) : new Map([[newest, floor]]);
}

/**
 * The size that a pool keeps for its minimum and its spare nodes. Those are counted beyond what its pods would fill,
 * not as empty ones: the scheduler prefers an empty node, so keeping one empty would launch a node for every pod.
 */
function computeSpareFloor(pool: ScalablePool): number {
  const { min, max, spare, room, weight } = pool.scaling;
  if (spare === 0) return min;
  const occupied = pool.nodes.filter(({ pods, shift }) => pods.some(isPresent) && !shift);
  const filled = countNodesFilled(
    occupied.flatMap(({ pods }) => pods.filter(isPresent)),
    room,
  );
  return Math.max(
    min,
    Math.min(max, Math.min(filled * weight, weighNodes(occupied)) + spare * weight + measureShifted(pool)),
  );
}
