import { cross, max, mean, rollups } from 'd3-array';
import type { Sample } from '../../cluster/formats/forecast.ts';
import type { ForecastSettings } from '../../config/signals.ts';
import { DAY } from '../../primitives/time.ts';
import { countSteps } from './features.ts';
import { findStep, openWallClock, type Slots, takeUpTo, toSlots } from './slots.ts';

export const HISTORY_LENGTH = 28 * DAY;

/** In days. Peaks that are any closer may be one incident, as when a queue backs up over a weekend. */
const APART = 4;

/** A load's past by the wall clock, and what is measured around each of its slots. */
export interface LoadHistory {
  step: number;
  /** The slot of a moment, also of one to come. */
  findSlot(time: number): number;
  /** The mean load, which is the unit of all the slots. */
  scale: number;
  /** The most that a sample counts as, so that a spike does not outweigh the rest. */
  limit: number;
  /** The most that is expected to come again. */
  rhythmLimit: number;
  values: Slots;
  /** The peak within the lead after each slot: what is to be forecast. */
  peaks: Slots;
  shortMeans: Slots;
  longMeans: Slots;
}

/** The samples are in order, and there is at least one. */
export function toLoadHistory(samples: Sample[], { lead, timeZone }: ForecastSettings): LoadHistory {
  const step = findStep(samples);
  const toWallClock = openWallClock(timeZone);
  const local = samples.map(({ time, value }) => ({ time: toWallClock(time), value }));
  const [start, end] = [local[0]?.time ?? 0, local.at(-1)?.time ?? 0];
  const count = Math.max(0, Math.round(Math.min(end - start, HISTORY_LENGTH) / step)) + 1;
  const dailyPeaks = rollups(
    local,
    (day) => max(day, ({ value }) => value) ?? 0,
    ({ time }) => Math.floor(time / DAY),
  );
  const limit = findLimit(dailyPeaks, 1) ?? findLimit(dailyPeaks, 0) ?? 0;
  const rhythmLimit = findLimit(dailyPeaks, APART) ?? limit;
  const limited = toSlots(local, end, step, count).map((value) => Math.min(value, limit));
  const scale = mean(limited, (value) => Math.min(value, rhythmLimit)) ?? 0;
  const values = limited.map((value) => value / (scale || 1));

  const ahead = countStepsAhead(lead, step);
  const averageOver = (length: number): Slots =>
    values.map((_, index) => mean(takeUpTo(values, index, length)) ?? Number.NaN);
  const { short, long } = countSteps(step);
  return {
    step,
    findSlot: (time) => count - 1 + Math.round((toWallClock(time) - end) / step),
    scale,
    limit,
    rhythmLimit,
    values,
    peaks: values.map((_, index) =>
      index + ahead < count ? (max(takeUpTo(values, index + ahead, ahead)) ?? Number.NaN) : Number.NaN,
    ),
    shortMeans: averageOver(short),
    longMeans: averageOver(long),
  };
}

/** A series that is coarser than the lead is forecast one step ahead. */
export function countStepsAhead(lead: number, step: number): number {
  return Math.max(1, Math.floor(lead / step));
}

/** Twice the highest load that has been seen on two days, so many days apart. */
function findLimit(dailyPeaks: [day: number, peak: number][], apart: number): number | undefined {
  const pairs = cross(dailyPeaks, dailyPeaks).filter(([[first], [second]]) => second - first >= apart);
  return max(pairs, ([[, a], [, b]]) => 2 * Math.min(a, b));
}
