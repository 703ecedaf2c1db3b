// What holds a whole cluster back for a time: pauses, a freeze window, zonal shifts and its sleep.

import { isInForce, listPauses, type Pause } from '../cluster/formats/pause.ts';
import type { ZonalShift } from '../cluster/formats/zonal-shift.ts';
import { reviewZonalShifts } from '../cluster/zonal-shifts.ts';
import { withAllJobs } from '../config/jobs.ts';
import { findOpenPeriod } from '../primitives/period.ts';
import { formatTime } from '../primitives/time.ts';
import { findSleep } from '../sleep/schedule.ts';
import type { Evidence } from './explanation.ts';

export type PauseStatus = Omit<Pause, 'since' | 'until'> & { since: string; until?: string | undefined };

interface PeriodStatus {
  until: string;
  timeZone: string;
  note?: string | undefined;
}

interface ZoneStatus extends Pick<ZonalShift, 'zone' | 'source'> {
  since: string;
  until?: string | undefined;
  /** Set once the shift has ended. */
  recoveringUntil?: string | undefined;
}

export interface Holds {
  pauses: PauseStatus[];
  zonalShifts?: ZoneStatus[] | undefined;
  freeze?: PeriodStatus | undefined;
  /** Set while it is to be at zero. */
  sleep?: PeriodStatus | undefined;
  /** Set while an operator keeps it awake. */
  wake?: PauseStatus | undefined;
}

export function summarizeHolds({ snapshot, cluster, now }: Evidence): Holds {
  const { pauses = [] } = snapshot;
  const { active, ended } = reviewZonalShifts(snapshot, cluster, now);
  const shifts = [...active, ...ended].map((shift) => toZoneStatus(shift, cluster.zonalShift.recovery));
  const [freeze, sleep] = [findOpenPeriod(cluster.freeze, now), findSleep(withAllJobs(cluster), pauses, now)];
  return {
    pauses: pauses.filter((pause) => isInForce(pause, now) && pause.covers !== 'sleep').map(toPauseStatus),
    zonalShifts: shifts.length > 0 ? shifts : undefined,
    freeze: freeze && { until: formatTime(freeze.until), timeZone: freeze.period.timeZone, note: freeze.period.note },
    sleep: sleep && { until: formatTime(sleep.until), timeZone: sleep.timeZone },
    wake: listPauses(pauses, 'sleep', {}, now).map(toPauseStatus)[0],
  };
}

function toZoneStatus({ zone, source, since, until, endedAt }: ZonalShift, recovery: number): ZoneStatus {
  const begun = { zone, source, since: formatTime(since) };
  return endedAt === undefined
    ? { ...begun, until: until === undefined ? undefined : formatTime(until) }
    : { ...begun, until: formatTime(endedAt), recoveringUntil: formatTime(endedAt + recovery) };
}

function toPauseStatus({ since, until, ...pause }: Pause): PauseStatus {
  return { ...pause, since: formatTime(since), until: until === undefined ? undefined : formatTime(until) };
}
