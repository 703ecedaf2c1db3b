import { removalReasonOf } from '../cluster/formats/drain-record.ts';
import { pauseOn } from '../cluster/formats/pause.ts';
import type { Retirement } from '../cluster/formats/pool-state.ts';
import { type Estate, exists, remainsOf } from '../cluster/node-pool.ts';
import type { PoolResource, Saved } from '../cluster/pool-resource.ts';
import type { StateNode } from '../cluster/state-node.ts';
import { windowsOf } from '../config/settings.ts';
import { isMarkedRetiring } from '../disruption/marks.ts';
import { windowWait } from '../disruption/method.ts';
import { type Action, blocked, hold } from '../planner/plan.ts';
import { DAY } from '../primitives/time.ts';
import { quote } from '../text/shell.ts';
import { advance } from './advance.ts';
import type { Circumstances, EstateDecision } from './decommission-plan.ts';
import { decideClass } from './deletion.ts';
import { withReverts } from './reverts.ts';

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

/** The pool and its machines are gone. That we deleted it is remembered for a while, in case it is made again. */
function conclude(
  estate: Estate,
  stored: Retirement,
  { listing, cluster, busy, now }: Circumstances,
): Partial<EstateDecision> {
  const pause = stored.nodeClass === undefined ? undefined : (busy ?? windowWait(windowsOf(cluster, estate.name), now));
  const { actions, retirement } = pause
    ? { actions: [pause], retirement: stored }
    : decideClass(estate, stored, listing, cluster.owner);
  const isRemembered = retirement.nodeClass !== undefined || now < (retirement.deletedAt ?? 0) + DAY;
  const isWorthTelling =
    estate.listed?.decommission || estate.state.request || (estate.state.retirement && !stored.deletedAt);
  return {
    change: { retirement: isRemembered ? retirement : undefined, request: undefined, confirmedAt: undefined },
    actions: [...actions, ...(isWorthTelling ? [hold('pool-gone')] : [])],
  };
}

/** Nothing asks for it to go. A pool that has merely left the configuration stays as small as it has become. */
function standDown(estate: Estate, { kind, name, owner, since }: Retirement): Partial<EstateDecision> {
  const { facts, listed, state, saved, stateNodes } = estate;
  const isWanted = listed !== undefined || (state.cancelledAt ?? 0) >= since;
  const isMarked = ({ node, record }: StateNode): boolean =>
    isMarkedRetiring(node) || removalReasonOf(record) === 'decommission';
  const halfDone = blocked(
    'marks-left-behind',
    `its growth is still stopped. To restore it: poolkeeper decommission --cancel ${quote(facts.name)}`,
  );
  // While this is stored, passes keep looking at the pool.
  const isUnfinished = saved !== undefined || (state.retirement !== undefined && stateNodes.some(isMarked));
  return {
    change: {
      retirement: isUnfinished ? { kind, name, owner, since } : undefined,
      request: undefined,
      confirmedAt: undefined,
    },
    actions:
      saved && isWanted ? [restoring(facts, saved, 'pool-wanted')] : saved && stateNodes.length > 0 ? [halfDone] : [],
  };
}

export function restoring({ kind, name, limits }: PoolResource, saved: Saved, reason: Action['reason']): Action {
  const { version: _, owner: __, ...after } = saved;
  return { type: 'restore', reason, target: `${kind} ${name}`, change: { before: limits, after } };
}
