// Whether a removal that has begun may go on, as a pass sees it: the whole cluster, once a minute.

import type { ClusterState } from '../cluster/cluster-state.ts';
import { replaceNodes } from '../cluster/cluster-state.ts';
import { readRemovalReason } from '../cluster/formats/drain-record.ts';
import type { StateNode } from '../cluster/state-node.ts';
import { applyDrainRecord, findRemovalReason } from '../cluster/state-node.ts';
import { toCancellation } from '../drain/marks.ts';
import { isRetractable, retractRemoval } from '../drain/removal-record.ts';
import type { NodeAction } from '../planner/actions.ts';
import type { Blocker } from '../planner/blocker.ts';
import { hold } from '../planner/blocker.ts';
import { findNodeBlocker } from './blockers.ts';
import type { Candidate, DisruptionClass, NodePlan } from './candidate.ts';
import { findGate } from './gates.ts';
import type { DisruptionContext } from './method.ts';
import { findDisruptionRules } from './methods/registry.ts';
import { createOwnershipTest } from './ownership.ts';

/** The removals of a pass that are cancelled, and the cluster without them. */
export interface Cancellations {
  state: ClusterState;
  plans: NodePlan[];
}

/** Cancels the removals of one class that no method names any more, or that a blocker or a gate has come up against. */
export function validateRemovals(
  context: DisruptionContext,
  wanted: DisruptionClass,
  named: Candidate[],
): Cancellations {
  const { state } = context;
  const candidates = new Map(named.map((candidate) => [candidate.stateNode.node.name, candidate]));
  const blockers = listRemovals(context, wanted).flatMap((stateNode) => {
    const candidate = candidates.get(stateNode.node.name);
    const rules = candidate?.terms.rules ?? findDisruptionRules(readRemovalReason(stateNode.record));
    if (!rules || !stateNode.record || !isRetractable(stateNode.record, state.now)) return [];
    const blocker =
      findNodeBlocker(stateNode, rules, state.scalingData.namespaces) ??
      findGate(stateNode, rules, state) ??
      (candidate ? candidate.blocker : (state.findDisruptionPause(stateNode.record.pool) ?? hold('node-needed')));
    return blocker ? [[stateNode, blocker] as const] : [];
  });
  return cancelRemovals(state, wanted, new Map(blockers));
}

/** The nodes that this deployment is removing for the methods of one class. */
export function listRemovals(context: DisruptionContext, wanted: DisruptionClass): StateNode[] {
  const going = context.state.nodes.filter((each) => findDisruptionRules(findRemovalReason(each))?.class === wanted);
  return going.length > 0 ? going.filter(createOwnershipTest(context)) : [];
}

export function cancelRemovals(
  state: ClusterState,
  wanted: DisruptionClass,
  blockers: ReadonlyMap<StateNode, Blocker>,
): Cancellations {
  const cancelled = [...blockers].map(([stateNode, blocker]) => {
    const restored = restoreNode(stateNode, state.now);
    const actions: NodeAction[] = [{ type: 'uncordon', ...toCancellation(blocker) }];
    return {
      restored,
      plan: { node: stateNode.node, pool: stateNode.record?.pool, class: wanted, actions, record: restored.record },
    };
  });
  return {
    state: replaceNodes(
      state,
      cancelled.map(({ restored }) => restored),
    ),
    plans: cancelled.map(({ plan }) => plan),
  };
}

/** The node as it would be with its removal cancelled. */
export function restoreNode(stateNode: StateNode, now: number): StateNode {
  const { record } = stateNode;
  return { ...applyDrainRecord(stateNode, record && retractRemoval(record, now)), expectedPods: undefined };
}
