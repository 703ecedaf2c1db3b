import type { ClusterState } from '../cluster/cluster-state.ts';
import { isUnstored } from '../cluster/formats/pool-state.ts';
import type { NodePool } from '../cluster/node-pool.ts';
import { toPoolSubject } from '../cluster/node-pool.ts';
import { formatPodName } from '../cluster/pod.ts';
import type { Decommissions } from '../decommission/decommission.ts';
import type { DecommissionPlan } from '../decommission/decommission-plan.ts';
import { isCutShort } from '../disruption/candidate.ts';
import { compareBy, listDistinct } from '../primitives/collections.ts';
import { block, hold, markBlocked } from './blocker.ts';
import { measureCost, measureDemand, measureUnhealthy } from './measures.ts';
import type { PoolsPlan } from './pools-plan.ts';
import type { ScalingResults } from './scaling-plan.ts';
import { planScaling } from './scaling-plan.ts';

/** Puts the results together, pool by pool and in an order that does not depend on that of any listing. */
export function assemblePlan(
  state: ClusterState,
  results: ScalingResults & { decommissions: Decommissions },
): PoolsPlan {
  const { config, healthGate } = state;
  const { decommissions, scaleUp, consolidation, nodes } = results;
  const pods = [...(config.scaling.enabled || state.sleep ? state.ignoredPods : []), ...scaleUp.unhelped];
  const isActive = ({ pool, actions, change }: DecommissionPlan): boolean =>
    actions.length > 0 || isUnstored(change, pool.lifecycle.state);
  return {
    cluster: config.id,
    measures: [
      ...measureDemand(state, scaleUp, pods),
      ...measureCost(state),
      ...measureUnhealthy(state),
      ...(consolidation.saved === undefined ? [] : [{ name: 'HourlySavings', value: consolidation.saved } as const]),
    ],
    loads: [...results.sizing.signals.values()].flatMap(({ loads }) => loads),
    consolidation: consolidation.state,
    remarks: [
      ...state.pools.toSorted(compareBy(({ name }) => name)).flatMap(describeFailure),
      ...decommissions.remarks.map((blocker) => ({ blocker })),
      ...decommissions.gone.map(({ name }) => ({ pool: name, blocker: hold('pool-gone') })),
      ...listDistinct([healthGate, scaleUp.wave, consolidation.remark]).map((blocker) => ({ blocker })),
      ...describeUndecided(state, results),
    ],
    decommissions: decommissions.plans.filter(isActive),
    scaling: state.scalablePools.map((pool) => planScaling(pool, results, state)),
    nodes: nodes.toSorted(
      compareBy(
        ({ pool = '' }) => pool,
        ({ node }) => node.name,
      ),
    ),
    standings: consolidation.nodes,
    pods: pods.sort(compareBy(({ pod }) => formatPodName(pod))),
  };
}

function describeFailure(pool: NodePool): PoolsPlan['remarks'] {
  const { scalingFailure } = pool;
  return scalingFailure ? [{ ...toPoolSubject(pool), blocker: markBlocked(scalingFailure.blocker) }] : [];
}

function describeUndecided({ scalingData }: ClusterState, { scaleUp, nodes }: ScalingResults): PoolsPlan['remarks'] {
  const { isCutShort: isLate, pools, listing } = scalingData;
  const unread = isLate ? [pools, listing?.resources ?? []].map((all) => all.filter(({ error }) => error).length) : [];
  const counts = {
    'pools to read': Math.max(0, ...unread),
    'pending pods': scaleUp.deferred.length,
    'nodes to remove': nodes.filter(isCutShort).length,
  };
  const left = Object.entries(counts).flatMap(([what, count]) => (count > 0 ? `${what}: ${count}` : []));
  return left.length > 0 ? [{ blocker: block('pass-cut-short', left.join(', ')) }] : [];
}
