import type { StateChange } from '../../cluster/formats/pool-state.ts';
import { findSize } from '../../cluster/group.ts';
import { findOffering } from '../../cluster/node-pool.ts';
import { LISTED_WITHIN } from '../../cluster/unattached.ts';
import type { Outcome, ScaleUpAction } from '../../planner/actions.ts';
import type { ScalingPlan } from '../../planner/pools-plan.ts';
import { sumBy } from '../../primitives/collections.ts';
import { toMessage } from '../../primitives/errors.ts';
import { findRules } from '../../providers/kinds.ts';
import type { LaunchResult } from '../../providers/provider.ts';
import { findScaler } from '../../providers/registry.ts';
import { describeShortage, recordAttempts } from '../../provisioning/unavailable-offerings.ts';
import type { Cluster } from '../client-cache.ts';
import { type HeldLease, requireLease } from '../lease.ts';
import type { PoolOutcome } from './unregistered.ts';

/** What the tokens of the plan's direct launches are made from. It stays the same until they have been answered. */
export function recordLaunching({ pool: { scaling }, actions }: ScalingPlan, now: number): StateChange {
  const { launchingSince: since = now } = scaling.state;
  const launches = scaling.launchesDirectly && actions.some(({ type }) => type === 'grow');
  return launches ? { launchingSince: now < since + LISTED_WITHIN ? since : now } : {};
}

/** Its outcomes tell what has been launched, which may be less than was planned. */
export async function applyScaleUp(
  cluster: Cluster,
  lease: HeldLease | undefined,
  plan: ScalingPlan,
  action: ScaleUpAction,
  now: number,
): Promise<PoolOutcome> {
  const { pool, change } = plan;
  const times = { now, since: change.launchingSince ?? now };
  try {
    const result = await findScaler(findRules(pool.id)).scaleUp(cluster, requireLease(lease), pool, action, times);
    if (result) return reviewLaunches(plan, action, result, now);
    return { outcomes: [{ action, result: 'absent' }], correction: correctState(plan, action, action.size.from) };
  } catch (error) {
    const correction = { ...correctState(plan, action, action.size.from), refusedAt: now };
    return { outcomes: [{ action, result: 'failed', detail: toMessage(error) }], correction };
  }
}

function reviewLaunches(plan: ScalingPlan, action: ScaleUpAction, result: LaunchResult, now: number): PoolOutcome {
  const { pool, change } = plan;
  const { attempts, size } = result;
  const recorded = recordAttempts(pool.scaling.state, attempts, pool.offerings, now);
  const isWhole = size >= action.size.to;
  const errors = attempts.flatMap(({ error }) => error ?? []);
  const isUnanswered = errors.some(({ kind }) => kind === 'call');
  // After a direct launch is refused, as for a right that is not deployed yet, the pass plans again and sets the size.
  const failure = errors.find(({ kind }) => kind !== 'shortage' && !(kind === 'refusal' && recorded.directRefusal));
  const shortages = recorded.shortages?.slice(0, errors.filter(({ kind }) => kind === 'shortage').length) ?? [];

  const rest = { ...action, size: { ...action.size, from: size }, hourly: undefined };
  const outcomes: (Outcome | false | undefined)[] = [
    size > action.size.from && { action: isWhole ? action : describeLaunched(plan, action, result), result: 'done' },
    ...shortages.map((shortage) => ({ action: describeShortage(shortage), result: 'done' }) as const),
    !isWhole && failure && { action: rest, result: 'failed', detail: failure.cause },
  ];
  return {
    outcomes: outcomes.filter((outcome) => outcome !== false && outcome !== undefined),
    correction: {
      ...correctState(plan, action, size),
      // The pass that backs the pool off then tells that its scale-up has failed.
      ...(recorded.launchFailure && { scalingUpSince: change.scalingUpSince }),
      ...(isUnanswered ? { refusedAt: now } : change.launchingSince && { launchingSince: undefined }),
      ...recorded,
    },
    isShort: !isWhole && !isUnanswered,
  };
}

function describeLaunched(
  { pool }: ScalingPlan,
  action: ScaleUpAction,
  { attempts, size }: LaunchResult,
): ScaleUpAction {
  const launches = attempts.flatMap(({ instanceType, zone, count }) =>
    count > 0 ? { instanceType, zone, count } : [],
  );
  const hourly = sumBy(
    launches,
    ({ instanceType: type, zone, count }) => count * (findOffering(pool, { type, zone })?.price ?? 0),
  );
  const launched = launches.map(({ instanceType, zone, count }) =>
    [count, instanceType, 'in', zone].filter(Boolean).join(' '),
  );
  const detail = `of the ${action.size.to - action.size.from} that were planned, only ${launched.join(', ') || 'its own members'}`;
  return { ...action, size: { ...action.size, to: size }, launches, detail, hourly: action.hourly && hourly };
}

/** Corrects the state, which was written as if the pool would reach its size, for the one that it has reached. */
function correctState(
  { pool: { group, scaling }, change: { roll } }: ScalingPlan,
  { size }: ScaleUpAction,
  reached: number,
): StateChange {
  if (reached >= size.to) return {};
  const { scaledUpAt, scalingUpSince, decided, roll: stored } = scaling.state;
  // A roll's base rises with the nodes that are launched for pods, and would again with each further try.
  const least = stored ? stored.base + Math.max(0, group.desired - stored.asked) : findSize(group);
  return {
    ...(reached <= size.from && { scaledUpAt, scalingUpSince, decided }),
    ...(roll && roll.base > least && { roll: { ...roll, base: Math.max(least, roll.base - (size.to - reached)) } }),
  };
}
