import type { ClusterState } from '../cluster/cluster-state.ts';
import type { Retirement } from '../cluster/formats/retirement.ts';
import { isWarm } from '../cluster/group.ts';
import { countVanished, findHealthGate, findJoinedUpTo } from '../cluster/health.ts';
import type { Instance } from '../cluster/instance.ts';
import type { RetirablePool } from '../cluster/node-pool.ts';
import { describeRemains, exists, listLiveNodes } from '../cluster/node-pool.ts';
import { formatPoolId } from '../cluster/pool-resource.ts';
import { findWindowWait } from '../disruption/gates.ts';
import { ENDING_PATIENCE } from '../drain/termination.ts';
import type { DecommissionAction } from '../planner/actions.ts';
import type { Blocker } from '../planner/blocker.ts';
import { block, hold, markBlocked } from '../planner/blocker.ts';
import type { RemovalReason } from '../planner/reasons.ts';
import { findRules } from '../providers/kinds.ts';
import type { DecommissionStage } from '../providers/pool-rules.ts';
import type { DecommissionPlan } from './decommission-plan.ts';
import { findHalt } from './reverts.ts';
import { planUnregisteredRemovals } from './unregistered.ts';

export const DELETED_WHEN_EMPTY = 'it is deleted once it is empty';

/** Takes a decommission on from where it is: freezes the pool, empties it, and perhaps deletes it. */
export function advance(
  pool: RetirablePool,
  seen: Retirement,
  deletes: boolean,
  cluster: ClusterState,
): Partial<DecommissionPlan> {
  const { name, nodes, lifecycle } = pool;
  const { resource } = lifecycle;
  const { config, now } = cluster;
  const remains = resource.isBeingDeleted ? 'it is being deleted' : describeRemains(pool);
  const closed = findWindowWait(config, name, now);
  // A node says for itself what it waits for. What is left without one has only this to speak for it.
  const nodelessSince =
    remains && !closed && listLiveNodes(pool).length === 0 ? (seen.nodelessSince ?? now) : undefined;
  const isStuck = now >= (nodelessSince ?? now) + ENDING_PATIENCE;
  const known = {
    ...seen,
    begunAt: seen.begunAt ?? now,
    hadNodes: seen.hadNodes || nodes.length > 0 || undefined,
    nodelessSince,
  };

  const blocker =
    findHalt(known, name) ??
    (resource.isBeingDeleted ? markBlocked(hold('pool-emptying', remains), isStuck) : undefined) ??
    (resource.busy ? hold('pool-busy', resource.busy) : cluster.busy);
  if (blocker) return { change: { retirement: known }, actions: [blocker] };

  const joined = new Set(cluster.nodes.map(({ node }) => node.instanceId));
  const nodeless = lifecycle.instances.filter(({ id, state }) => state === 'running' && !joined.has(id));
  const doubt = closed ?? cluster.listingDoubt ?? findVanishing(pool, nodeless, cluster);
  const { plans, retirement } = planUnregisteredRemovals(pool, known, doubt, cluster);
  const last = remains
    ? { actions: planEmptying(pool, remains, deletes, isStuck), retirement: { ...retirement, emptiedAt: undefined } }
    : finish(pool, retirement, deletes, closed, now);
  return {
    change: { retirement: last.retirement, joinedUpTo: findJoinedUpTo(nodes, nodeless, lifecycle.state) },
    actions: [...planFreeze(pool, 'decommission'), ...last.actions],
    unregistered: plans,
    nodes: 'go',
  };
}

/** Instances that have lost their Nodes together may be running pods that Kubernetes has forgotten. */
function findVanishing(
  pool: RetirablePool,
  nodeless: Instance[],
  { config, nodes, now }: ClusterState,
): Blocker | undefined {
  const vanished = countVanished(nodeless, pool.lifecycle.state, nodes.length === 0, config.scaling, now);
  return vanished > 0 ? findHealthGate(pool.nodes, vanished, config.scaling) : undefined;
}

export function planFreeze(pool: RetirablePool, reason: RemovalReason): DecommissionAction[] {
  const { limits, changes } = findRules(pool.id).planFreeze(pool);
  if (!exists(pool) || changes.length === 0) return [];
  const change = { before: pool.lifecycle.resource.limits, after: limits };
  return [{ type: 'stop-growth', reason, target: formatPoolId(pool.id), detail: changes.join(', '), change }];
}

function planEmptying(
  { group, lifecycle: { resource } }: RetirablePool,
  remains: string,
  deletes: boolean,
  isStuck: boolean,
): DecommissionStage['actions'] {
  const then = deletes && !resource.keeper && resource.identity ? `; ${DELETED_WHEN_EMPTY}` : '';
  // With no instance left, lowering the size can cost none.
  const withdrawal: DecommissionAction[] =
    group?.members.every(isWarm) && group.desired > 0
      ? [{ type: 'withdraw', reason: 'decommission', group: group.name, size: { from: group.desired, to: 0 } }]
      : [];
  return [...withdrawal, markBlocked(hold('pool-emptying', `${remains}${then}`), isStuck)];
}

function finish(
  pool: RetirablePool,
  before: Retirement,
  deletes: boolean,
  closed: Blocker | undefined,
  now: number,
): DecommissionStage {
  const retirement = { ...before, emptiedAt: before.emptiedAt ?? now };
  const emptied: DecommissionAction[] = before.emptiedAt
    ? []
    : [{ type: 'emptied', reason: 'pool-empty', target: formatPoolId(pool.id) }];
  const last = deletes ? planDeletion(pool, retirement, closed, now) : { actions: [], retirement };
  const actions = [...emptied, ...last.actions];
  return { ...last, actions: actions.length > 0 ? actions : [hold('pool-empty')] };
}

/** For a pool that is empty. Deleted any sooner, its controller would drain all its nodes at once. */
function planDeletion(
  pool: RetirablePool,
  retirement: Retirement,
  closed: Blocker | undefined,
  now: number,
): DecommissionStage {
  const { keeper, roleUsers, nodeClass } = pool.lifecycle.resource;
  if (keeper) return { actions: [hold('not-ours-to-delete', keeper)], retirement };
  if (roleUsers) return { actions: [block('role-in-use', roleUsers)], retirement };
  if (closed) return { actions: [closed], retirement };
  return {
    actions: [{ type: 'delete-pool', reason: 'decommission', target: formatPoolId(pool.id) }],
    retirement: { ...retirement, deletedAt: now, nodeClass },
  };
}
