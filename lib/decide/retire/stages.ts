import { type ClusterConfig, windowsOf } from '../../config/schema.ts';
import { removalReasonOf } from '../../model/drain.ts';
import { type EstateFacts, isStopped, type Register, type Saved, stoppedLimits } from '../../model/estate.ts';
import { type Pause, pauseOn } from '../../model/pause.ts';
import { type Action, hold } from '../../model/plan.ts';
import type { Retirement, StateChange } from '../../model/pool-state.ts';
import { DAY } from '../../model/time.ts';
import type { Machine } from '../scale/machines.ts';
import { doubtAboutNodes } from '../scale/strays.ts';
import { decideClass, decideDeletion, type Stage } from './deletion.ts';
import { type Estate, exists, liveMachines } from './estates.ts';
import { decideLeftovers, type Leftover } from './leftovers.ts';
import { isMarkedRetiring } from './marks.ts';
import type { Orphanage } from './orphans.ts';
import { windowWait } from './retirees.ts';
import { haltOf, withReverts } from './reverts.ts';

export const DELETED_WHEN_EMPTY = 'it is deleted once it is empty';

export interface EstateDecision {
  estate: Estate;
  /** Stored before any call is made. */
  change: StateChange;
  actions: Action[];
  leftovers: Leftover[];
  /** It is neither sized nor counted on for room. */
  isRetiring: boolean;
  /** Its nodes are to go, or are as another run's settings have left them. Otherwise they are given back. */
  nodes: 'go' | 'untouched' | 'stay';
}

export interface Circumstances {
  cluster: ClusterConfig;
  register: Register;
  orphanage: Orphanage;
  machines: Machine[];
  pauses: Pause[] | undefined;
  /** The control plane is being updated. */
  busy: Action | undefined;
  now: number;
}

/** The next stage of a pool's decommission, or of its undoing. */
export function decideEstate(estate: Estate, around: Circumstances): EstateDecision {
  const { facts, listed, state, trouble, saved } = estate;
  const { cluster, orphanage, now } = around;
  const idle: EstateDecision = { estate, change: {}, actions: [], leftovers: [], isRetiring: false, nodes: 'stay' };
  const orphan = orphanage.orphans.get(estate);
  const isRequested = state.request !== undefined && (!exists(estate) || state.request.identity === facts.identity);
  const isAsked = isRequested || listed?.decommission === true;
  const isRetiring = isAsked || state.retirement?.isStopped === true;

  const holder = saved?.owner ?? state.retirement?.owner ?? state.request?.owner ?? cluster.owner;
  if (holder !== cluster.owner) {
    const actions = listed?.decommission
      ? [hold('cannot-decommission', `the deployment ${holder} is retiring it`)]
      : [];
    return { ...idle, isRetiring, actions, nodes: 'untouched' };
  }
  if (orphanage.isForeign && !isAsked && (orphan || state.retirement?.orphan)) {
    return { ...idle, isRetiring, nodes: 'untouched' };
  }
  const standstill = trouble ?? pauseOn(around.pauses, { pool: estate.name });
  if (standstill) return isAsked || orphan || state.retirement ? { ...idle, isRetiring, actions: [standstill] } : idle;

  const stored = state.retirement ?? { kind: facts.kind, name: facts.name, owner: holder, since: now };
  // Asking again is how an operator says that the other writer has been seen to.
  const askedAt = Math.max(state.request?.at ?? 0, state.resumedAt ?? 0);
  const renewal = askedAt > stored.since && {
    since: askedAt,
    reverts: undefined,
    isStopped: undefined,
    deletedAt: undefined,
  };
  const retirement = { ...stored, ...renewal, orphan: orphan?.record };

  const isOver = !exists(estate) && remainsOf(estate) === undefined;
  if (isOver) return { ...idle, ...conclude(estate, stored, around), isRetiring: isAsked };
  if (isAsked || (orphan && !orphan.wait)) {
    const deletes = listed?.delete ?? (orphan !== undefined && !orphan.wait && cluster.orphans.delete);
    return { ...idle, isRetiring: true, ...advance(estate, withReverts(retirement, estate), deletes, around) };
  }
  if (orphan?.wait) {
    // Until its decommission has begun, the pool is free to grow.
    const unbegun = !retirement.isStopped && { isStopped: undefined, size: undefined };
    const change = orphan.record ? { retirement: { ...withReverts(retirement, estate), ...unbegun } } : {};
    return { ...idle, isRetiring: isRetiring && saved !== undefined, change, actions: [orphan.wait] };
  }
  return { ...idle, ...standDown(estate, stored) };
}

function advance(estate: Estate, seen: Retirement, deletes: boolean, around: Circumstances): Partial<EstateDecision> {
  const { facts, name, machines } = estate;
  const { cluster, now } = around;
  const known = { ...seen, begunAt: seen.begunAt ?? now, hadNodes: seen.hadNodes || machines.length > 0 || undefined };
  const obstacle =
    haltOf(known, name) ??
    (facts.isBeingDeleted ? hold('pool-emptying', 'it is being deleted') : undefined) ??
    (facts.busy ? hold('pool-busy', facts.busy) : around.busy);
  if (obstacle) return { change: { retirement: known }, actions: [obstacle] };

  const stopping = stoppingOf(estate);
  const closed = windowWait(windowsOf(cluster, name), now);
  const doubt = doubtAboutNodes(around.machines);
  const objection = closed ?? (doubt === undefined ? undefined : hold('cannot-decommission', doubt));
  const terms = { cluster: cluster.name, machines: around.machines, objection };
  const { leftovers, retirement } = decideLeftovers(estate, known, terms, now);
  const remains = remainsOf(estate);
  const last = remains
    ? { actions: emptying(estate, remains, deletes), retirement: { ...retirement, emptiedAt: undefined } }
    : finish(estate, retirement, deletes, closed, now);
  return { change: { retirement: last.retirement }, actions: [...stopping, ...last.actions], leftovers, nodes: 'go' };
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

export function liveClaims({ claims }: Estate): number {
  return claims.filter(({ deletedAt }) => deletedAt === undefined).length;
}

/** What is left in it, in words. */
function remainsOf(estate: Estate): string | undefined {
  const { group, instances, claims } = estate;
  const members = group?.members.filter(({ lifecycle }) => !/^(Warmed:|Terminated|Detached)/.test(lifecycle)) ?? [];
  const counts = {
    nodes: liveMachines(estate).length,
    instances: Math.max(instances.length, members.length),
    // Without Karpenter, a deleted claim stays for ever.
    claims: claims.filter(({ deletedAt }) => deletedAt === undefined).length,
    'launches to come': members.length === 0 ? (group?.desired ?? 0) : 0,
  };
  const left = Object.entries(counts).filter(([, count]) => count > 0);
  return left.map(([what, count]) => `${what}: ${count}`).join(', ') || undefined;
}

function emptying({ group, facts }: Estate, remains: string, deletes: boolean): Action[] {
  const then = deletes && !facts.keeper && facts.identity ? `; ${DELETED_WHEN_EMPTY}` : '';
  // With no instance left, lowering the size can cost none.
  const isOnlyAsked = group?.members.every(({ lifecycle }) => lifecycle.startsWith('Warmed:')) && group.desired > 0;
  const withdrawal: Action[] =
    group && isOnlyAsked
      ? [{ type: 'withdraw', reason: 'decommission', group: group.name, size: { from: group.desired, to: 0 } }]
      : [];
  return [...withdrawal, hold('pool-emptying', `${remains}${then}`)];
}

function finish(estate: Estate, before: Retirement, deletes: boolean, pause: Action | undefined, now: number): Stage {
  const { kind, name } = estate.facts;
  const retirement = { ...before, emptiedAt: before.emptiedAt ?? now };
  const news: Action[] = before.emptiedAt ? [] : [{ type: 'emptied', reason: 'pool-empty', target: `${kind} ${name}` }];
  const last = deletes ? decideDeletion(estate, retirement, pause, now) : { actions: [], retirement };
  const actions = [...news, ...last.actions];
  return { ...last, actions: actions.length > 0 ? actions : [hold('pool-empty')] };
}

/** The pool and its machines are gone. That we deleted it is remembered for a while, in case it is made again. */
function conclude(
  estate: Estate,
  stored: Retirement,
  { register, cluster, busy, now }: Circumstances,
): Partial<EstateDecision> {
  const pause = stored.nodeClass === undefined ? undefined : (busy ?? windowWait(windowsOf(cluster, estate.name), now));
  const { actions, retirement } = pause
    ? { actions: [pause], retirement: stored }
    : decideClass(estate, stored, register, cluster.owner);
  const isRemembered = retirement.nodeClass !== undefined || now < (retirement.deletedAt ?? 0) + DAY;
  const isNews = estate.listed?.decommission || estate.state.request || (estate.state.retirement && !stored.deletedAt);
  return {
    change: { retirement: isRemembered ? retirement : undefined, request: undefined, confirmedAt: undefined },
    actions: [...actions, ...(isNews ? [hold('pool-gone')] : [])],
  };
}

/** Nothing asks for it to go. A pool that has merely left the configuration stays as small as it has become. */
function standDown(estate: Estate, { kind, name, owner, since }: Retirement): Partial<EstateDecision> {
  const { facts, listed, state, saved, machines } = estate;
  const isWanted = listed !== undefined || (state.cancelledAt ?? 0) >= since;
  const isMarked = ({ node, record }: Machine): boolean =>
    isMarkedRetiring(node) || removalReasonOf(record) === 'decommission';
  // While this is stored, passes keep looking at the pool.
  const isUnfinished = saved !== undefined || (state.retirement !== undefined && machines.some(isMarked));
  return {
    change: {
      retirement: isUnfinished ? { kind, name, owner, since } : undefined,
      request: undefined,
      confirmedAt: undefined,
    },
    actions: saved && isWanted ? [restoring(facts, saved, 'pool-wanted')] : [],
  };
}

export function restoring({ kind, name, limits }: EstateFacts, saved: Saved, reason: Action['reason']): Action {
  const { version: _, owner: __, ...after } = saved;
  return { type: 'restore', reason, target: `${kind} ${name}`, change: { before: limits, after } };
}
