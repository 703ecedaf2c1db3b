import type { Retirement } from '../cluster/formats/pool-state.ts';
import { isWarm } from '../cluster/group.ts';
import { countVanished, findHealthGate, findJoinedUpTo } from '../cluster/health.ts';
import type { Instance } from '../cluster/instance.ts';
import { type Estate, exists, liveClaims, liveMachines, remainsOf } from '../cluster/node-pool.ts';
import { isStopped, stoppedLimits } from '../cluster/pool-resource.ts';
import { windowsOf } from '../config/settings.ts';
import { windowWait } from '../disruption/method.ts';
import { ENDING_PATIENCE } from '../drain/termination.ts';
import { type Action, asBlocked, hold } from '../planner/plan.ts';
import type { Circumstances, EstateDecision } from './decommission-plan.ts';
import { decideDeletion, type Stage } from './deletion.ts';
import { haltOf } from './reverts.ts';
import { decideLeftovers } from './unregistered.ts';

export const DELETED_WHEN_EMPTY = 'it is deleted once it is empty';

/** Takes a decommission on from where it is: stops the pool's growth, empties it, and perhaps deletes it. */
export function advance(
  estate: Estate,
  seen: Retirement,
  deletes: boolean,
  around: Circumstances,
): Partial<EstateDecision> {
  const { facts, name, stateNodes } = estate;
  const { cluster, now } = around;
  const remains = facts.isBeingDeleted ? 'it is being deleted' : remainsOf(estate);
  const closed = windowWait(windowsOf(cluster, name), now);
  // A node says for itself what it waits for. What is left without one has only this to speak for it.
  const nodelessSince =
    remains && !closed && liveMachines(estate).length === 0 ? (seen.nodelessSince ?? now) : undefined;
  const isStuck = now >= (nodelessSince ?? now) + ENDING_PATIENCE;
  const known = {
    ...seen,
    begunAt: seen.begunAt ?? now,
    hadNodes: seen.hadNodes || stateNodes.length > 0 || undefined,
    nodelessSince,
  };
  const obstacle =
    haltOf(known, name) ??
    (facts.isBeingDeleted ? asBlocked(hold('pool-emptying', remains), isStuck) : undefined) ??
    (facts.busy ? hold('pool-busy', facts.busy) : around.busy);
  if (obstacle) return { change: { retirement: known }, actions: [obstacle] };

  const stopping = stoppingOf(estate);
  const joined = new Set(around.stateNodes.map(({ node }) => node.instanceId));
  const nodeless = estate.instances.filter(({ id, state }) => state === 'running' && !joined.has(id));
  const objection = closed ?? around.listingDoubt ?? findVanishing(estate, nodeless, around);
  const terms = { cluster: cluster.name, stateNodes: around.stateNodes, objection };
  const { leftovers, retirement } = decideLeftovers(estate, known, terms, now);
  const last = remains
    ? { actions: emptying(estate, remains, deletes, isStuck), retirement: { ...retirement, emptiedAt: undefined } }
    : finish(estate, retirement, deletes, closed, now);
  const joinedUpTo = findJoinedUpTo(stateNodes, nodeless, estate.state);
  return {
    change: { retirement: last.retirement, joinedUpTo },
    actions: [...stopping, ...last.actions],
    leftovers,
    nodes: 'go',
  };
}

/** Instances that have lost their Nodes together may be running pods that Kubernetes has forgotten. */
function findVanishing({ stateNodes, state }: Estate, nodeless: Instance[], around: Circumstances): Action | undefined {
  const { scaling } = around.cluster;
  const vanished = countVanished(nodeless, state, around.stateNodes.length === 0, scaling, around.now);
  return vanished > 0 ? findHealthGate(stateNodes, vanished, scaling) : undefined;
}

function stoppingOf(estate: Estate): Action[] {
  const { kind, name, limits } = estate.facts;
  // Karpenter would remove nodes of its own choice to reach fewer replicas, so they only follow the claims down.
  const hasSpareReplicas = (limits.replicas ?? 0) > liveClaims(estate);
  if (!exists(estate) || (isStopped(limits) && !hasSpareReplicas)) return [];
  const changes = [
    limits.min ? `its minimum goes from ${limits.min} to 0` : [],
    limits.autoscaler ? "it loses Cluster Autoscaler's tag" : [],
    limits.min === undefined && !isStopped(limits) ? `its limit goes from ${limits.limit ?? 'none'} to 0` : [],
    hasSpareReplicas ? `its replicas go to ${liveClaims(estate)}` : [],
  ];
  return [
    {
      type: 'stop-growth',
      reason: 'decommission',
      target: `${kind} ${name}`,
      detail: changes.flat().join(', '),
      change: { before: limits, after: stoppedLimits(limits, liveClaims(estate)) },
    },
  ];
}

function emptying({ group, facts }: Estate, remains: string, deletes: boolean, isStuck: boolean): Action[] {
  const then = deletes && !facts.keeper && facts.identity ? `; ${DELETED_WHEN_EMPTY}` : '';
  // With no instance left, lowering the size can cost none.
  const isOnlyAsked = group?.members.every(isWarm) && group.desired > 0;
  const withdrawal: Action[] =
    group && isOnlyAsked
      ? [{ type: 'withdraw', reason: 'decommission', group: group.name, size: { from: group.desired, to: 0 } }]
      : [];
  return [...withdrawal, asBlocked(hold('pool-emptying', `${remains}${then}`), isStuck)];
}

function finish(estate: Estate, before: Retirement, deletes: boolean, pause: Action | undefined, now: number): Stage {
  const { kind, name } = estate.facts;
  const retirement = { ...before, emptiedAt: before.emptiedAt ?? now };
  const news: Action[] = before.emptiedAt ? [] : [{ type: 'emptied', reason: 'pool-empty', target: `${kind} ${name}` }];
  const last = deletes ? decideDeletion(estate, retirement, pause, now) : { actions: [], retirement };
  const actions = [...news, ...last.actions];
  return { ...last, actions: actions.length > 0 ? actions : [hold('pool-empty')] };
}
