import type { ClusterState } from '../../cluster/cluster-state.ts';
import { findNodePool } from '../../cluster/cluster-state.ts';
import { type BadCondition, describeCondition } from '../../cluster/conditions.ts';
import type { NodePool } from '../../cluster/node-pool.ts';
import { isDueForRepair, type StateNode } from '../../cluster/state-node.ts';
import { repairs } from '../../config/settings.ts';
import { type Blocker, hold, markBlocked } from '../../planner/blocker.ts';
import { formatTime } from '../../primitives/time.ts';
import { findNodeRules } from '../../providers/kinds.ts';
import type { Candidate } from '../candidate.ts';
import type { Method } from '../method.ts';
import { planRepair, REPAIR_RULES } from '../repair.ts';
import { listReplaced } from './replacing.ts';

/** The nodes that have had a bad condition for too long. Every other unhealthy one is told why it stays. */
export const repair: Method = {
  name: 'repair',
  rules: REPAIR_RULES,
  planSurge: planRepair,
  findCandidates: (context) => [...listReplaced(context, 'repair'), ...listUnrepaired(context.state)],
};

function listUnrepaired(state: ClusterState): Candidate[] {
  if (!repairs(state.config)) return [];
  return state.nodes.flatMap((stateNode) => {
    const { badCondition, condition, node } = stateNode;
    if (!badCondition || condition === 'leaving' || node.compute !== 'ec2') return [];
    const pool = findNodePool(state, stateNode);
    const blocker = explainStay(stateNode, badCondition, pool, state);
    const terms = { rules: REPAIR_RULES, pool: pool?.name, floor: 0, needsRoom: false };
    return blocker ? { stateNode, terms, blocker } : [];
  });
}

function explainStay(
  stateNode: StateNode,
  condition: BadCondition,
  pool: NodePool | undefined,
  { now, scalingData }: ClusterState,
): Blocker | undefined {
  const fault = describeCondition(condition);
  const { group, node } = stateNode;
  if (pool?.scaling?.isRepaired) {
    const outlook = Number.isFinite(condition.dueAt)
      ? `it goes from ${formatTime(condition.dueAt)}`
      : 'nothing says since when';
    return isDueForRepair(stateNode, now) ? undefined : hold('node-unhealthy', `${fault}; ${outlook}`);
  }
  const other = group
    ? scalingData.pools.find((each) => each.group === group.name)?.repairedBy
    : findNodeRules(node)?.sizedBy;
  if (other) return hold('not-repaired', `${fault}; that is for ${other} to do`);
  if (pool?.config?.repair === false) return hold('not-repaired', `${fault}; its pool has "repair: false"`);
  if (!group) return hold('not-repaired', `${fault}; it is in no group that could replace it`);
  // Otherwise its pool sleeps or is being decommissioned, which sees to the node.
  return pool?.scalingFailure && markBlocked(pool.scalingFailure.blocker, false);
}
