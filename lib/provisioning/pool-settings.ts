import type { PoolState } from '../cluster/formats/pool-state.ts';
import type { Group } from '../cluster/group.ts';
import type { PoolScaling } from '../cluster/pool-scaling.ts';
import type { Autoscaler } from '../cluster/scaling-data.ts';
import { DEFAULT_ROLL } from '../config/retirement.ts';
import type { ClusterConfig, PoolConfig, ScaleDown } from '../config/schema.ts';
import { allowsRetirement, isSteered, repairs } from '../config/settings.ts';
import type { Blocker } from '../planner/blocker.ts';
import { hold } from '../planner/blocker.ts';
import { findCeiling } from '../signals/ceiling.ts';
import type { Sleep } from '../sleep/schedule.ts';
import { findPoolSleep } from '../sleep/schedule.ts';

type Limits = PoolScaling['configured'];

type PoolSettings = Pick<
  PoolScaling,
  | 'isSized'
  | 'isIdle'
  | 'isAutoscaled'
  | 'hasSiblings'
  | 'sleep'
  | 'steering'
  | 'roll'
  | 'isRepaired'
  | 'scaleDown'
  | 'priority'
  | 'spare'
  | 'overProvision'
  | 'min'
  | 'max'
  | 'configured'
  | 'ceiling'
> & {
  /** The Cluster Autoscaler that sizes it too. */
  rival: Blocker | undefined;
  isLeftToRival: boolean;
};

interface ConfiguredPool {
  group: Group;
  state: PoolState;
  listed: Partial<PoolConfig>;
  isUnsized: boolean;
  autoscaler: Autoscaler | undefined;
  /** The cluster's. */
  sleep: Sleep | undefined;
  /** What stops the pool's voluntary removals. */
  pause: Blocker | undefined;
  hasSiblings: boolean;
  repairedBy: string | undefined;
}

/** What the cluster's settings, the group's tags and the pool's own settings come to, in that order of weight. */
export function resolveSettings(
  { group, state, listed, isUnsized, autoscaler, sleep: ofCluster, pause, hasSiblings, repairedBy }: ConfiguredPool,
  tagged: Partial<ScaleDown>,
  config: ClusterConfig,
  now: number,
): PoolSettings {
  const { scaling, mode } = config;
  const steering = listed.behavior && isSteered(listed) ? { ...listed, behavior: listed.behavior } : undefined;
  const sleep =
    yieldToPause(0, group.desired, pause) === 0 ? findPoolSleep(ofCluster, listed, state.sleep?.isAsleep) : undefined;
  const isRolled = (listed.roll?.enabled || state.rollRequest) && allowsRetirement(config) && !sleep;
  const roll = isRolled ? (listed.roll ?? DEFAULT_ROLL) : undefined;
  const isRepaired = repairs(config) && listed.repair !== false && !repairedBy && !sleep;
  const surge = roll || isRepaired ? state.roll : undefined;
  const rival =
    autoscaler && (steering || sleep || !isUnsized) ? hold('cluster-autoscaler', autoscaler.name) : undefined;
  const isOnlyRolled = rival && roll && mode !== 'observe';
  const isSized = scaling.enabled && !isUnsized && !isOnlyRolled;
  const isAutoscaled = isSized || (steering !== undefined && steering.mode !== 'observe' && !isOnlyRolled);
  const sizing = isAutoscaled ? listed : {};
  const own = hasSiblings ? {} : sizing;
  const ceiling = sleep ? 0 : yieldToPause(findCeiling(own, now), group.desired, pause);
  return {
    rival,
    isLeftToRival: mode !== 'observe' && roll === undefined,
    isSized,
    isIdle: !isAutoscaled && !surge,
    isAutoscaled,
    hasSiblings,
    sleep,
    steering: isOnlyRolled || sleep ? undefined : steering,
    roll,
    isRepaired,
    scaleDown: {
      ...scaling.scaleDown,
      ...tagged,
      ...omitBlanks(listed.scaleDown ?? {}),
      enabled: isAutoscaled && !sleep && scaling.scaleDown.enabled && listed.scaleDown?.enabled !== false,
    },
    priority: sizing.priority ?? 0,
    spare: sizing.spare ?? 0,
    overProvision: sizing.overProvision ?? 0,
    ...resolveLimits(group, own, ceiling, surge?.base),
    configured: narrowLimits(group, listed),
    ceiling,
  };
}

/** The configured minimum and maximum can only narrow the group's. */
export function narrowLimits(group: Limits, { min = 0, max = group.max }: Partial<PoolConfig>): Limits {
  const clamp = (size: number): number => Math.min(Math.max(size, group.min), group.max);
  return { min: clamp(min), max: clamp(max) };
}

/** A pool that may lose no node could not reach its ceiling, which would then only keep it from scaling up. */
export function yieldToPause(
  ceiling: number | undefined,
  size: number,
  pause: Blocker | undefined,
): number | undefined {
  return pause && ceiling !== undefined && size > ceiling ? undefined : ceiling;
}

export function findPin({ mode, pin }: Partial<PoolConfig>): number | undefined {
  return mode === 'observe' ? undefined : pin;
}

/** A pin takes the place of the configured limits, and a ceiling overrules even the group's. */
function resolveLimits(
  group: Group,
  listed: Partial<PoolConfig>,
  ceiling = Number.POSITIVE_INFINITY,
  rollBase = 0,
): Limits {
  const pin = findPin(listed);
  const { min, max } = narrowLimits(group, { min: pin ?? Math.max(listed.min ?? 0, rollBase), max: pin ?? listed.max });
  return { min: Math.min(min, ceiling), max: Math.min(max, ceiling) };
}

/** A key with nothing after it counts as left out. */
function omitBlanks(given: Partial<ScaleDown>): Partial<ScaleDown> {
  return Object.fromEntries(Object.entries(given).filter(([, value]) => value !== undefined));
}
