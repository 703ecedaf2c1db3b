// Nothing is stored at a boundary. Each pass goes by the clock and by the pools, so one that was missed costs nothing.

import type { Pause } from '../cluster/formats/pause.ts';
import { isReleased, listPauses } from '../cluster/formats/pause.ts';
import type { ClusterSettings, PoolConfig } from '../config/schema.ts';
import type { Blocker } from '../planner/blocker.ts';
import { hold } from '../planner/blocker.ts';
import { findOpenPeriod, formatLocalTime } from '../primitives/period.ts';

export interface Sleep {
  until: number;
  timeZone: string;
  /** What stands in the way of a scale-up. */
  blocker: Blocker;
  /** A pool that is to stay awake has not been found, so any that is not listed and is still awake may be the one that was meant. */
  sparesUnlisted?: boolean;
}

/** Set while the cluster is to be at zero. */
export function findSleep(
  config: Pick<ClusterSettings, 'sleep' | 'freeze'>,
  pauses: Pause[] | undefined,
  now: number,
): Sleep | undefined {
  const open = findOpenPeriod(config.sleep, now);
  if (!open || isReleased(pauses) || listPauses(pauses, 'sleep', {}, now).length > 0) return undefined;
  // It would keep its nodes and get no more. A cluster that is asleep already is woken only by `wake`.
  const stops = [...listPauses(pauses, 'disruptions', {}, now), findOpenPeriod(config.freeze, now)];
  if (stops.some((each) => each && each.since <= open.since)) return undefined;
  const {
    until,
    period: { timeZone },
  } = open;
  return { until, timeZone, blocker: hold('asleep', `until ${formatLocalTime(until, timeZone, now)}`) };
}

/** Every pool sleeps with its cluster, listed or not, unless it says otherwise. */
export function findPoolSleep(
  sleep: Sleep | undefined,
  listed: Partial<PoolConfig> | undefined,
  isAsleep = false,
): Sleep | undefined {
  const staysAwake = listed?.name === undefined ? sleep?.sparesUnlisted && !isAsleep : listed.sleep === false;
  return staysAwake ? undefined : sleep;
}
