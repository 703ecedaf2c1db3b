import type { ClusterState } from '../cluster/cluster-state.ts';
import { replaceNodes } from '../cluster/cluster-state.ts';
import type { NodePool } from '../cluster/node-pool.ts';
import { isRetirable } from '../cluster/node-pool.ts';
import { allowsRetirement } from '../config/settings.ts';
import type { Blocker } from '../planner/blocker.ts';
import { hold } from '../planner/blocker.ts';
import { listDistinct } from '../primitives/collections.ts';
import { findConfiguredRules, isMeantBy } from '../providers/kinds.ts';
import { planSleepByLimit } from '../sleep/limits.ts';
import type { DecommissionPlan } from './decommission-plan.ts';
import { findOrphans } from './orphans.ts';
import { planStage } from './stages.ts';

export interface Decommissions {
  /** One for each pool that was listed, whether or not anything asks for it to go. */
  plans: DecommissionPlan[];
  /** The listed pools that are to go and were not found. */
  gone: NodePool[];
  /** What there is to say about the cluster. */
  remarks: Blocker[];
}

export function planDecommissions(state: ClusterState): Decommissions {
  const { config, scalingData, pools } = state;
  const { listing } = scalingData;
  if (!listing) return { plans: [], gone: [], remarks: [] };
  const retirable = pools.filter(isRetirable);
  const unlisted = listing.error ? hold('call-failed', listing.error) : undefined;
  if (!allowsRetirement(config)) {
    const plans = config.sleep ? retirable.map((pool) => planSleepByLimit(pool, state)) : [];
    return { plans: listDistinct(plans), gone: [], remarks: listDistinct([config.sleep && unlisted]) };
  }
  const orphans = findOrphans(retirable, listing, state);
  const isGone = ({ config: listed }: NodePool): boolean =>
    listed?.decommission === true &&
    !findConfiguredRules(listed)?.findListingError?.(listing) &&
    !listing.resources.some((resource) => isMeantBy(listed, resource));
  return {
    plans: retirable.map(
      (pool) =>
        (orphans.found.has(pool) ? undefined : planSleepByLimit(pool, state)) ??
        planStage(pool, orphans, listing, state),
    ),
    gone: pools.filter(isGone),
    remarks: listDistinct([unlisted, orphans.doubt]),
  };
}

/** The cluster as the later stages are to see it: a pool that is going is neither scaled nor counted on for room. */
export function excludeRetiring(state: ClusterState, { plans, gone }: Decommissions): ClusterState {
  const retiring = [...plans.filter(({ isRetiring }) => isRetiring).map(({ pool }) => pool), ...gone];
  const stays = (pool: NodePool): boolean =>
    !retiring.some((each) => each === pool || (pool.group && each.group === pool.group));
  const nodes = retiring.flatMap((pool) => pool.nodes).map((stateNode) => ({ ...stateNode, isRetiring: true }));
  return {
    ...replaceNodes(state, nodes),
    pools: state.pools.map((pool) => (stays(pool) ? pool : { ...pool, scaling: undefined, scalingFailure: undefined })),
    scalablePools: state.scalablePools.filter(stays),
  };
}
