import type { ClusterState } from '../cluster/cluster-state.ts';
import { findScalablePool } from '../cluster/cluster-state.ts';
import type { StateNode } from '../cluster/state-node.ts';
import { isMarkedRetiring, isMarkedUnneeded, readUnneededSince } from '../cluster/taints.ts';
import { sizesPools } from '../config/settings.ts';
import type { NodeAction } from '../planner/actions.ts';
import type { Candidate, DisruptionClass, NodePlan } from './candidate.ts';
import type { Verdict } from './engine.ts';
import type { DisruptionContext } from './method.ts';
import { createOwnershipTest } from './ownership.ts';

/** Taints the nodes that wait to go, so that pods avoid them, and takes the taint off the others. */
export function planMarks(
  context: DisruptionContext,
  disruptionClass: DisruptionClass,
  named: Candidate[],
  verdicts: Verdict[],
): NodePlan[] {
  const { state } = context;
  const isOurs = createOwnershipTest(context);
  const candidates = new Map(named.map((candidate) => [candidate.stateNode.node.name, candidate]));
  const decided = new Map(verdicts.map((verdict) => [verdict.candidate, verdict]));
  return state.nodes.flatMap((stateNode) => {
    const candidate = candidates.get(stateNode.node.name);
    const verdict = candidate && decided.get(candidate);
    // A node that is cordoned now needs no taint.
    if (verdict && !verdict.blocker) return [];
    const action =
      disruptionClass === 'graceful' ? markUnneeded(stateNode, verdict, state) : markRetiring(stateNode, candidate);
    if (!action || !isOurs(stateNode)) return [];
    const pool = candidate?.terms.pool ?? findScalablePool(state, stateNode)?.name;
    return { node: stateNode.node, pool, class: disruptionClass, actions: [action] };
  });
}

function markUnneeded(
  { node }: StateNode,
  verdict: Verdict | undefined,
  { config, now }: ClusterState,
): NodeAction | undefined {
  if (verdict?.isUnneeded || verdict?.candidate.terms.isMarked)
    return readUnneededSince(node, now) === undefined ? { type: 'mark-unneeded', reason: 'node-unneeded' } : undefined;
  // Where no pool is sized, what becomes of the timers on nodes is for the cleanup to say.
  return isMarkedUnneeded(node) && sizesPools(config) ? { type: 'mark-needed', reason: 'node-needed' } : undefined;
}

function markRetiring({ node }: StateNode, candidate: Candidate | undefined): NodeAction | undefined {
  if (!candidate?.terms.isMarked)
    return isMarkedRetiring(node) ? { type: 'unmark-retiring', reason: 'node-needed' } : undefined;
  const { stateNode, terms, detail } = candidate;
  const needsMark = !isMarkedRetiring(node) && stateNode.condition !== 'leaving' && node.compute === 'ec2';
  return needsMark ? { type: 'mark-retiring', reason: terms.rules.reason, detail } : undefined;
}
