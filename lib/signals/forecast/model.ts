import { min, range } from 'd3-array';
import type { Model, Rhythm, Sample } from '../../cluster/formats/forecast.ts';
import type { ForecastSettings } from '../../config/signals.ts';
import { countSteps, describeRecent, listFeatures, type Recent } from './features.ts';
import type { LoadHistory } from './history.ts';
import { applyWeights, type Example, fitQuantile } from './regression.ts';
import { findRhythm } from './rhythm.ts';
import { toSlots } from './slots.ts';

/** Learns from the examples, and keeps of their history only the rhythm of the span in which the model will be asked. */
export function fitModel(
  history: LoadHistory,
  examples: Example[],
  { quantile }: ForecastSettings,
  start: number,
  end: number,
): Model {
  const { step, scale, limit } = history;
  return {
    start,
    step,
    scale,
    limit,
    weights: fitQuantile(examples, quantile),
    rhythms: range(start, end + step, step).map((time) => findRhythm(history, history.findSlot(time))),
  };
}

/** The peak to expect within the lead after a reading, given those before it. Undefined outside the model's span. */
export function forecastPeak(model: Model, reading: Sample, earlier: Sample[]): number | undefined {
  const { start, step, scale, weights, rhythms } = model;
  const index = Math.round((reading.time - start) / step);
  if (index < 0 || index >= rhythms.length) return undefined;
  if (scale === 0) return reading.value;

  // A spike that is over says little of what is to come.
  const limit = Math.max(model.limit, reading.value);
  const slots = toSlots([...earlier, reading], reading.time, step, countSteps(step).long);
  const recent = describeRecent(
    slots.map((value) => Math.min(value, limit) / scale),
    step,
  );
  const rhythm = rhythms[index];
  const peak = applyWeights(weights, listFeatures(recent, rhythm));
  return reading.value === 0 && isTrace(peak, recent, rhythm) ? 0 : Math.min(Math.max(0, scale * peak), 2 * limit);
}

/** A sum is hardly ever exactly 0, and would keep a replica running. A load that does come is like one that came before. */
function isTrace(peak: number, { shortPeak }: Recent, rhythm: Rhythm | undefined): boolean {
  const earlier = [shortPeak, rhythm?.dailyPeak, rhythm?.weeklyPeak, rhythm?.highPeak].filter(Boolean);
  return peak < (min(earlier, Number) ?? Number.POSITIVE_INFINITY) / 2;
}

/** The samples before a moment that a forecast for it goes by. */
export function pickRecent(samples: Sample[], moment: number, { step }: Pick<Model, 'step'>): Sample[] {
  return samples.filter(({ time }) => time < moment && time > moment - countSteps(step).long * step);
}
