import type { ClusterState } from '../../cluster/cluster-state.ts';
import { findNodePool } from '../../cluster/cluster-state.ts';
import type { NodePool } from '../../cluster/node-pool.ts';
import { isRequested } from '../../cluster/pool-resource.ts';
import { findRemovalReason } from '../../cluster/state-node.ts';
import { allowsRetirement } from '../../config/settings.ts';
import type { DecommissionPlan } from '../../decommission/decommission-plan.ts';
import { hold } from '../../planner/blocker.ts';
import { groupBy } from '../../primitives/collections.ts';
import { countPoolBudget } from '../budgets.ts';
import type { Candidate, DisruptionRules, PoolTerms } from '../candidate.ts';
import type { Method } from '../method.ts';

const RULES: DisruptionRules = {
  reason: 'decommission',
  class: 'eventual',
  isExplicit: true,
  heedsWindows: true,
  findWithdrawal: ({ node }, { removal }, config) => {
    if (!allowsRetirement(config)) return hold('node-needed', 'retirement has been switched off');
    return removal?.isRequested && !isRequested(node.labels)
      ? hold('node-needed', 'the request was withdrawn')
      : undefined;
  },
};

/** The nodes of the pools that are being decommissioned, and those that are asked for one by one. */
export const decommission: Method = {
  name: 'decommission',
  rules: RULES,
  findCandidates: (context) => {
    const { state, decommissions } = context;
    if (!state.scalingData.listing || !allowsRetirement(state.config)) return [];
    const emptied = decommissions.filter(({ nodes }) => nodes === 'go');
    return [
      ...emptied.flatMap(({ pool, change }) => {
        const terms = {
          ...drawUpTerms(state, pool),
          isMarked: true,
          scalesUpSince: change.retirement?.since ?? state.now,
        };
        return pool.nodes.map((stateNode) => ({ stateNode, terms }));
      }),
      ...findRequested(state),
      ...decommissions.flatMap((plan) => findHalted(state, plan)),
    ];
  },
};

function findRequested(state: ClusterState): Candidate[] {
  const requested = groupBy(
    state.nodes.filter(({ node }) => isRequested(node.labels)),
    (stateNode) => findNodePool(state, stateNode),
  );
  return [...requested].flatMap(([pool, own]) => {
    const floor = state.scalablePools.find(({ group }) => group === pool?.group)?.scaling.min ?? 0;
    const terms = { ...drawUpTerms(state, pool), floor, isRequested: true, mayReplace: true };
    const busy = pool?.lifecycle?.resource.busy;
    const blocker =
      pool?.lifecycle?.blocker ??
      state.findDisruptionPause(pool?.name) ??
      (busy ? hold('pool-busy', busy) : state.busy);
    return own.map((stateNode) => ({ stateNode, terms, blocker }));
  });
}

/** The drains of a decommission that cannot go on, with what its pool says of that. */
function findHalted(state: ClusterState, { pool, actions: [said] }: DecommissionPlan): Candidate[] {
  if (!said) return [];
  const [terms, blocker] = [drawUpTerms(state, pool), hold(said.reason, said.detail)];
  return pool.nodes
    .filter((each) => findRemovalReason(each) === RULES.reason)
    .map((stateNode) => ({ stateNode, terms, blocker }));
}

function drawUpTerms({ config, now }: ClusterState, pool: NodePool | undefined): PoolTerms {
  return {
    rules: RULES,
    pool: pool?.name,
    floor: 0,
    budget: pool && countPoolBudget(pool),
    needsRoom: config.retirement.waitForRoom,
    scalesUpSince: now,
  };
}
