import { computeSizeAfterRemovals } from '../../cluster/cluster-state.ts';
import type { NodePool } from '../../cluster/node-pool.ts';
import { findListedPool } from '../../config/settings.ts';
import { hold } from '../../planner/blocker.ts';
import { findPoolSleep, findSleep } from '../../sleep/schedule.ts';
import type { Candidate, DisruptionRules, PoolTerms } from '../candidate.ts';
import type { Method } from '../method.ts';

const RULES: DisruptionRules = {
  reason: 'sleep',
  class: 'eventual',
  isExplicit: false,
  heedsWindows: false,
  stopsPods: true,
  findWithdrawal: ({ pauses }, record, config, now) => {
    const listed = findListedPool(config, record.pool);
    return findPoolSleep(findSleep(config, pauses, now), listed) ? undefined : hold('awake');
  },
};

/** Every node of the pools that sleep. They go together, so that no pod is moved only to be stopped there. */
export const sleep: Method = {
  name: 'sleep',
  rules: RULES,
  findCandidates: ({ state, bounds, decommissions }) => [
    ...state.scalablePools.flatMap((pool) => {
      const { ceiling } = bounds.get(pool) ?? {};
      // A ceiling is above zero where another writer keeps putting the group's minimum back.
      return pool.scaling.sleep && ceiling !== undefined
        ? nameNodes(pool, ceiling, computeSizeAfterRemovals(state, pool))
        : [];
    }),
    ...decommissions.filter(({ nodes }) => nodes === 'sleep').flatMap(({ pool }) => nameNodes(pool)),
  ],
};

function nameNodes({ name, nodes }: NodePool, floor = 0, size = 0): Candidate[] {
  const surplus = floor > 0 ? { size: size - floor, blocker: hold('at-minimum') } : undefined;
  const terms: PoolTerms = { rules: RULES, pool: name, floor, surplus, needsRoom: false };
  return nodes.map((stateNode) => ({ stateNode, terms }));
}
