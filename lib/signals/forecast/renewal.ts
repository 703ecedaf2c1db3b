import type { Forecast, Sample } from '../../cluster/formats/forecast.ts';
import type { ForecastSettings } from '../../config/signals.ts';
import { HOUR, isAhead, MINUTE } from '../../primitives/time.ts';
import { listExamples } from './examples.ts';
import { toLoadHistory } from './history.ts';
import { fitModel, pickRecent } from './model.ts';
import { describeShortHistory, findAside } from './score.ts';

const REFIT_AFTER = 3 * HOUR;
/** A model lasts through a few failures to fit the next. */
const LIFETIME = 4 * HOUR;
export const RETRY_AFTER = 15 * MINUTE;
/** A reading is dated by the start of its datapoint, which may be two steps and this much before. */
const LATENESS = 10 * MINUTE;

/** Whether its history is to be read again. */
export function isDue(stored: Forecast | undefined, now: number): boolean {
  if (!stored || isAhead(stored.triedAt, now)) return true;
  return now >= Math.max(stored.triedAt + RETRY_AFTER, (stored.fittedAt ?? 0) + REFIT_AFTER);
}

/** Whether the functions are keeping it, or are trying to. */
export function isCurrent({ fittedAt = 0, triedAt, error }: Forecast, now: number): boolean {
  return now < fittedAt + LIFETIME || (error !== undefined && now < triedAt + 2 * RETRY_AFTER);
}

/** What is kept of a history: a model for the next hours, or why there is none. */
export function fitForecast(id: string, samples: Sample[], settings: ForecastSettings, now: number): Forecast {
  const fitted = { id, triedAt: now, fittedAt: now, readings: [] };
  const newest = samples.at(-1);
  if (!newest) return { ...fitted, aside: describeShortHistory(0) };
  const history = toLoadHistory(samples, settings);
  const examples = listExamples(history);
  const aside = findAside(history, examples, settings);
  if (aside) return { ...fitted, aside };

  // Whole steps from the newest sample, as the history's slots are.
  const { step } = history;
  const start = newest.time + Math.floor((now - LATENESS - newest.time) / step - 2) * step;
  const model = fitModel(history, examples, settings, start, now + LIFETIME);
  return { ...fitted, model, readings: pickRecent(samples, now, model) };
}

/** With the reading as its latest, and without those that no forecast goes by any more. */
export function addReading(forecast: Forecast, { time, value }: Sample): Forecast {
  const { model, readings } = forecast;
  return model ? { ...forecast, readings: [...pickRecent(readings, time, model), { time, value }] } : forecast;
}
