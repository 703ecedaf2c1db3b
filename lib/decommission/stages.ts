import type { ClusterState } from '../cluster/cluster-state.ts';
import { readRemovalReason } from '../cluster/formats/drain-record.ts';
import { findPause } from '../cluster/formats/pause.ts';
import type { Retirement } from '../cluster/formats/retirement.ts';
import type { RetirablePool } from '../cluster/node-pool.ts';
import { describeRemains, exists } from '../cluster/node-pool.ts';
import type { PoolListing, PoolResource, Saved } from '../cluster/pool-resource.ts';
import { formatPoolId } from '../cluster/pool-resource.ts';
import type { StateNode } from '../cluster/state-node.ts';
import { isMarkedRetiring } from '../cluster/taints.ts';
import { findWindowWait } from '../disruption/gates.ts';
import type { DecommissionAction } from '../planner/actions.ts';
import { block, hold } from '../planner/blocker.ts';
import type { Reason } from '../planner/reasons.ts';
import { DAY } from '../primitives/time.ts';
import { findRules } from '../providers/kinds.ts';
import type { DecommissionStage } from '../providers/pool-rules.ts';
import { quote } from '../text/shell.ts';
import { advance } from './advance.ts';
import type { DecommissionPlan } from './decommission-plan.ts';
import { planIdle } from './decommission-plan.ts';
import { findRestoreBlocker } from './lifecycle.ts';
import type { Orphans } from './orphans.ts';
import { countReverts } from './reverts.ts';

export function planStage(
  pool: RetirablePool,
  orphans: Orphans,
  listing: PoolListing,
  cluster: ClusterState,
): DecommissionPlan {
  const { resource, state, blocker, saved } = pool.lifecycle;
  const { config, snapshot, now } = cluster;
  const idle = planIdle(pool);
  const orphan = orphans.found.get(pool);
  const isRequested = state.request !== undefined && (!exists(pool) || state.request.identity === resource.identity);
  const isAsked = isRequested || pool.config?.decommission === true;
  const isRetiring = isAsked || state.retirement?.isStopped === true;

  const holder = saved?.owner ?? state.retirement?.owner ?? state.request?.owner ?? config.owner;
  if (holder !== config.owner) {
    const actions = pool.config?.decommission
      ? [hold('cannot-decommission', `the deployment ${holder} is retiring it`)]
      : [];
    return { ...idle, isRetiring, actions, nodes: 'untouched' };
  }
  if (orphans.isForeign && !isAsked && (orphan || state.retirement?.orphan))
    return { ...idle, isRetiring, nodes: 'untouched' };
  const isRestored = saved && !isAsked && !orphan;
  const standstill =
    (isRestored ? findRestoreBlocker(pool) : blocker) ??
    (isAsked || orphan ? cluster.findDisruptionPause(pool.name) : findPause(snapshot.pauses, { pool: pool.name }, now));
  if (standstill) return isAsked || orphan || state.retirement ? { ...idle, isRetiring, actions: [standstill] } : idle;

  const stored = state.retirement ?? { kind: resource.kind, name: resource.name, owner: holder, since: now };
  // Asking again is how an operator says that the other writer has been seen to.
  const askedAt = Math.max(state.request?.at ?? 0, state.resumedAt ?? 0);
  const renewal = askedAt > stored.since && {
    since: askedAt,
    reverts: undefined,
    isStopped: undefined,
    deletedAt: undefined,
  };
  const retirement = { ...stored, ...renewal, orphan: orphan?.record, isAsleep: undefined };

  const isOver = !exists(pool) && describeRemains(pool) === undefined;
  if (isOver) return { ...idle, ...conclude(pool, stored, listing, cluster), isRetiring: isAsked };
  if (isAsked || (orphan && !orphan.wait)) {
    const deletes = pool.config?.delete ?? (orphan !== undefined && !orphan.wait && config.orphans.delete);
    return { ...idle, isRetiring: true, ...advance(pool, countReverts(retirement, pool), deletes, cluster) };
  }
  if (orphan?.wait) {
    // Until its decommission has begun, the pool is free to scale up.
    const unbegun = !retirement.isStopped && { isStopped: undefined, size: undefined };
    const change = orphan.record ? { retirement: { ...countReverts(retirement, pool), ...unbegun } } : {};
    return { ...idle, isRetiring: isRetiring && saved !== undefined, change, actions: [orphan.wait] };
  }
  return { ...idle, ...standDown(pool, stored) };
}

export function planRestore(resource: PoolResource, saved: Saved, reason: Reason): DecommissionAction {
  const { version: _, owner: __, ...after } = saved;
  return { type: 'restore', reason, target: formatPoolId(resource), change: { before: resource.limits, after } };
}

/** The pool and its machines are gone. That we deleted it is remembered for a while, in case it is made again. */
function conclude(
  pool: RetirablePool,
  stored: Retirement,
  listing: PoolListing,
  { config, busy, now }: ClusterState,
): Partial<DecommissionPlan> {
  const { state } = pool.lifecycle;
  const wait = stored.nodeClass === undefined ? undefined : (busy ?? findWindowWait(config, pool.name, now));
  const left = wait
    ? { actions: [wait] }
    : findRules(pool.id).planAfterDeletion?.(pool.id, stored, listing, config.owner);
  const { actions = [], retirement = stored }: Partial<DecommissionStage> = left ?? {};
  const isRemembered = retirement.nodeClass !== undefined || now < (retirement.deletedAt ?? 0) + DAY;
  const isWorthTelling = pool.config?.decommission || state.request || (state.retirement && !stored.deletedAt);
  return {
    change: { retirement: isRemembered ? retirement : undefined, request: undefined, confirmedAt: undefined },
    actions: [...actions, ...(isWorthTelling ? [hold('pool-gone')] : [])],
  };
}

/** Nothing asks for it to go. A pool that has merely left the configuration stays as small as it has become. */
function standDown(
  { config, nodes, lifecycle }: RetirablePool,
  { kind, name, owner, since }: Retirement,
): Partial<DecommissionPlan> {
  const { resource, state, saved } = lifecycle;
  const isWanted = config !== undefined || (state.cancelledAt ?? 0) >= since;
  const isMarked = ({ node, record }: StateNode): boolean =>
    isMarkedRetiring(node) || readRemovalReason(record) === 'decommission';
  const halfDone = block(
    'marks-left-behind',
    `it is still kept from scaling up. To restore it: poolkeeper decommission --cancel ${quote(resource.name)}`,
  );
  // While this is stored, passes keep looking at the pool.
  const isUnfinished = saved !== undefined || (state.retirement !== undefined && nodes.some(isMarked));
  return {
    change: {
      retirement: isUnfinished ? { kind, name, owner, since } : undefined,
      request: undefined,
      confirmedAt: undefined,
    },
    actions:
      saved && isWanted ? [planRestore(resource, saved, 'pool-wanted')] : saved && nodes.length > 0 ? [halfDone] : [],
  };
}
