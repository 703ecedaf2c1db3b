import { max, mean, median, pairs } from 'd3-array';
import type { Rhythm } from '../../cluster/formats/forecast.ts';
import { HOUR, MINUTE } from '../../primitives/time.ts';
import type { Slots } from './slots.ts';

/** Added to both sides of a ratio, so that one of small numbers says little. */
const DAMPING = 0.05;
const MAX_RATIO = 5;
/** How far today's level has to be outside that of every earlier day to count as a shift. */
const SHIFT = 1.15;

/** What the latest readings say. */
export interface Recent {
  latest: number;
  previous: number;
  shortMean: number;
  shortPeak: number;
  /** Over the later half of the long window. */
  halfMean: number;
  longMean: number;
  longMedian: number;
  /** The mean change from one step to the next. */
  roughness: number;
}

/** The lengths of the two windows of latest readings. */
export function countSteps(step: number): { short: number; long: number } {
  return { short: Math.max(3, Math.round((15 * MINUTE) / step)), long: Math.max(6, Math.round(HOUR / step)) };
}

/** The slots are the long window, and the last has a value. */
export function describeRecent(slots: Slots, step: number): Recent {
  const short = slots.subarray(-countSteps(step).short);
  const [latest = 0, previous = latest] = slots.filter((value) => !Number.isNaN(value)).reverse();
  return {
    latest,
    previous,
    shortMean: mean(short) ?? latest,
    shortPeak: max(short) ?? latest,
    halfMean: mean(slots.subarray(-Math.round(slots.length / 2))) ?? latest,
    longMean: mean(slots) ?? latest,
    longMedian: median(slots) ?? latest,
    roughness: mean(pairs(slots, (a, b) => Math.abs(b - a))) ?? 0,
  };
}

/** What a forecast is a weighted sum of, the latest value first. All are in units of the mean load. */
export function listFeatures(recent: Recent, rhythm = assumeRhythm(recent)): number[] {
  const { latest, previous, shortMean, shortPeak, halfMean, longMean, longMedian, roughness } = recent;
  const { dailyPeak, weeklyPeak, highPeak, dailyValue, weeklyMean, weeklyLevel, lowestLevel, highestLevel } = rhythm;
  const compare = (today: number, usual: number): number => Math.min(MAX_RATIO, toRatio(today, usual));
  // No weight that was learned before a shift could allow for it. The median, so that a spike is not taken for one.
  const shift =
    Math.max(1, compare(longMedian, SHIFT * highestLevel)) * Math.min(1, compare(longMean, lowestLevel / SHIFT));
  return [
    ...[latest, previous, shortMean, shortPeak, halfMean, longMean, longMedian, roughness],
    // A rise need not go on as a fall does, and counts scatter by their root.
    Math.max(0, latest - longMean),
    Math.sqrt(longMean),
    ...[1, dailyPeak, weeklyPeak, highPeak, dailyValue].map((usual) => shift * usual),
    ...[dailyPeak, weeklyPeak].map((usual) => Math.max(latest, shift * usual)),
    // The usual rise from today's level, which is what counts on a holiday.
    dailyPeak * compare(latest, dailyValue),
    weeklyPeak * compare(shortMean, weeklyMean),
    weeklyPeak * compare(longMean, weeklyLevel),
  ];
}

export function toRatio(amount: number, base: number): number {
  return (amount + DAMPING) / (base + DAMPING);
}

/** Where earlier days have a gap, they are taken to have been like today. */
function assumeRhythm({ latest, shortMean, shortPeak, longMean, longMedian }: Recent): Rhythm {
  return {
    dailyPeak: shortPeak,
    weeklyPeak: shortPeak,
    highPeak: shortPeak,
    dailyValue: latest,
    weeklyMean: shortMean,
    weeklyLevel: longMean,
    lowestLevel: longMean,
    highestLevel: longMedian,
  };
}
