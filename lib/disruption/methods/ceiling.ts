import type { ClusterState } from '../../cluster/cluster-state.ts';
import { computeSizeAfterRemovals } from '../../cluster/cluster-state.ts';
import { readRemovalReason } from '../../cluster/formats/drain-record.ts';
import type { ScalablePool } from '../../cluster/node-pool.ts';
import { weighNodes } from '../../cluster/state-node.ts';
import { findListedPool } from '../../config/settings.ts';
import { hold } from '../../planner/blocker.ts';
import { findCeiling } from '../../signals/ceiling.ts';
import { countPoolBudget } from '../budgets.ts';
import type { Candidate, DisruptionRules, PoolTerms } from '../candidate.ts';
import type { Method } from '../method.ts';

const RULES: DisruptionRules = {
  reason: 'ceiling',
  class: 'eventual',
  isExplicit: false,
  heedsWindows: false,
  findWithdrawal: (_view, record, config, now) => {
    const listed = findListedPool(config, record.pool);
    return (listed?.pin ?? findCeiling(listed ?? {}, now)) === undefined ? hold('window-closed') : undefined;
  },
};

/** The nodes of a pool that is larger than a window or its pin allows. Their pods may be left pending. */
export const ceiling: Method = {
  name: 'ceiling',
  rules: RULES,
  findCandidates: ({ state, bounds }) =>
    [...bounds].flatMap(([pool, { ceiling: size }]) =>
      size === undefined || state.busy ? [] : findExcess(state, pool, size),
    ),
};

function findExcess(state: ClusterState, pool: ScalablePool, size: number): Candidate[] {
  const { name, nodes } = pool;
  const current = computeSizeAfterRemovals(state, pool);
  if (current < size) return [];
  // Instances that are still to come may never, and a zone that is shifted away serves nobody, so no node goes for them.
  const serving = nodes.filter(({ condition, shift }) => condition !== 'leaving' && !shift);
  const surplus = Math.min(current, weighNodes(serving)) - size;
  const terms: PoolTerms = {
    rules: RULES,
    pool: name,
    floor: size,
    surplus: { size: surplus, blocker: hold('at-minimum') },
    budget: countPoolBudget(pool),
    needsRoom: false,
    isMarked: size === 0,
  };
  const named = nodes.filter(
    (each) => weighNodes([each]) <= surplus || readRemovalReason(each.record) === RULES.reason,
  );
  return named.map((stateNode) => ({ stateNode, terms, detail: `it is to have ${size}` }));
}
