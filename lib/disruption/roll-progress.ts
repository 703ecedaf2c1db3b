// How a roll's new nodes are doing.

import type { ClusterState } from '../cluster/cluster-state.ts';
import type { PoolState } from '../cluster/formats/pool-state.ts';
import type { RollState } from '../cluster/formats/roll.ts';
import type { ScalablePool } from '../cluster/node-pool.ts';
import type { StateNode } from '../cluster/state-node.ts';
import type { Roll } from '../config/schema.ts';
import { findDrift } from './drift.ts';
import { followSize, identifyTarget } from './surge.ts';

/** Brings the stored roll up to date, or begins one, and notes if its new nodes have failed. */
export function reviewRoll(
  pool: ScalablePool,
  { retryAfter }: Roll,
  { config, now }: ClusterState,
): { state: RollState; failure: PoolState['rollFailure'] } {
  const { roll: stored, rollFailure } = pool.scaling.state;
  const target = identifyTarget(pool);
  const earlier = rollFailure?.target === target && now < rollFailure.at + retryAfter ? rollFailure : undefined;
  const followed = { ...followSize(pool, now), target, isRepair: undefined };
  if (!stored || stored.isRepair) return { state: { ...followed, since: now }, failure: earlier };

  const isFreshStart = stored.target !== target || earlier !== rollFailure;
  const state = { ...followed, since: isFreshStart ? now : stored.since };
  const cause = earlier ? undefined : findFailure(pool, state, now - config.scaling.launchTimeout);
  return { state, failure: cause === undefined ? earlier : { target, at: now, cause } };
}

export function isNewToRoll({ instance }: StateNode, { since }: RollState): boolean {
  return instance !== undefined && instance.launchedAt > since;
}

export function isInRequest({ instance }: StateNode, { launchedBy }: { launchedBy: number }): boolean {
  return instance !== undefined && instance.launchedAt <= launchedBy;
}

/** A node that has not been Ready since `readyBy` is given up. */
function findFailure(pool: ScalablePool, state: RollState, readyBy: number): string | undefined {
  const { unregistered, launches } = pool.scaling;
  const late = unregistered.find(({ launchedAt }) => launchedAt > state.since);
  if (late) return `${late.id} did not join`;
  for (const stateNode of pool.nodes.filter(
    (each) => isNewToRoll(each, state) && each.condition !== 'leaving' && !each.shift,
  )) {
    const { node, condition, lacks, hasFailedToStart } = stateNode;
    if (hasFailedToStart) return `${node.name} ${lacks}`;
    if (condition === 'unready' && node.kubeletSince <= readyBy) return `${node.name} is no longer Ready`;
    // Replacing it in turn would never end.
    const drift = findDrift(stateNode, pool);
    if (drift) return `${node.name} is new, and ${drift}`;
  }
  const { blocker, lastFailedAt = 0 } = launches;
  const hasFailed =
    blocker?.reason === 'launch-failed' || (blocker?.reason === 'backing-off' && lastFailedAt > state.since);
  return hasFailed ? blocker.detail : undefined;
}
