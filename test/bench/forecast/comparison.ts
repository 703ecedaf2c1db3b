import { bisector, max } from 'd3-array';
import type { Sample } from '../../../lib/cluster/formats/forecast.ts';
import { DAY, MINUTE } from '../../../lib/primitives/time.ts';
import { replay } from '../../../lib/signals/forecast/replay.ts';
import { findBestMargin, measureLoss } from '../../../lib/signals/forecast/score.ts';
import { findStep } from '../../../lib/signals/forecast/slots.ts';

export const SETTINGS = { lead: 15 * MINUTE, quantile: 0.9, timeZone: 'UTC' };

const { left, right } = bisector(({ time }: Sample) => time);

/** Forecasts the last quarter of a series from a rolling origin, and gives each loss as a share of the best baseline's. */
export function compare(samples: Sample[], timeZone = 'UTC') {
  const step = findStep(samples);
  const horizon = Math.max(step, SETTINGS.lead);
  const findPeak = (time: number) =>
    max(samples.slice(right(samples, time), right(samples, time + horizon)), ({ value }) => value);
  const { time: start } = samples[Math.floor(0.75 * samples.length)];
  // Models are fitted at the same moments as by `forecast --series`.
  const firstFit = samples[0].time + Math.max(1, Math.floor((start - samples[0].time) / DAY)) * DAY;
  const points = [...replay(samples, { ...SETTINGS, timeZone }, firstFit)]
    .flatMap((day) => day.points)
    .map((point) => ({ ...point, peak: findPeak(point.time) }))
    .filter(({ time, peak }) => time >= start && peak !== undefined);

  /** A method is the latest value where it has nothing to say. */
  const measure = (forecast: (time: number) => number | undefined, hasHindsight: boolean) => {
    const outcomes = points.map(({ time, value, peak }) => ({ forecast: forecast(time) ?? value, peak }));
    return measureLoss(outcomes, SETTINGS.quantile, hasHindsight ? findBestMargin(outcomes, SETTINGS.quantile) : 1);
  };
  const findValue = (time: number) => {
    const sample = samples[left(samples, time)];
    return sample?.time === time ? sample.value : undefined;
  };
  // "The same time" may mean the peak that followed it, or its value. Each baseline gets the better.
  const lookBack = (days: number) =>
    Math.min(...[findPeak, findValue].map((find) => measure((time) => find(time - days * DAY), true)));
  const baselines = { latest: measure(() => undefined, true), yesterday: lookBack(1), 'last week': lookBack(7) };
  const best = Math.min(...Object.values(baselines));
  return {
    start,
    step,
    ahead: Math.floor(horizon / step),
    baselines: Object.fromEntries(Object.entries(baselines).map(([name, loss]) => [name, loss / best])),
    loss: measureLoss(points, SETTINGS.quantile) / best,
    coverage: points.filter(({ forecast, peak }) => forecast >= peak).length / points.length,
    measure: (forecasts: Map<number, number>, hasHindsight: boolean) =>
      measure((time) => forecasts.get(time), hasHindsight) / best,
  };
}
