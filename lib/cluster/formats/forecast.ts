import * as z from 'zod';
import { InputError, readStored } from '../../primitives/errors.ts';
import { instant, SECOND } from '../../primitives/time.ts';

export interface Sample {
  time: number;
  value: number;
}

const RHYTHM_KEYS = [
  'dailyPeak',
  'weeklyPeak',
  'highPeak',
  'dailyValue',
  'weeklyMean',
  'weeklyLevel',
  'lowestLevel',
  'highestLevel',
] as const;
const rhythmSchema = z.record(z.enum(RHYTHM_KEYS), z.number());

/** What earlier days had at one time of day, in units of the mean load: the peak ahead, and the load that led up to it. */
export type Rhythm = z.output<typeof rhythmSchema>;

/** A model has hundreds, so each is a bare list of thousandths. A gap is an empty one. */
const storedRhythm = z.codec(z.array(z.number()), rhythmSchema.optional(), {
  decode: (row) =>
    rhythmSchema.safeParse(Object.fromEntries(row.map((amount, index) => [RHYTHM_KEYS[index], amount / 1000]))).data,
  encode: (rhythm) => (rhythm ? RHYTHM_KEYS.map((key) => Math.round(rhythm[key] * 1000)) : []),
});

const storedSample = z.codec(z.tuple([z.number(), z.number()]), z.object({ time: z.number(), value: z.number() }), {
  decode: ([seconds, value]) => ({ time: seconds * SECOND, value }),
  encode: ({ time, value }): [number, number] => [Math.round(time / SECOND), value],
});

const modelSchema = z.object({
  /** The time of the first rhythm. The others follow a step apart. */
  start: instant,
  step: z.number().positive(),
  /** The mean load. Everything is reckoned in it, so that the metric's unit does not matter. */
  scale: z.number(),
  /** The most that an earlier reading counts as. */
  limit: z.number(),
  weights: z.array(z.number()),
  rhythms: z.array(storedRhythm),
});
export type Model = z.output<typeof modelSchema>;

/** All that is kept of one signal's history. */
export const forecastSchema = z.object({
  /** Its source and settings. Signals that have the same share it. */
  id: z.string(),
  /** When its history was last asked for, and why that failed. */
  triedAt: instant,
  error: z.string().optional(),
  /** When its history was last read. */
  fittedAt: instant.optional(),
  /** Why it is not acted on. It then has no model. */
  aside: z.string().optional(),
  model: modelSchema.optional(),
  /** The latest, which a forecast goes by. */
  readings: z.array(storedSample),
});
export type Forecast = z.output<typeof forecastSchema>;

/** It is only a cache, so it may be dropped at any time. */
const forecastsSchema = z.object({ version: z.literal(1), forecasts: z.array(forecastSchema) });

export function encodeForecasts(forecasts: Forecast[]): string {
  return JSON.stringify(z.encode(forecastsSchema, { version: 1, forecasts }));
}

export function readForecasts(text: string | undefined): Forecast[] | InputError {
  const stored =
    text === undefined ? { forecasts: [] } : readStored(forecastsSchema, text, 'The stored list of forecasts');
  return stored instanceof InputError ? stored : stored.forecasts;
}
