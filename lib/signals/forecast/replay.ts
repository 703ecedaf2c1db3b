import { bisector } from 'd3-array';
import type { Model, Sample } from '../../cluster/formats/forecast.ts';
import type { ForecastSettings } from '../../config/signals.ts';
import { DAY } from '../../primitives/time.ts';
import { type DatedExample, listExamples } from './examples.ts';
import { countSteps } from './features.ts';
import { HISTORY_LENGTH, type LoadHistory, toLoadHistory } from './history.ts';
import { fitModel, forecastPeak } from './model.ts';

export interface Forecasted extends Sample {
  forecast: number;
}

/** The samples that one model has forecast, and what it was fitted to. */
export interface ReplayedDay {
  history: LoadHistory;
  examples: DatedExample[];
  points: Forecasted[];
}

const { left: findFirstAt } = bisector(({ time }: Sample) => time);

/** Forecasts each sample from `start` on, by itself and those before it. The model is fitted again once a day. */
export function* replay(samples: Sample[], settings: ForecastSettings, start: number): Generator<ReplayedDay> {
  const takeBefore = (index: number, time: number): Sample[] => samples.slice(findFirstAt(samples, time), index);
  const forecastAt = (model: Model, sample: Sample, index: number): Forecasted => {
    const earlier = takeBefore(index, sample.time - countSteps(model.step).long * model.step);
    return { ...sample, forecast: forecastPeak(model, sample, earlier) ?? sample.value };
  };
  for (let first = findFirstAt(samples, start); first < samples.length; ) {
    const { time = start } = samples[first] ?? {};
    const history = toLoadHistory(takeBefore(first + 1, time - HISTORY_LENGTH), settings);
    const examples = listExamples(history);
    const model = fitModel(history, examples, settings, time, time + DAY);
    const day = samples.slice(first, findFirstAt(samples, time + DAY));
    yield { history, examples, points: day.map((sample, index) => forecastAt(model, sample, first + index)) };
    first += day.length;
  }
}
