// A period is a window that goes by its zone's clock at both ends: one from 20:00 for 11h ends at 07:00 on every day
// of the year. Its start is a cron expression, or one date and time.

import { DateTime } from 'luxon';
import { compareBy } from './collections.ts';
import { DAY, HOUR } from './time.ts';
import type { Window } from './window.ts';
import { findLastStart } from './window.ts';

/** Periods that follow each other without a gap are joined, but only so many, since they may do so for ever. */
const MAX_JOINED = 20;
/** The most that clocks are put forward or back by. */
const CLOCK_CHANGE = 2 * HOUR;

export interface OpenPeriod<Period> {
  period: Period;
  since: number;
  until: number;
}

export function isLocalTime(text: string): boolean {
  return /^\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:00)?)?$/.test(text) && parseLocalTime(text, 'UTC').isValid;
}

/** The period that is open and ends last, with those that follow on it taken as one. */
export function findOpenPeriod<Period extends Window>(
  periods: Period[] | undefined,
  now: number,
): OpenPeriod<Period> | undefined {
  const findAt = (moment: number): OpenPeriod<Period> | undefined =>
    periods
      ?.flatMap((period) => findOccurrence(period, moment) ?? [])
      .sort(compareBy(({ until }) => -until))
      .at(0);
  const open = findAt(now);
  if (!open) return undefined;
  let { since, until } = open;
  for (let joined = 0; joined < MAX_JOINED; joined += 1) {
    const [earlier, later] = [findAt(since - 1), findAt(until)];
    if (!earlier && !later) break;
    [since, until] = [earlier?.since ?? since, later?.until ?? until];
  }
  return { period: open.period, since, until };
}

/** Such as `07:00 Europe/Berlin`, with the day if that is a day or more away. */
export function formatLocalTime(time: number, timeZone: string, now: number): string {
  const format = Math.abs(time - now) < DAY ? 'HH:mm' : 'ccc d LLL HH:mm';
  return `${DateTime.fromMillis(time, { zone: timeZone, locale: 'en-US' }).toFormat(format)} ${timeZone}`;
}

function findOccurrence<Period extends Window>(period: Period, now: number): OpenPeriod<Period> | undefined {
  const { start, duration, timeZone } = period;
  const since = isLocalTime(start)
    ? parseLocalTime(start, timeZone).toMillis()
    : findLastStart(period, now - duration - CLOCK_CHANGE, now);
  if (since === undefined || since > now) return undefined;
  const until = DateTime.fromMillis(since, { zone: timeZone })
    .setZone('UTC', { keepLocalTime: true })
    .plus(duration)
    .setZone(timeZone, { keepLocalTime: true })
    .toMillis();
  return now < until ? { period, since, until } : undefined;
}

function parseLocalTime(text: string, zone: string): DateTime {
  return DateTime.fromISO(text.replace(' ', 'T'), { zone });
}
