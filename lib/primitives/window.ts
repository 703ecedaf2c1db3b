import { CronExpressionParser } from 'cron-parser';
import { Info } from 'luxon';
import { findEarliest, HOUR } from './time.ts';

/** The parser skips or repeats a start if it sets out from within a change of the clocks. */
const RUN_UP = 3 * HOUR;

/** A stretch of time that comes round. Its length is elapsed time, whatever the clocks do meanwhile. */
export interface Window {
  start: string;
  duration: number;
  timeZone: string;
}

/** The first start after a moment. Throws if the expression is wrong, or never comes true. */
export function findNextStart({ start, timeZone }: Omit<Window, 'duration'>, after: number): number {
  const zone = Info.normalizeZone(timeZone);
  const runUp = zone.offset(after - RUN_UP) === zone.offset(after + RUN_UP) ? 0 : RUN_UP;
  const starts = CronExpressionParser.parse(start, { currentDate: after - runUp, tz: timeZone });
  for (;;) {
    const next = starts.next().getTime();
    if (next > after) return next;
  }
}

/** The last start between two moments. The parser is only ever run forwards, so the stretch is halved until one is left. */
export function findLastStart(window: Omit<Window, 'duration'>, after: number, upTo: number): number | undefined {
  const start = findNextStart(window, after);
  if (start > upTo) return undefined;
  const middle = Math.floor((start + upTo) / 2);
  return findLastStart(window, middle, upTo) ?? findLastStart(window, start, middle) ?? start;
}

export function isOpen(window: Window, now: number): boolean {
  return findNextStart(window, now - window.duration) <= now;
}

/** When the first of the windows opens, or undefined if one is open or there are none. */
export function findOpening(windows: Window[], now: number): number | undefined {
  return windows.some((each) => isOpen(each, now))
    ? undefined
    : findEarliest(windows.map((each) => findNextStart(each, now)));
}
