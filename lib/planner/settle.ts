import type { Scene } from '../cluster/cluster-state.ts';
import type { Pod } from '../cluster/pod.ts';
import { withDrainRecord } from '../cluster/state-node.ts';
import { withUnneededSince } from '../cluster/taints.ts';
import { decideShrinking } from '../disruption/shrinking.ts';
import { takeBackAndGrow } from '../disruption/take-back.ts';
import { MINUTE } from '../primitives/time.ts';
import type { Supply } from '../provisioning/next-nodes.ts';
import { decideGrowth, type Growth } from '../provisioning/scale-up.ts';
import type { Action } from './plan.ts';
import { movesNode, type NodeDecision } from './pool-plan.ts';

/**
 * Decides on growth and on each node. Cordoning a node changes where other pods fit, so after every round that
 * begins a removal it all is decided again, as the next pass would. That pass then finds nothing to change.
 */
export function settle(observed: Scene, brake: Action | undefined): { growth: Growth; nodes: NodeDecision[] } {
  const first = takeBackAndGrow(observed);
  const moved = [...first.takenBack];
  let { scene, growth } = first;
  for (;;) {
    const grows =
      first.takenBack.length > 0 ||
      scene.supplies.some((each) => growth.order.of(each) > 0 && !isRefusing(each, scene.now));
    const nodes = decideShrinking(scene, { awaited: growth.awaited, brake, grows }).filter(
      ({ node }) => !moved.some((each) => each.node.name === node.name),
    );
    const begun = nodes.filter(movesNode);
    if (begun.length === 0) return { growth, nodes: [...moved, ...nodes] };
    moved.push(...begun);
    const stateNodes = scene.stateNodes.map((stateNode) => {
      const record = begun.find(({ node }) => node === stateNode.node)?.record;
      return record
        ? withDrainRecord({ ...stateNode, node: withUnneededSince(stateNode.node, undefined) }, record)
        : stateNode;
    });
    scene = { ...scene, stateNodes };
    if (scene.pending.some(mindsTaints)) growth = decideGrowth(scene);
  }
}

/** No pending pod was to go to a node that is now cordoned, so only its leaving a count of spread can matter. */
function mindsTaints({ requirements }: Pod): boolean {
  return requirements.spread.some(({ honorsTaints }) => honorsTaints);
}

/** A pool that is asked in vain on every pass must not keep all the others from shrinking. */
function isRefusing({ pool: { state } }: Supply, now: number): boolean {
  return now < (state.refusedAt ?? 0) + 5 * MINUTE;
}
