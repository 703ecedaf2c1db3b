// What holds a whole cluster back for a time: pauses, a freeze window and its sleep.

import { isInForce, listPauses, type Pause } from '../cluster/formats/pause.ts';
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

export interface Holds {
  pauses: PauseStatus[];
  freeze?: PeriodStatus | undefined;
  /** Set while it is to be at zero. */
  sleep?: PeriodStatus | undefined;
  /** Set while an operator keeps it awake. */
  wake?: PauseStatus | undefined;
}

export function summarizeHolds({ snapshot: { pauses = [] }, cluster, now }: Evidence): Holds {
  const [freeze, sleep] = [findOpenPeriod(cluster.freeze, now), findSleep(withAllJobs(cluster), pauses, now)];
  return {
    pauses: pauses.filter((pause) => isInForce(pause, now) && pause.covers !== 'sleep').map(toPauseStatus),
    freeze: freeze && { until: formatTime(freeze.until), timeZone: freeze.period.timeZone, note: freeze.period.note },
    sleep: sleep && { until: formatTime(sleep.until), timeZone: sleep.timeZone },
    wake: listPauses(pauses, 'sleep', {}, now).map(toPauseStatus)[0],
  };
}

function toPauseStatus({ since, until, ...pause }: Pause): PauseStatus {
  return { ...pause, since: formatTime(since), until: until === undefined ? undefined : formatTime(until) };
}
