// How a roll's new nodes are doing.

import type { ClusterState } from '../cluster/cluster-state.ts';
import type { PoolState, RollState } from '../cluster/formats/pool-state.ts';
import type { ScalablePool } from '../cluster/node-pool.ts';
import { mayBeStarting } from '../cluster/startup.ts';
import type { StateNode } from '../cluster/state-node.ts';
import type { Roll } from '../config/schema.ts';
import type { Blocker } from '../planner/blocker.ts';
import { hold } from '../planner/blocker.ts';
import { findDrift } from './drift.ts';

/** Brings the stored roll up to date, or begins one from `size`, and notes if its new nodes have failed. */
export function reviewRoll(
  pool: ScalablePool,
  { retryAfter }: Roll,
  size: number,
  { config, now }: ClusterState,
): { state: RollState; failure: PoolState['rollFailure'] } {
  const { group, scaling } = pool;
  const { roll: stored, rollFailure } = scaling.state;
  const target = [scaling.launch.definition, ...(scaling.launch.images ?? [])].join();
  const earlier = rollFailure?.target === target && now < rollFailure.at + retryAfter ? rollFailure : undefined;
  if (!stored) return { state: { target, since: now, base: size, asked: group.desired }, failure: earlier };

  const isFreshStart = stored.target !== target || earlier !== rollFailure;
  const state = {
    ...stored,
    target,
    since: isFreshStart ? now : stored.since,
    base: stored.base + Math.max(0, group.desired - stored.asked),
    asked: group.desired,
  };
  const cause = earlier ? undefined : findFailure(pool, state, now - config.scaling.launchTimeout);
  return { state, failure: cause === undefined ? earlier : { target, at: now, cause } };
}

export function isNewToRoll({ instance }: StateNode, { since }: RollState): boolean {
  return instance !== undefined && instance.launchedAt > since;
}

export function isInRequest({ instance }: StateNode, { launchedBy }: { launchedBy: number }): boolean {
  return instance !== undefined && instance.launchedAt <= launchedBy;
}

export function findArrivalWait(
  { nodes, scaling }: ScalablePool,
  state: RollState,
  hasFailed: boolean,
): Blocker | undefined {
  const { joining, unregistered, missing, template } = scaling;
  const isUnusable = (stateNode: StateNode): boolean =>
    stateNode.condition === 'unready' ||
    (stateNode.condition === 'usable' && mayBeStarting(stateNode, template.taints));
  const isUnproven = (stateNode: StateNode): boolean =>
    stateNode.condition === 'starting' || (!hasFailed && isNewToRoll(stateNode, state) && isUnusable(stateNode));
  const coming = missing + joining.length + unregistered.length + nodes.filter(isUnproven).length;
  return coming > 0 ? hold('waiting-for-replacement', `${coming} on the way`) : undefined;
}

/** A node that has not been Ready since `readyBy` is given up. */
function findFailure(pool: ScalablePool, state: RollState, readyBy: number): string | undefined {
  const { unregistered, launches } = pool.scaling;
  const late = unregistered.find(({ launchedAt }) => launchedAt > state.since);
  if (late) return `${late.id} did not join`;
  for (const stateNode of pool.nodes.filter((each) => isNewToRoll(each, state) && each.condition !== 'leaving')) {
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
