import type { Failure } from '../cluster/formats/launches.ts';
import type { Backoff, StateChange } from '../cluster/formats/pool-state.ts';
import type { Member } from '../cluster/group.ts';
import { listCountedMembers, sumWeights } from '../cluster/group.ts';
import { findScaleUpGate } from '../cluster/health.ts';
import type { ScalablePool } from '../cluster/node-pool.ts';
import type { Launches, PoolScaling } from '../cluster/pool-scaling.ts';
import type { StateNode } from '../cluster/state-node.ts';
import type { Scaling } from '../config/schema.ts';
import type { ScalingAction } from '../planner/actions.ts';
import { hold } from '../planner/blocker.ts';
import { compareBy } from '../primitives/collections.ts';
import { findLatest, formatTime } from '../primitives/time.ts';
import type { PoolLaunches } from './launch-failures.ts';
import { findShortfall, listLateNodes } from './launch-failures.ts';
import { planScaleInProtection } from './scale-in-protection.ts';

type LaunchingPool = PoolLaunches & Pick<ScalablePool, 'group'> & Pick<PoolScaling, 'min' | 'isIdle' | 'blocker'>;

export function reviewLaunches(pool: LaunchingPool, stateNodes: StateNode[], scaling: Scaling, now: number): Launches {
  const { state, missing, blocker } = pool;
  const shortSince = missing + pool.joining.length > 0 ? (state.shortSince ?? now) : undefined;
  const shortfall = shortSince === undefined ? undefined : findShortfall(pool, shortSince, scaling, now);
  const coming = {
    expected: shortfall ? 0 : missing,
    joining: pool.joining.filter((member) => !shortfall?.doomed.includes(member)),
  };
  if (blocker || pool.isIdle)
    return { ...coming, blocker, lastFailedAt: undefined, actions: [], change: { shortSince } };

  const [failure] = [
    ...(shortfall ? [{ failedAt: now, cause: shortfall.cause }] : []),
    ...(state.launchFailure ? [state.launchFailure] : []),
    ...listLateNodes(pool, scaling),
  ].sort(compareBy(({ failedAt }) => -failedAt));
  const backoff = extendBackoff(state.backoff, failure, scaling, now);
  const backoffDetail =
    backoff && now < backoff.until ? `${backoff.cause}; until ${formatTime(backoff.until)}` : undefined;
  const isNew = backoffDetail !== undefined && backoff !== state.backoff;
  const withdrawal = shortfall && planWithdrawal(pool, shortfall.doomed, stateNodes, now);
  return {
    ...coming,
    blocker:
      (backoffDetail === undefined ? undefined : hold('backing-off', backoffDetail)) ??
      (shortfall && hold('launch-failed', shortfall.cause)) ??
      findScaleUpGate(pool.nodes, scaling),
    lastFailedAt: findLatest([backoff?.failedAt, state.refusedAt]),
    actions: [
      ...(isNew ? [{ type: 'back-off', reason: 'launch-failed', detail: backoffDetail } as const] : []),
      ...(withdrawal ? [withdrawal.action] : []),
    ],
    change: { shortSince, backoff, ...withdrawal?.change },
  };
}

/** Each backoff is twice as long as the last, up to a cap. What fails during one is part of the same failure. */
function extendBackoff(
  stored: Backoff | undefined,
  failure: Failure | undefined,
  { backoff: { first, longest, reset } }: Scaling,
  now: number,
): Backoff | undefined {
  const last = stored && now < Math.max(stored.until, stored.failedAt + reset) ? stored : undefined;
  if (!failure || (last && failure.failedAt < last.until)) return last;
  const until = failure.failedAt + (last ? Math.min(2 * (last.until - last.failedAt), longest) : first);
  return until > now ? { ...failure, until } : last;
}

/** Withdraws the part of the size that was not delivered, so that it does not turn up beside another pool's nodes. */
function planWithdrawal(
  { group, min, state }: LaunchingPool,
  doomed: Member[],
  stateNodes: StateNode[],
  now: number,
): { action: ScalingAction; change: StateChange } | undefined {
  const givenUp = doomed.filter(({ lifecycle }) => lifecycle === 'Pending').map(({ id }) => id);
  const members = listCountedMembers(group).filter(({ id }) => !givenUp.includes(id));
  const size = { from: group.desired, to: Math.max(sumWeights(members), min) };
  // A drain that waits for its replacement would take a lower size for its arrival.
  const isAwaited = stateNodes.some(
    ({ record }) => record?.group === group.name && record.replacement && record.evictingSince === undefined,
  );
  // Only an instance that is in service can be protected.
  const canProtect = members.every(({ lifecycle }) => lifecycle === 'InService');
  const scaleInProtection = planScaleInProtection(group, state.scaleInProtection, now);
  if (size.to >= size.from || isAwaited || !canProtect || !scaleInProtection) return undefined;
  return {
    action: { type: 'withdraw', reason: 'launch-failed', group: group.name, size },
    change: { scaleInProtection },
  };
}
