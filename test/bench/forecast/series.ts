import { DateTime } from 'luxon';
import type { Sample } from '../../../lib/cluster/formats/forecast.ts';
import { Random } from '../../../lib/primitives/random.ts';
import { DAY, HOUR, MINUTE } from '../../../lib/primitives/time.ts';

/** A Monday. Berlin's clocks go back on the Sunday three weeks later, less a day. */
export const START = Date.UTC(2026, 9, 5);

interface Moment {
  /** Since the start, with its fraction. */
  day: number;
  /** By the zone's clock, with its fraction. */
  hour: number;
  isWeekend: boolean;
}

export interface Shape {
  days?: number;
  step?: number;
  start?: number;
  timeZone?: string;
  seed?: number;
  /** How much the load wanders and jitters. At 0 it is exact. */
  noise?: number;
}

/** A load that is NaN is a gap. */
export function generate(load: (moment: Moment) => number, shape: Shape = {}): Sample[] {
  const { days = 28, step = 5 * MINUTE, start = START, timeZone: zone = 'UTC', seed = 1, noise = 1 } = shape;
  const normal = openNormal(seed);
  let wander = 0;
  return Array.from({ length: Math.round((days * DAY) / step) }, (_, index) => {
    const time = start + index * step;
    const { hour, minute, weekday } = DateTime.fromMillis(time, { zone });
    wander = 0.97 * wander + 0.015 * normal();
    const usual = load({ day: (time - start) / DAY, hour: hour + minute / 60, isWeekend: weekday > 5 });
    return { time, value: usual * Math.exp(noise * (wander + 0.04 * normal())) };
  }).filter(({ value }) => !Number.isNaN(value));
}

function openNormal(seed: number) {
  const random = new Random(seed);
  return () => Math.sqrt(-2 * Math.log(random.next())) * Math.cos(2 * Math.PI * random.next());
}

const bump = (hour: number, at: number, width: number) => Math.exp(-(((hour - at) / width) ** 2));
export const isWithin = (value: number, from: number, to: number) => value >= from && value < to;

export const shop = ({ hour, isWeekend }: Moment) =>
  100 * (1 + 3 * bump(hour, 12, 3) + 2 * bump(hour, 20, 1.5)) * (isWeekend ? 0.55 : 1);
export const office = ({ hour, isWeekend }: Moment) => (isWithin(hour, 9, 17) && !isWeekend ? 500 : 100);
export const nightlyBatch = ({ hour }: Moment) => (isWithin(hour, 2, 2.5) ? 500 : 0);

export function randomWalk(shape: Shape = {}) {
  const normal = openNormal(1000 + (shape.seed ?? 1));
  let level = 100;
  const walk = () => {
    level *= Math.exp(0.01 * normal());
    return level;
  };
  return generate(walk, { ...shape, noise: 0 });
}

/** Four weeks each. What is unusual happens in the last, which is the one that is scored. */
export const GENERATORS: Record<string, (seed: number) => { samples: Sample[]; timeZone?: string }> = {
  shop: (seed) => ({ samples: generate(shop, { seed }) }),
  office: (seed) => ({ samples: generate(office, { seed }) }),
  'nightly-batch': (seed) => ({ samples: generate(nightlyBatch, { seed }) }),
  hourly: (seed) => ({ samples: generate(shop, { seed, step: HOUR }) }),
  growth: (seed) => ({ samples: generate((at) => shop(at) * 1.03 ** at.day, { seed }) }),
  'level-shift': (seed) => ({ samples: generate((at) => shop(at) * (at.day < 22.4 ? 1 : 2), { seed }) }),
  spike: (seed) => ({ samples: generate((at) => shop(at) * (isWithin(at.day, 22.4, 22.41) ? 20 : 1), { seed }) }),
  gap: (seed) => ({ samples: generate((at) => (isWithin(at.day, 22.3, 23.1) ? Number.NaN : office(at)), { seed }) }),
  holiday: (seed) => ({ samples: generate((at) => (isWithin(at.day, 22, 23) ? 100 : office(at)), { seed }) }),
  'clock-change': (seed) => ({
    samples: generate(office, { seed, timeZone: 'Europe/Berlin' }),
    timeZone: 'Europe/Berlin',
  }),
  'no-rhythm': (seed) => ({ samples: randomWalk({ seed }) }),
};
