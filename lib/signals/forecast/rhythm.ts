import { count, max, mean, median, min } from 'd3-array';
import type { Rhythm } from '../../cluster/formats/forecast.ts';
import { DAY } from '../../primitives/time.ts';
import { toRatio } from './features.ts';
import type { LoadHistory } from './history.ts';
import type { Slots } from './slots.ts';

/** The days that are looked back at: each of the last week, and the same weekday of the weeks before. */
const DAYS_AGO = [1, 2, 3, 4, 5, 6, 7, 14, 21, 28];
const WEEK = 7;
/** A peak that these days had, and earlier weeks did not, is new. Older days would outvote it for weeks. */
const LAST_DAYS = [1, 2];

/** How far one day counts above all the others. So a spike is not repeated a day or a week later. */
const OUTLIER = 1.5;

/** What earlier days had at a slot's time of day. Undefined if none of them has a value. */
export function findRhythm(history: LoadHistory, slot: number): Rhythm | undefined {
  const goBack = (days: number): number => slot - Math.round((days * DAY) / history.step);
  const isNewPeak = LAST_DAYS.every((days) => {
    const [rise = 0, ...before] = [0, 1, 2, 3].map((weeks) => measureRise(history, goBack(days + weeks * WEEK)));
    return rise > OUTLIER * (mean(before) ?? Number.NaN);
  });
  const earlier = (isNewPeak ? LAST_DAYS : DAYS_AGO).map(goBack);
  const most = history.rhythmLimit / (history.scale || 1);
  const lookBack = (slots: Slots): number[] => earlier.map((index) => Math.min(most, slots[index] ?? Number.NaN));
  const pastLevels = lookBack(history.longMeans);
  const [peaks, values, means] = [history.peaks, history.values, history.shortMeans].map(lookBack).map(summarize);
  const levels = summarize(pastLevels);
  if (!peaks || !values || !means || !levels) return undefined;
  return {
    dailyPeak: peaks.daily,
    weeklyPeak: peaks.weekly,
    highPeak: peaks.high,
    dailyValue: values.daily,
    weeklyMean: means.weekly,
    weeklyLevel: levels.weekly,
    lowestLevel: min(pastLevels) ?? 0,
    highestLevel: max(pastLevels) ?? 0,
  };
}

/** The peak ahead against the level before it, which a shift of the whole level leaves as it is. */
function measureRise({ peaks, longMeans }: LoadHistory, slot: number): number {
  return toRatio(peaks[slot] ?? Number.NaN, longMeans[slot] ?? Number.NaN);
}

/** The median of the last week's days, the mean of the same weekdays, and the second highest of them all. */
function summarize(days: number[]): { daily: number; weekly: number; high: number } | undefined {
  const [highest, high = highest] = days.filter((value) => !Number.isNaN(value)).sort((a, b) => b - a);
  if (high === undefined) return undefined;
  const usual = days.map((value) => Math.min(value, OUTLIER * high));
  const weekdays = usual.slice(WEEK - 1);
  const [daily, weekly] = [median(usual.slice(0, WEEK)), mean(weekdays)];
  // Most days are workdays, which say nothing of a Saturday. One quiet weekday may have been a holiday.
  const most = count(weekdays) > 1 ? OUTLIER * (max(weekdays) ?? 0) : Number.POSITIVE_INFINITY;
  return { daily: Math.min(most, daily ?? weekly ?? high), weekly: weekly ?? daily ?? high, high };
}
