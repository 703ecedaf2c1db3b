import type { Backoff, StateChange } from '../cluster/formats/pool-state.ts';
import { listCountedMembers } from '../cluster/group.ts';
import { findScaleUpGate } from '../cluster/health.ts';
import type { ScalablePool } from '../cluster/node-pool.ts';
import type { Launches, PoolScaling } from '../cluster/pool-scaling.ts';
import type { ObservedPool } from '../cluster/scaling-data.ts';
import type { StateNode } from '../cluster/state-node.ts';
import type { Scaling } from '../config/schema.ts';
import type { ScalingAction } from '../planner/actions.ts';
import { hold } from '../planner/blocker.ts';
import { compareBy } from '../primitives/collections.ts';
import { findLatest, formatTime, SECOND } from '../primitives/time.ts';
import { planScaleInProtection } from './scale-in-protection.ts';

/** Between our clock and Auto Scaling's. */
const SKEW = 2 * SECOND;

type Failure = Pick<Backoff, 'failedAt' | 'cause'>;

type LaunchingPool = Pick<ScalablePool, 'group' | 'nodes'> &
  Pick<PoolScaling, 'state' | 'min' | 'isIdle' | 'unregistered' | 'missing' | 'blocker'> &
  Pick<ObservedPool, 'failure'>;

export function reviewLaunches(pool: LaunchingPool, stateNodes: StateNode[], scaling: Scaling, now: number): Launches {
  const { state, missing, blocker } = pool;
  const shortSince = missing > 0 ? (state.shortSince ?? now) : undefined;
  const shortfall = shortSince === undefined ? undefined : findShortfall(pool, shortSince, scaling, now);
  const expected = shortfall ? 0 : missing;
  if (blocker || pool.isIdle)
    return { expected, blocker, lastFailedAt: undefined, actions: [], change: { shortSince } };

  const [failure] = [...(shortfall ? [shortfall] : []), ...listLateNodes(pool, scaling)].sort(
    compareBy(({ failedAt }) => -failedAt),
  );
  const backoff = extendBackoff(state.backoff, failure, scaling, now);
  const backoffDetail =
    backoff && now < backoff.until ? `${backoff.cause}; until ${formatTime(backoff.until)}` : undefined;
  const isNew = backoffDetail !== undefined && backoff !== state.backoff;
  const withdrawal = shortfall && planWithdrawal(pool, stateNodes, now);
  return {
    expected,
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

function findShortfall(
  { failure, state }: LaunchingPool,
  shortSince: number,
  { launchTimeout }: Scaling,
  now: number,
): Failure | undefined {
  const isOfThisRequest = failure && failure.at >= Math.max((state.scaledUpAt ?? 0) - SKEW, now - launchTimeout);
  if (isOfThisRequest) return { failedAt: now, cause: failure.message };
  return now >= shortSince + launchTimeout
    ? { failedAt: now, cause: 'instances were not launched in time' }
    : undefined;
}

function listLateNodes({ unregistered, nodes }: LaunchingPool, { launchTimeout }: Scaling): Failure[] {
  return [
    ...unregistered.map(({ id, launchedAt }) => ({
      failedAt: launchedAt + launchTimeout,
      cause: `${id} did not join`,
    })),
    ...nodes
      .filter(({ lacks, condition }) => lacks && condition !== 'starting' && condition !== 'leaving')
      .map(({ node, lacks, startedAt }) => ({ failedAt: startedAt + launchTimeout, cause: `${node.name} ${lacks}` })),
  ];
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
  stateNodes: StateNode[],
  now: number,
): { action: ScalingAction; change: StateChange } | undefined {
  const members = listCountedMembers(group);
  const size = { from: group.desired, to: Math.max(members.length, min) };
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
