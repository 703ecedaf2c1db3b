// The method of crane's DSP predictor (gocrane/crane 2b0ddae8, pkg/prediction/dsp), written anew from a description of it.

import { max, mean, quantile, range, shuffler } from 'd3-array';
import type { Sample } from '../../../lib/cluster/formats/forecast.ts';
import { Random } from '../../../lib/primitives/random.ts';
import { DAY, HOUR } from '../../../lib/primitives/time.ts';
import { listAmplitudes, toSpectrum, toValues } from './fourier.ts';

const HISTORY = 15 * DAY;
const REFRESH = 12 * HOUR;
const MARGINS = [0.01, 0.1, 0.15, 0.2];
const PRESETS = [
  { least: 3, floor: 1 },
  { least: 50, floor: 0.05 },
];

/** The peak within `ahead` steps after each sample from `start` on, by time. Missing where crane has no forecast. */
export function forecastAsCrane(samples: Sample[], start: number, step: number, ahead: number) {
  const peaks = new Map<number, number>();
  for (let now = start; now <= samples.at(-1).time; now += REFRESH) {
    const known = samples.filter(({ time }) => time > now - HISTORY && time <= now);
    const cycle = known.length > 0 ? predictCycle(clean(known, step), step) : undefined;
    for (const { time } of cycle ? samples.filter((each) => each.time >= now && each.time < now + REFRESH) : []) {
      const first = Math.round((time - known.at(-1).time) / step);
      peaks.set(time, max(range(first, first + ahead).map((index) => cycle[index % cycle.length])));
    }
  }
  return peaks;
}

/** A gap of up to an hour is filled, and a longer one discards all before it. Outliers take the value before them. */
function clean(samples: Sample[], step: number) {
  let values = [samples[0].value];
  for (const [index, { time, value }] of samples.slice(1).entries()) {
    const before = samples[index];
    const steps = Math.round((time - before.time) / step);
    if (steps > 1 && time - before.time > HOUR) values = [value];
    else values.push(...range(1, steps + 1).map((each) => before.value + ((value - before.value) * each) / steps));
  }
  const [low, high] = [0.001, 0.999].map((share) => quantile(values, share));
  for (let index = 1; index < values.length; index += 1)
    if (values[index] < low || values[index] > high) values[index] = values[index - 1];
  return values;
}

/** The next period, by the estimator that best predicts the last one from those before. */
function predictCycle(all: number[], step: number) {
  const whole = [7 * DAY, DAY].map((length) => length / step).find((length) => all.length >= 2 * length);
  const values = whole && all.slice(-Math.floor(all.length / whole) * whole);
  const period = values && findPeriod(values, step);
  if (![DAY / step, (7 * DAY) / step].includes(period)) return undefined;

  const estimators = PRESETS.flatMap((preset) =>
    MARGINS.map(
      (margin) => (known: number[]) =>
        filter(known, step, preset)
          .slice(-period)
          .map((value) => (value > 0 ? value : 0.01) * (1 + margin)),
    ),
  );
  const errors = estimators.map((estimate) => measureError(values.slice(-period), estimate(values.slice(0, -period))));
  return estimators[errors.indexOf(Math.min(...errors))](values);
}

/** The length of the strongest frequency that is above the noise and on a peak of the autocorrelation. */
function findPeriod(values: number[], step: number) {
  const random = new Random(1);
  const shuffle = shuffler(() => random.next());
  const noise = range(100)
    .map(() => max(listAmplitudes(toSpectrum(shuffle([...values])))))
    .sort((a, b) => b - a)[1];
  const { re, im } = toSpectrum(values);
  const power = re.map((each, index) => (index === 0 ? 0 : each ** 2 + im[index] ** 2));
  const correlation = toValues({ re: power, im: new Float64Array(re.length) });
  const reach = Math.round((4 * HOUR) / step);
  // A line through each side has to rise towards the lag, so that noise on the peak does not hide it.
  const rises = (lags: number[]) => {
    const middle = mean(lags);
    return mean(lags, (lag) => (lag - middle) * correlation[(lag + values.length) % values.length]) > 0;
  };
  const lags = listAmplitudes({ re, im })
    .flatMap((amplitude, index) => (index >= 2 && amplitude > noise ? Math.round(values.length / index) : []))
    .filter((lag) => rises(range(lag - reach, lag + 1)) && !rises(range(lag, lag + reach + 1)));
  return lags.sort((a, b) => correlation[b] - correlation[a])[0];
}

/** Drops the frequencies that are both faster than one an hour and weak. */
function filter(values: number[], step: number, { least, floor }) {
  const spectrum = toSpectrum(values);
  const amplitudes = listAmplitudes(spectrum);
  const strongest = amplitudes.toSorted((a, b) => b - a);
  const threshold = Math.min(Math.max(strongest[99] ?? 0, floor), strongest[least - 1] ?? 0);
  const keep = (part: number, index: number) => {
    const cycles = Math.min(index, values.length - index);
    return cycles <= (values.length * step) / HOUR || amplitudes[cycles] >= threshold ? part : 0;
  };
  return toValues({ re: spectrum.re.map(keep), im: spectrum.im.map(keep) });
}

function measureError(actual: number[], predicted: number[]) {
  if (actual.some((value) => value < 0.001)) return mean(actual, (value, index) => Math.abs(predicted[index] - value));
  return mean(actual, (value, index) => {
    const excess = (predicted[index] - value) / value;
    return excess >= 0 ? excess : -Math.log(1 + excess) / Math.log(1.25);
  });
}
