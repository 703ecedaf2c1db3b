// What a pool is not asked for again, for a while after it has failed.

import { type Failure, findLatestFailure, type Shortage } from '../cluster/formats/launches.ts';
import type { PoolState, StateChange } from '../cluster/formats/pool-state.ts';
import type { Group } from '../cluster/group.ts';
import type { Launch } from '../cluster/launch.ts';
import type { Offering } from '../cluster/node-pool.ts';
import type { ClusterSnapshot } from '../cluster/snapshot.ts';
import type { Blocker } from '../planner/blocker.ts';
import { hold } from '../planner/blocker.ts';
import { formatTime, isAhead, MINUTE } from '../primitives/time.ts';
import { reviewIntent } from './intents.ts';
import type { LaunchAttempt } from './launch-errors.ts';

/** As in Karpenter. */
const SHORTAGE_LASTS = 3 * MINUTE;
const REFUSAL_LASTS = 30 * MINUTE;

/** With so many at once, it is the pool that fails. Its other offerings would keep its pods from other pools. */
const MAX_SHORTAGES = 30;

export function listShortages({ shortages = [] }: PoolState, now: number): Shortage[] {
  return shortages.filter((shortage) => isRecent(shortage, SHORTAGE_LASTS, now));
}

export function isShort(
  { isOwn, instanceType, zone }: Pick<Offering, 'isOwn' | 'instanceType' | 'zone'>,
  shortages: Shortage[],
): boolean {
  return shortages.some((each) => each.zone === zone && each.instanceType === (isOwn ? undefined : instanceType));
}

export function describeShortage({ instanceType, zone, cause, failedAt }: Shortage): Blocker {
  const what = instanceType ? `${instanceType} in ${zone}` : zone;
  return hold('offering-unavailable', `${what}: ${cause}; until ${formatTime(failedAt + SHORTAGE_LASTS)}`);
}

/** Without room in the state, a shortage could not be remembered and the same zone would be tried for ever. */
export function canLaunchDirectly(
  group: Group,
  launch: Launch,
  state: PoolState,
  isFull: boolean,
  now: number,
): boolean {
  const isSupported =
    !group.recipe?.configuration && !group.hasWarmPool && (launch.capacityType ?? 'mixed') !== 'mixed';
  return isSupported && group.zones.length > 0 && !isFull && !isRecent(state.directRefusal, REFUSAL_LASTS, now);
}

/** Why none of a pool's flexible types is launched for now. */
export function findFleetBlocker(state: PoolState, snapshot: ClusterSnapshot, now: number): Blocker | undefined {
  const what = "only the group's own type is launched";
  if (snapshot.stored?.isFull) return hold('state-full', what);
  const reviews = (state.intents ?? []).map((intent) => reviewIntent(intent, snapshot, now));
  const [stuck] = reviews.flatMap((review) => review.stuck ?? []);
  if (stuck) return hold('offering-unavailable', `${what} until ${stuck.id} is attached or gone`);
  const fleetRefusal = findLatestFailure([state.fleetRefusal, ...reviews.map(({ failure }) => failure)]);
  if (!fleetRefusal || !isRecent(fleetRefusal, REFUSAL_LASTS, now)) return undefined;
  const { cause, failedAt } = fleetRefusal;
  return hold('offering-unavailable', `${cause}; ${what} until ${formatTime(failedAt + REFUSAL_LASTS)}`);
}

/** What to remember of some launches. A pool that has none of its `offerings` left has failed. */
export function recordAttempts(
  state: PoolState,
  attempts: LaunchAttempt[],
  offerings: Offering[],
  now: number,
): StateChange {
  const change: StateChange = {};
  const found: Shortage[] = [];
  for (const { instanceType, zone, error } of attempts) {
    if (!error || error.kind === 'call') continue;
    const failure = { failedAt: now, cause: error.cause };
    if (error.kind === 'shortage') found.push({ ...failure, instanceType, zone });
    // What fails in a fleet may not fail in the group, so that gets the next try.
    else if (instanceType) change.fleetRefusal = failure;
    else if (error.kind === 'refusal') change.directRefusal = failure;
    else change.launchFailure = failure;
  }
  const [first] = found;
  if (!first) return change;

  const shortages = [...found, ...listShortages(state, now)].slice(0, MAX_SHORTAGES);
  const isExhausted =
    shortages.length === MAX_SHORTAGES ||
    (offerings.length > 0 && offerings.every((offering) => !offering.isAvailable || isShort(offering, found)));
  return { ...(isExhausted && { launchFailure: { failedAt: now, cause: first.cause } }), ...change, shortages };
}

function isRecent(failure: Failure | undefined, length: number, now: number): boolean {
  return failure !== undefined && now < failure.failedAt + length && !isAhead(failure.failedAt, now);
}
