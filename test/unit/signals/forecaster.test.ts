import { max, mean, min, pairs, quantile, range } from 'd3-array';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { encodeForecasts, readForecasts } from '../../../lib/cluster/formats/forecast.ts';
import { steering } from '../../../lib/config/signals.ts';
import { DAY, HOUR, MINUTE } from '../../../lib/primitives/time.ts';
import { backtest } from '../../../lib/signals/forecast/backtest.ts';
import { forecastPeak } from '../../../lib/signals/forecast/model.ts';
import { fitQuantile } from '../../../lib/signals/forecast/regression.ts';
import { addReading, fitForecast, isDue } from '../../../lib/signals/forecast/renewal.ts';
import { replay } from '../../../lib/signals/forecast/replay.ts';
import { findBestMargin, measureLoss } from '../../../lib/signals/forecast/score.ts';
import { SETTINGS } from '../../bench/forecast/comparison.ts';
import { generate, isWithin, nightlyBatch, office, randomWalk, START, shop } from '../../bench/forecast/series.ts';
import { SEED } from '../builders.ts';

const at = (day: number, hour = 0) => START + day * DAY + Math.round(hour * 60) * MINUTE;
const listPoints = (samples, start: number, settings = {}) =>
  [...replay(samples, { ...SETTINGS, ...settings }, start)].flatMap(({ points }) => points);

/** The forecasts of the last day, which is the one after `day` whole days. */
function forecastDay(load, day: number, shape = {}) {
  const points = listPoints(generate(load, { days: day + 1, ...shape }), at(day), shape);
  return (hour: number) => points.find(({ time }) => time === at(day, hour)).forecast;
}

function expectBetween(value: number, low: number, high: number) {
  expect(value).toBeGreaterThanOrEqual(low);
  expect(value).toBeLessThanOrEqual(high);
}

describe('for any series', () => {
  const anySeries = fc
    .record({
      step: fc.constantFrom(30 * MINUTE, HOUR),
      timeZone: fc.constantFrom('UTC', 'Europe/Berlin', 'Australia/Lord_Howe'),
      start: fc.constantFrom(Date.UTC(2026, 9, 22), Date.UTC(2026, 2, 26), Date.UTC(2026, 9, 1, 7)),
      values: fc.array(
        fc.oneof(
          { arbitrary: fc.integer({ min: 0, max: 100 }), weight: 20 },
          fc.constantFrom(0, Number.NaN, Number.NaN, 5000),
        ),
        { minLength: 60, maxLength: 160 },
      ),
    })
    .map(({ step, timeZone, start, values }) => ({
      samples: values.map((value, index) => ({ time: start + index * step, value })).filter(({ value }) => value >= 0),
      forecast: (samples) => listPoints(samples, start + DAY, { timeZone }).map((each) => each.forecast),
    }));
  const RUNS = { ...SEED, numRuns: 100 };

  test('later rows change no earlier forecast', () => {
    fc.assert(
      fc.property(anySeries, fc.nat(), fc.nat(1000), ({ samples, forecast }, cut, other) => {
        const known = samples.slice(0, 1 + (cut % samples.length));
        // Of another height and at another pace, so that neither the scale nor the step can leak.
        const others = range(1, 600).map((minutes) => ({ time: known.at(-1).time + minutes * MINUTE, value: other }));
        const earlier = forecast(known);
        expect(forecast(samples).slice(0, earlier.length)).toEqual(earlier);
        expect(forecast([...known, ...others]).slice(0, earlier.length)).toEqual(earlier);
      }),
      { ...RUNS, numRuns: 40 },
    );
  });

  test('another unit only scales the forecast', () => {
    fc.assert(
      fc.property(anySeries, fc.constantFrom(1e-9, 0.001, 0.37, 60, 1e12), ({ samples, forecast }, unit) => {
        const scaled = forecast(samples.map(({ time, value }) => ({ time, value: value * unit })));
        forecast(samples).forEach((each, index) => {
          expect(Math.abs(scaled[index] / unit - each)).toBeLessThanOrEqual(1e-6 * (each + 1));
        });
      }),
      RUNS,
    );
  });

  test('a forecast is an amount, and stays near what has been seen', () => {
    fc.assert(
      fc.property(anySeries, ({ samples, forecast }) => {
        for (const each of forecast(samples)) expectBetween(each, 0, 4 * max(samples, ({ value }) => value));
      }),
      RUNS,
    );
  });
});

describe('an office that goes from 100 to 500 at nine on workdays', () => {
  test('is forecast to do so within the lead, and no sooner', () => {
    const forecast = forecastDay(office, 15);
    for (const hour of [3, 8.5, 18]) expectBetween(forecast(hour), 90, 140);
    for (const hour of [8.75, 8.92, 12]) expectBetween(forecast(hour), 450, 700);
  });

  test('a longer lead sees it sooner', () => {
    const forecast = forecastDay(office, 15, { lead: HOUR });
    expectBetween(forecast(7.75), 90, 150);
    expectBetween(forecast(8), 450, 700);
  });

  test('is not forecast to open on a Saturday', () => {
    expectBetween(forecastDay(office, 19)(8.75), 90, 180);
  });

  test('is forecast to open on a Monday', () => {
    expectBetween(forecastDay(office, 21)(8.75), 450, 700);
  });

  test("opens at nine by its zone's clock on the day after the clocks change", () => {
    const forecast = forecastDay(office, 21, { timeZone: 'Europe/Berlin' });
    // In UTC it has opened at seven until now.
    expectBetween(forecast(6.75), 90, 140);
    expectBetween(forecast(7.75), 450, 700);
  });

  test('keeps its rhythm through a gap of two days that ends at dawn', () => {
    const forecast = forecastDay((now) => (isWithin(now.day, 14.3, 16.3) ? Number.NaN : office(now)), 16);
    expectBetween(forecast(8.75), 450, 700);
  });

  test('is soon given up on a holiday, and expected again the day after', () => {
    const load = (now) => (isWithin(now.day, 15, 16) ? 100 : office(now));
    expectBetween(forecastDay(load, 15)(10.5), 80, 170);
    expectBetween(forecastDay(load, 16)(8.75), 450, 700);
  });

  test.each([3, 1 / 3])('follows a level that has shifted by %d overnight', (factor) => {
    const forecast = forecastDay((now) => office(now) * (now.day < 15.1 ? 1 : factor), 15);
    expectBetween(forecast(7) / factor, 85, 170);
    expectBetween(forecast(8.75) / factor, 400, 900);
  });

  test('expects a new daily peak once it has come on three days', () => {
    const load = (now) => (now.day > 21 && isWithin(now.hour, 4, 5) ? 500 : office(now));
    for (const day of [24, 30]) expectBetween(forecastDay(load, day)(3.75), 400, 750);
  });

  test.each([26, 60])('does not expect an incident of %i hours to come again a week later', (hours) => {
    const load = (now) => (isWithin(now.day, 18.4, 18.4 + hours / 24) ? 50_000 : office(now));
    const points = listPoints(generate(load, { days: 28 }), at(24));
    expect(max(points, ({ forecast }) => forecast)).toBeLessThan(1500);
  });

  test('does not expect a single spike to go on, or to come again', () => {
    const load = (now) => (isWithin(now.day, 15.125, 15.13) ? 50_000 : office(now));
    expectBetween(forecastDay(load, 15)(3.5), 80, 250);
    for (const day of [16, 22]) expectBetween(forecastDay(load, day)(2.75), 80, 250);
  });
});

test('a load that is at zero between its batches is forecast to be exactly that', () => {
  const forecast = forecastDay(nightlyBatch, 15);
  expect([1, 4, 12].map(forecast)).toEqual([0, 0, 0]);
  expectBetween(forecast(1.75), 450, 700);
});

test('a load that is at zero over the weekend is forecast to be exactly that', () => {
  const points = listPoints(
    generate((now) => office(now) - 100),
    at(26),
  );
  expect(max(points, ({ forecast }) => forecast)).toBe(0);
});

test('a climb at no fixed time of day is forecast to go on for the three steps of the lead', () => {
  const samples = generate(({ day }) => 200 + 100 * Math.sin(day * 11 + 3 * Math.sin(day)), { days: 8, noise: 0 });
  const steep = pairs(listPoints(samples, at(7))).filter(([a, b]) => b.value - a.value > 2);
  expect(min(steep, ([a, b]) => (b.forecast - b.value) / (b.value - a.value))).toBeGreaterThan(2.5);
});

test.each([0.5, 0.9, 0.99])('the quantile %d covers that share of the peaks', (share) => {
  const points = listPoints(generate(shop, { days: 18 }), at(14), { quantile: share });
  const isCovered = ({ forecast }, index) => max(points.slice(index + 1, index + 4), ({ value }) => value) <= forecast;
  expect(Math.abs(mean(points, (point, index) => Number(isCovered(point, index))) - share)).toBeLessThan(0.05);
});

test('a regression on a constant finds the quantile, and the best margin has the least loss', () => {
  const targets = range(1000).map((index) => ((index * 37) % 1000) ** 2 / 1e6);
  const examples = targets.map((target) => ({ features: [1], target, weight: 1 }));
  expect(fitQuantile(examples, 0.9)[0]).toBeCloseTo(quantile(targets, 0.9), 1);

  const outcome = fc.record({ forecast: fc.nat(50), peak: fc.nat(50) });
  fc.assert(
    fc.property(fc.array(outcome), fc.nat(300), (outcomes, percent) => {
      const least = measureLoss(outcomes, 0.9, findBestMargin(outcomes, 0.9));
      expect(least).toBeLessThanOrEqual(measureLoss(outcomes, 0.9, percent / 100) + 1e-9);
    }),
    SEED,
  );
});

describe('a fit', () => {
  const fit = (samples) => fitForecast('id', samples, SETTINGS, samples.at(-1)?.time ?? START);
  const NO_BETTER = 'in the last week it did no better than reacting';

  test.each([
    ['nothing', [], 'it has 0 of the 3 days of history that it needs'],
    ['one sample', [{ time: START, value: 1 }], 'it has 0 of the 3 days of history that it needs'],
    ['two days', generate(shop, { days: 2 }), 'it has 2 of the 3 days of history that it needs'],
    ['zeros', generate(() => 0, { days: 7 }), NO_BETTER],
    ['a constant', generate(() => 0.3, { days: 7, noise: 0 }), NO_BETTER],
    ...[1, 2, 3].map((seed) => [`the random walk ${seed}`, randomWalk({ seed, days: 14 }), NO_BETTER]),
    ['a rhythm', generate(shop, { days: 4 }), undefined],
  ])('of %s stands aside or has a model', (_, samples, aside) => {
    const forecast = fit(samples);
    expect([forecast.aside, 'model' in forecast]).toEqual([aside, !aside]);
  });

  test('forecasts the same once it has been stored, until its model runs out', () => {
    const fitted = fit(generate(office, { days: 15.3 }));
    const [stored] = readForecasts(encodeForecasts([fitted]));
    const ask = ({ model, readings }, hour: number) =>
      forecastPeak(model, { time: at(15, hour), value: 100 }, readings);
    expect(ask(stored, 8.75) / ask(fitted, 8.75)).toBeCloseTo(1, 2);
    expectBetween(ask(stored, 8.75), 450, 700);
    expect([ask(stored, 6), ask(stored, 11.5)]).toEqual([undefined, undefined]);
  });

  test('keeps an hour of readings, and each moment once', () => {
    let forecast = fit(generate(shop, { days: 4 }));
    for (const minutes of range(180).flatMap((each) => [each, each]))
      forecast = addReading(forecast, { time: at(4) + minutes * MINUTE, value: 1 });
    expect(forecast.readings.map(({ time }) => (time - at(4)) / MINUTE)).toEqual(range(120, 180));
  });

  test.each([
    [{ fittedAt: -179, triedAt: -179 }, false],
    [{ fittedAt: -180, triedAt: -180 }, true],
    [{ fittedAt: -200, triedAt: -14 }, false],
    [{ triedAt: -15 }, true],
    [{ fittedAt: 600, triedAt: 600 }, true],
  ])('with the minutes %j is due again: %s', (times, expected) => {
    const stored = Object.fromEntries(Object.entries(times).map(([key, minutes]) => [key, START + minutes * MINUTE]));
    expect(isDue(stored, START)).toBe(expected);
  });
});

describe('a backtest', () => {
  const behavior = steering.behavior.parse({ down: { stabilization: '0s' } });
  const scaler = { toSize: (amount: number) => amount / 110, min: 0, max: 100, behavior };

  test('counts each opening as a lead of shortage for reacting, and none for the forecast', () => {
    const { reacting, forecasting, withHeadroom } = backtest(generate(office, { noise: 0 }), SETTINGS, scaler);
    expect([reacting, forecasting, withHeadroom].map(({ shortMinutes }) => shortMinutes)).toEqual([75, 0, 75]);
    // One replica for 100 and five for 500, with 40 hours of work in the week.
    expect(reacting.idleHours).toBeCloseTo(128 * (1 - 100 / 110) + 40 * (5 - 500 / 110));
    expect(forecasting.idleHours - reacting.idleHours).toBeCloseTo(5 * 0.25 * 4, 0);
  });

  test.each([15, 60, 300])('takes capacity to need the lead, with a sample each %i seconds', (seconds) => {
    const samples = generate(nightlyBatch, { days: 4, step: seconds * 1000, noise: 0 });
    expect(backtest(samples, SETTINGS, scaler).reacting.shortMinutes).toBe(3 * 15);
  });

  test('tells how much of the time has no data', () => {
    const samples = generate(({ hour }) => (isWithin(hour, 6, 18) ? Number.NaN : 100), { days: 4 });
    expect(backtest(samples, SETTINGS, scaler).gaps).toBeCloseTo(0.5);
  });

  test('is that of reacting where the forecast stands aside', () => {
    const { reacting, forecasting, aside } = backtest(randomWalk({ days: 14 }), SETTINGS, scaler);
    expect([forecasting, aside]).toEqual([reacting, expect.stringContaining('no better')]);
  });
});
