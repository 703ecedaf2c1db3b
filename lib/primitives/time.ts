import * as z from 'zod';

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

/** The last moment that ISO 8601 can write with four digits for the year. */
export const END_OF_TIME = Date.UTC(9999, 11, 31);

/** Times are worked out from other people's numbers, so one that is out of range is written as the nearest that is not. */
export function formatTime(time: number): string {
  return new Date(Math.min(Math.max(time, 0), END_OF_TIME)).toISOString();
}

export function parseTime(text: string): number {
  return Date.parse(text);
}

/** Whole seconds, as our durations are written. */
export function formatDuration(length: number): string {
  const counts = { h: length / HOUR, m: (length % HOUR) / MINUTE, s: (length % MINUTE) / SECOND };
  const parts = Object.entries(counts).flatMap(([unit, count]) => (count >= 1 ? `${Math.floor(count)}${unit}` : []));
  return parts.join('') || '0s';
}

/** A moment: milliseconds since 1970 in memory, ISO 8601 wherever it is stored. */
export const instant = z.codec(z.iso.datetime({ offset: true }), z.number(), {
  decode: parseTime,
  encode: formatTime,
});

/** Whether a moment that is said to be past is further ahead than clocks differ. */
export function isAhead(moment: number, now: number): boolean {
  return moment > now + MINUTE;
}

/** The first of the moments that are known. */
export function findEarliest(times: readonly (number | undefined)[]): number | undefined {
  const known = times.filter((time) => time !== undefined);
  return known.length > 0 ? Math.min(...known) : undefined;
}

/** The last of the moments that are known. */
export function findLatest(times: readonly (number | undefined)[]): number | undefined {
  const known = times.filter((time) => time !== undefined);
  return known.length > 0 ? Math.max(...known) : undefined;
}

const MAX_DURATION_TEXT = 64;
const GO_UNITS: Record<string, number> = {
  h: HOUR,
  m: MINUTE,
  s: SECOND,
  ms: 1,
  us: 1e-3,
  µs: 1e-3,
  μs: 1e-3,
  ns: 1e-6,
};

/** A length of time as Cluster Autoscaler's tags and annotations give it, such as `1.5h` or `20m0s`. */
export function parseGoDuration(text: string): number | undefined {
  if (text.length > MAX_DURATION_TEXT || !/^\+?(0|((\d+(\.\d*)?|\.\d+)(h|[mnu\u00b5\u03bc]?s|m))+)$/.test(text))
    return undefined;
  const parts = [...text.matchAll(/([\d.]+)(\D+?)(?=[\d.]|$)/g)];
  return parts.reduce((sum, [, count, unit = '']) => sum + Number(count) * (GO_UNITS[unit] ?? 0), 0);
}
