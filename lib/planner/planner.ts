// The stages of a pass, in order. Each returns a new value and changes none that it is given.

import type { ClusterSnapshot } from '../cluster/snapshot.ts';
import { watchesPools } from '../config/features.ts';
import type { ClusterConfig } from '../config/schema.ts';
import { sizesPools } from '../config/settings.ts';
import { excludeRetiring, planDecommissions } from '../decommission/decommission.ts';
import type { NodePlan } from '../disruption/candidate.ts';
import { isCutShort, movesNode } from '../disruption/candidate.ts';
import { planConsolidation } from '../disruption/consolidation/consolidate.ts';
import { disrupt, markCrowdedAsBlocked } from '../disruption/disrupt.ts';
import { planDrainsUnderWay } from '../disruption/force.ts';
import type { DisruptionContext } from '../disruption/method.ts';
import { findCandidates } from '../disruption/methods/registry.ts';
import type { Cancellations } from '../disruption/validation.ts';
import { cancelRemovals, listRemovals, restoreNode, validateRemovals } from '../disruption/validation.ts';
import { listRetractable } from '../drain/removal-record.ts';
import type { ScaleUp } from '../provisioning/scale-up.ts';
import { addsNodes, findNodesForPods, listHelpedPods, planScaleUp } from '../provisioning/scale-up.ts';
import { shareLimits } from '../provisioning/siblings.ts';
import { assemblePlan } from './assemble.ts';
import { hold } from './blocker.ts';
import { buildClusterState } from './build-state.ts';
import type { PoolsPlan } from './pools-plan.ts';
import { computeSizeBounds } from './size-bounds.ts';

/** What a pass does about a cluster's pools and their nodes. Undefined if it has no pool to look after. */
export function planPools(snapshot: ClusterSnapshot, config: ClusterConfig, now: number): PoolsPlan | undefined {
  const { scalingData } = snapshot;
  if (!scalingData || !(sizesPools(config) || scalingData.listing)) return undefined;
  // They were then read only for the jobs that observe.
  if (config.allJobs && !watchesPools(config)) return undefined;

  const observed = buildClusterState(snapshot, scalingData, config, now);
  const decommissions = planDecommissions(observed);
  const state = shareLimits(excludeRetiring(observed, decommissions));
  const sizing = computeSizeBounds(state);
  const context: DisruptionContext = { ...sizing, state, decommissions: decommissions.plans, isScalingUp: false };

  // Cancelling comes first, since a new drain may count on the room and the budget that it frees.
  const candidates = findCandidates(context, 'eventual');
  const halted = validateRemovals(context, 'eventual', candidates);
  const cancelled = validateGraceful({ ...context, state: halted.state });
  const underWay = planDrainsUnderWay({ ...context, state: cancelled.state });

  // What has to go gets its room and its replacements. What only saves money makes do with the rest.
  const eventual = disrupt({ ...context, state: cancelled.state }, 'eventual', candidates);
  // Those drains may take a pool to its minimum, which a scale-down that is under way would then pass.
  const displaced = validateGraceful({ ...context, state: eventual.state });
  const provisioned = provision({ ...context, state: displaced.state });
  const uncordoned = [...cancelled.plans, ...displaced.plans, ...provisioned.plans];
  const saving = {
    ...context,
    state: provisioned.state,
    isScalingUp: uncordoned.length > 0 || addsNodes(provisioned.state, provisioned.scaleUp),
  };
  const consolidation = planConsolidation(saving, provisioned.scaleUp, uncordoned);
  const { scaleUp, plans: graceful } = disruptGracefully({ ...saving, consolidation }, provisioned.scaleUp, uncordoned);

  const helped = listHelpedPods(eventual.state, scaleUp);
  const nodes = [...halted.plans, ...markCrowdedAsBlocked(eventual, helped), ...underWay, ...uncordoned, ...graceful];
  return assemblePlan(state, {
    decommissions,
    sizing,
    scaleUp: { ...scaleUp, plan: consolidation.scaleUp ?? scaleUp.plan },
    consolidation,
    nodes,
    crowded: eventual.crowded,
  });
}

function validateGraceful(context: DisruptionContext): Cancellations {
  // Most passes have none, and naming every node is not free.
  const candidates = listRemovals(context, 'graceful').length > 0 ? findCandidates(context, 'graceful') : [];
  return validateRemovals(context, 'graceful', candidates);
}

/** Uncordons the nodes that are being scaled down and that pending pods need, and scales up for the pods that are left. */
function provision(context: DisruptionContext): Cancellations & { scaleUp: ScaleUp } {
  const { state, bounds } = context;
  const scaleUp = planScaleUp(state, bounds);
  const going = scaleUp.isShort ? listRetractable(listRemovals(context, 'graceful'), state.now) : [];
  if (going.length === 0) return { state, plans: [], scaleUp };

  const needed = findNodesForPods(
    state,
    bounds,
    scaleUp,
    going.map((stateNode) => restoreNode(stateNode, state.now)),
  );
  if (needed.size === 0) return { state, plans: [], scaleUp };
  const blockers = going
    .filter(({ node }) => needed.has(node.name))
    .map((each) => [each, hold('pods-pending')] as const);
  const cancelled = cancelRemovals(state, 'graceful', new Map(blockers));
  const rest = provision({ ...context, state: cancelled.state });
  return { ...rest, plans: [...cancelled.plans, ...rest.plans] };
}

/**
 * Cordoning a node changes where other pods fit, so after every round that begins a removal it all is decided again,
 * as the next pass would. That pass then finds nothing to change.
 */
function disruptGracefully(
  context: DisruptionContext,
  first: ScaleUp,
  uncordoned: NodePlan[],
): { scaleUp: ScaleUp; plans: NodePlan[] } {
  // A node may be needed by a pod that has not been looked at.
  if (first.deferred.length > 0) return { scaleUp: first, plans: [] };
  const begun: NodePlan[] = [];
  const spared = new Set(uncordoned.map(({ node }) => node.name));
  for (let [{ state }, scaleUp] = [context, first]; ; ) {
    const round = { ...context, state, isScalingUp: spared.size > 0 || addsNodes(state, scaleUp) };
    const candidates = findCandidates(round, 'graceful').filter(({ stateNode }) => !spared.has(stateNode.node.name));
    const result = disrupt(round, 'graceful', candidates, scaleUp.nominated);
    if (!result.plans.some(movesNode))
      return { scaleUp, plans: [...begun, ...result.plans.filter(({ node }) => !spared.has(node.name))] };

    begun.push(...result.plans.filter(movesNode));
    state = result.state;
    // No pending pod was to go to a node that is now cordoned, so only its leaving a count of spread can matter.
    const mindsTaints = state.pendingPods.some(({ requirements }) =>
      requirements.spread.some(({ honorsTaints }) => honorsTaints),
    );
    if (mindsTaints && !context.consolidation?.scaleUp) scaleUp = planScaleUp(state, context.bounds);
    if (scaleUp.deferred.length > 0 || result.plans.some(isCutShort))
      return { scaleUp, plans: [...begun, ...result.plans.filter(isCutShort)] };
  }
}
