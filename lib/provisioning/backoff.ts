import type { Backoff, StateChange } from '../cluster/formats/pool-state.ts';
import { countedMembers } from '../cluster/group.ts';
import { findGrowthGate } from '../cluster/health.ts';
import type { StateNode } from '../cluster/state-node.ts';
import type { Scaling } from '../config/schema.ts';
import { type Action, hold } from '../planner/plan.ts';
import { by } from '../primitives/collections.ts';
import { isoTime, latest, SECOND } from '../primitives/time.ts';
import type { Pool } from './pool-scaling.ts';
import { planScaleInProtection } from './scale-in-protection.ts';

/** Between our clock and Auto Scaling's. */
const SKEW = 2 * SECOND;

type Failure = Pick<Backoff, 'failedAt' | 'cause'>;

/** How a pool is doing at delivering nodes. */
export interface Launches {
  /** The instances that are not launched yet and are still expected. */
  expected: number;
  /** Why the pool is not to grow now. */
  obstacle: Action | undefined;
  lastFailedAt: number | undefined;
  actions: Action[];
  change: StateChange;
}

export function reviewLaunches(pool: Pool, stateNodes: StateNode[], scaling: Scaling, now: number): Launches {
  const { state, missing, handsOff } = pool;
  const shortSince = missing > 0 ? (state.shortSince ?? now) : undefined;
  const shortfall = shortSince === undefined ? undefined : shortfallOf(pool, shortSince, scaling, now);
  const expected = shortfall ? 0 : missing;
  if (handsOff || pool.isIdle)
    return { expected, obstacle: handsOff, lastFailedAt: undefined, actions: [], change: { shortSince } };

  const [failure] = [...(shortfall ? [shortfall] : []), ...lateComers(pool, scaling)].sort(
    by(({ failedAt }) => -failedAt),
  );
  const backoff = nextBackoff(state.backoff, failure, scaling, now);
  const rest = backoff && now < backoff.until ? `${backoff.cause}; until ${isoTime(backoff.until)}` : undefined;
  const isNew = rest !== undefined && backoff !== state.backoff;
  const withdrawal = shortfall && withdrawalOf(pool, stateNodes, now);
  return {
    expected,
    obstacle:
      (rest === undefined ? undefined : hold('backing-off', rest)) ??
      (shortfall && hold('launch-failed', shortfall.cause)) ??
      findGrowthGate(pool.stateNodes, scaling),
    lastFailedAt: latest([backoff?.failedAt, state.refusedAt]),
    actions: [
      ...(isNew ? [{ type: 'back-off', reason: 'launch-failed', detail: rest } as const] : []),
      ...(withdrawal ? [withdrawal.action] : []),
    ],
    change: { shortSince, backoff, ...withdrawal?.change },
  };
}

function shortfallOf(
  { failure, state }: Pool,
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

function lateComers({ unregistered, stateNodes }: Pool, { launchTimeout }: Scaling): Failure[] {
  return [
    ...unregistered.map(({ id, launchedAt }) => ({
      failedAt: launchedAt + launchTimeout,
      cause: `${id} did not join`,
    })),
    ...stateNodes
      .filter(({ lacks, condition }) => lacks && condition !== 'starting' && condition !== 'leaving')
      .map(({ node, lacks, startedAt }) => ({ failedAt: startedAt + launchTimeout, cause: `${node.name} ${lacks}` })),
  ];
}

/** Each rest is twice as long as the last, up to a cap. What fails during a rest is part of the same failure. */
function nextBackoff(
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

/** Takes back the part of the size that was not delivered, so that it does not turn up beside another pool's nodes. */
function withdrawalOf(
  { group, min, state }: Pool,
  stateNodes: StateNode[],
  now: number,
): { action: Action; change: StateChange } | undefined {
  const members = countedMembers(group);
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
