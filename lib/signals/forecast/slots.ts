import { median, pairs } from 'd3-array';
import { Info } from 'luxon';
import type { Sample } from '../../cluster/formats/forecast.ts';
import { remember } from '../../primitives/collections.ts';
import { MINUTE } from '../../primitives/time.ts';

/** Values a step apart, the oldest first. NaN is a gap, which d3's statistics skip. */
export type Slots = Float64Array;

/** A value lasts this long, since CloudWatch keeps older ones at five minutes only. */
const LIFETIME = 5 * MINUTE;
/** Clocks change on a quarter of an hour. */
const QUARTER = 15 * MINUTE;

/** The usual time between the latest samples, in whole minutes. */
export function findStep(samples: Sample[]): number {
  const gaps = pairs(samples.slice(-500), (earlier, later) => later.time - earlier.time).filter((gap) => gap > 0);
  return Math.max(1, Math.round((median(gaps) ?? 0) / MINUTE)) * MINUTE;
}

/** The last of the slots is at `end`. Samples that share one count as their highest. */
export function toSlots(samples: Sample[], end: number, step: number, count: number): Slots {
  const slots = new Float64Array(count).fill(Number.NaN);
  for (const { time, value } of samples) {
    const index = count - 1 - Math.round((end - time) / step);
    const known = slots[index];
    if (known !== undefined && !(known >= value)) slots[index] = value;
  }
  let [latest, age] = [Number.NaN, 0];
  return slots.map((value) => {
    [latest, age] = Number.isNaN(value) ? [latest, age + step] : [value, 0];
    return age < LIFETIME ? latest : Number.NaN;
  });
}

/** The `length` slots up to and with `index`, or as many of them as there are. */
export function takeUpTo(slots: Slots, index: number, length: number): Slots {
  return slots.subarray(Math.max(0, index + 1 - length), index + 1);
}

/** Gives a moment as the zone's clock shows it. On that scale every day has 24 hours, and nine o'clock stays nine. */
export function openWallClock(timeZone: string): (time: number) => number {
  const zone = Info.normalizeZone(timeZone);
  const offsets = new Map<number, number>();
  return (time) => {
    const quarter = Math.floor(time / QUARTER) * QUARTER;
    return time + remember(offsets, quarter, () => zone.offset(quarter) * MINUTE);
  };
}
