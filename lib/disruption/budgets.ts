import type { ClusterState } from '../cluster/cluster-state.ts';
import type { NodePool } from '../cluster/node-pool.ts';
import { toRecoveryBlocker } from '../cluster/zonal-shifts.ts';
import type { Budget } from '../config/budget.ts';
import { countAllowed } from '../config/budget.ts';
import type { Blocker } from '../planner/blocker.ts';
import { hold } from '../planner/blocker.ts';
import type { DisruptionClass, PoolTerms } from './candidate.ts';

export const DEFAULT_BUDGET: Budget = { percent: 10 };

/** A node that is being drained, or is about to be. */
export interface Disruption {
  pool: string | undefined;
  hasPods: boolean;
}

/**
 * How many nodes may be disrupted at a time. Interruptions count against every budget, and wait for none.
 * https://karpenter.sh/docs/concepts/disruption/#nodepool-disruption-budgets
 */
export interface DisruptionBudget {
  nodes: number;
  covers(disruption: Disruption): boolean;
  blocker: Blocker;
}

/** The cluster's budgets for one class. */
export function listClusterBudgets(
  state: ClusterState,
  wanted: DisruptionClass,
  allTerms: PoolTerms[],
): DisruptionBudget[] {
  // A zone that has come back may fail again, so what was launched in its place goes slowly.
  const recovering = state.zonalShifts.ended.map((shift) => {
    const blocker = toRecoveryBlocker(shift, state.config);
    return { nodes: 1, covers: () => true, blocker: { ...blocker, detail: `${blocker.detail}, 1 at a time` } };
  });
  return [...listConfiguredBudgets(state, wanted, allTerms), ...recovering];
}

function listConfiguredBudgets(
  { config, nodes }: ClusterState,
  wanted: DisruptionClass,
  allTerms: PoolTerms[],
): DisruptionBudget[] {
  if (wanted === 'graceful') {
    const { maxNodes, maxDrains } = config.scaling.scaleDown;
    return [
      { nodes: maxNodes, covers: () => true, blocker: hold('waiting-for-turn', `${maxNodes} at a time`) },
      {
        nodes: maxDrains,
        covers: ({ hasPods }) => hasPods,
        blocker: hold('waiting-for-turn', `${maxDrains} with pods at a time`),
      },
    ];
  }
  const size = nodes.filter(({ node }) => node.compute === 'ec2').length;
  const { budget } = config.retirement;
  // A pool's own budget is not cut down by a default.
  const limit = budget
    ? countAllowed(budget, size)
    : Math.max(countAllowed(DEFAULT_BUDGET, size), ...allTerms.map((terms) => terms.budget ?? 0));
  return [
    { nodes: limit, covers: () => true, blocker: hold('waiting-for-budget', `${limit} at a time in the cluster`) },
  ];
}

/** How many of a pool's nodes may go at a time, if it has a budget of its own. */
export function countPoolBudget({ config, nodes }: Pick<NodePool, 'config' | 'nodes'>): number | undefined {
  return config?.budget && countAllowed(config.budget, nodes.length);
}

export function listPoolBudgets({ pool, budget }: PoolTerms): DisruptionBudget[] {
  if (budget === undefined) return [];
  const blocker = hold('waiting-for-budget', `${budget} at a time in the pool`);
  return [{ nodes: budget, covers: (disruption) => disruption.pool === pool, blocker }];
}
