import fc from 'fast-check';
import { expect, test } from 'vitest';
import { MINUTE } from '../../../lib/primitives/time.ts';
import { listForecastRequests } from '../../../lib/signals/sources/registry.ts';
import { planWorkloads } from '../../../lib/workloads/workloads.ts';
import { cluster, NOW, SEED, toSource } from '../builders.ts';

const target = { apiVersion: 'apps/v1', kind: 'Deployment', namespace: 'shop', name: 'web' };
const jobs = (forecast?: object) => ({ queue: { name: 'jobs', messagesPerReplica: 10, forecast } });
const configure = (settings: object) =>
  cluster(
    {},
    { workloads: [{ name: 'web', target, max: 50, behavior: { down: { stabilization: '0s' } }, ...settings }] },
  );

/** What is stored of a model that expects that many times the latest reading. */
const expecting = (factor: number, start = NOW) => ({
  model: { start, step: MINUTE, scale: 1, limit: 1e6, weights: [factor], rhythms: [undefined] },
});

function decide(size: number, reading: object, stored: object | undefined, settings: object) {
  const config = configure(settings);
  const forecasts = listForecastRequests(config.workloads).flatMap(({ id }) =>
    stored ? { id, triedAt: NOW, readings: [], ...stored } : [],
  );
  const readings = [{ source: toSource(config.workloads[0].signals[0]), ...reading }];
  const targets = [{ name: 'web', scale: { desired: size, observed: size } }];
  const [{ write }] = planWorkloads({ targets, hpas: [], readings, forecasts }, config, NOW);
  return { size: write?.action.size.to ?? size, reason: write?.action.reason };
}

test.each([
  ['more is expected', expecting(2), {}, 8, 'forecast'],
  ['as much is expected', expecting(1), {}, 4, 'signals'],
  ['a hair more is expected', expecting(1.005), {}, 4, 'signals'],
  ['a hair over twice as much is expected', expecting(2.005), {}, 8, 'forecast'],
  ['less is expected', expecting(0.5), {}, 4, 'signals'],
  ['more is expected than the maximum', expecting(2), { max: 6 }, 6, 'maximum'],
  ['more is expected of one that is pinned', expecting(2), { pin: 3 }, 3, 'pinned'],
  ['it is only observed', expecting(2), { signals: [jobs({ mode: 'observe' })] }, 4, 'signals'],
  ['its model has run out', expecting(2, NOW - 5 * MINUTE), {}, 4, 'signals'],
  ['it stands aside', { aside: 'it is no good' }, {}, 4, 'signals'],
  ['its history cannot be read', { error: 'no' }, {}, 4, 'signals'],
  ['its history cannot be read, but its model lasts', { ...expecting(2), error: 'no' }, {}, 8, 'forecast'],
  ['nothing is stored', undefined, {}, 4, 'signals'],
])('20 replicas with 40 messages, where %s', (_, stored, settings, size, reason) => {
  expect(decide(20, { value: 40 }, stored, { signals: [jobs({})], ...settings })).toMatchObject({ size, reason });
});

test('a forecast only ever adds, stays within the bounds, and adds nothing while it is observed', () => {
  const reading = fc.oneof(fc.record({ value: fc.nat(900) }), fc.constantFrom({}, { error: 'no' }));
  const stored = fc.oneof(
    fc.integer({ min: -20, max: 80 }).map((tenths) => expecting(tenths / 10)),
    fc.constantFrom(undefined, { aside: 'no' }, { error: 'no' }),
  );
  fc.assert(
    fc.property(fc.nat(50), reading, stored, (size, reading, stored) => {
      const [reacting, forecasting, observing] = [undefined, {}, { mode: 'observe' }].map(
        (forecast) => decide(size, reading, stored, { signals: [jobs(forecast)] }).size,
      );
      expect(forecasting).toBeGreaterThanOrEqual(reacting);
      expect(forecasting).toBeLessThanOrEqual(50);
      expect(observing).toBe(reacting);
    }),
    SEED,
  );
});

test('signals with the same source and settings share a forecast', () => {
  const signals = [jobs({}), jobs({ lead: '15m', mode: 'observe' }), jobs({ lead: '1h' }), jobs()];
  expect(listForecastRequests(configure({ signals }).workloads)).toHaveLength(2);
});

test.each([
  [jobs({ lead: '30s' }), /lead.*between 1m and 6h/s],
  [jobs({ quantile: 90 }), /quantile.*from 0.5 to 0.99/s],
  [jobs({ timeZone: 'Berlin' }), /timeZone/],
  [{ alarm: { name: 'busy', min: 1, forecast: {} } }, /forecast/],
  [{ metric: { cloudWatch: { namespace: 'a', name: 'b' }, utilization: 70, forecast: {} } }, /needs averageValue/],
])('%j is refused', (signal, message) => {
  expect(() => configure({ signals: [signal] })).toThrow(message);
});
