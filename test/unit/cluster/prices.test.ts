import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { findCurrency, findPricingRegion } from '../../../lib/aws/prices.ts';
import {
  encodePriceCache,
  findRetryTime,
  isFresh,
  mergePriceLists,
  readPriceCache,
} from '../../../lib/cluster/formats/price-cache.ts';
import { indexPrices } from '../../../lib/cluster/prices.ts';
import { listWantedProducts } from '../../../lib/cluster/products.ts';
import { fitState, STATE_LIMIT } from '../../../lib/kube/state-size.ts';
import { HOUR, MINUTE } from '../../../lib/primitives/time.ts';
import { cluster, NOW } from '../builders.ts';
import { launch, M5_LARGE, World, ZONE_A, ZONE_B } from '../world.ts';

const LISTED = {
  currency: 'USD',
  onDemand: { 'm5.large': 0.1, 'm5.large/windows': 0.19, 'm5a.large': 0.08, 'z.zero': 0, 'z.less': -1, 'z.huge': 1e9 },
  spot: { 'm5.large': { [ZONE_A]: 0.04 } },
};

test.for([
  ["AWS's, on demand", [], {}, 0.1],
  ["AWS's, as spot", [], { capacityType: 'spot' }, 0.04],
  ['none in a zone without spot', [], { capacityType: 'spot', zone: ZONE_B }, undefined],
  ['that of Windows', [], { os: 'windows' }, 0.19],
  ...['z.zero', 'z.less', 'z.huge', 'constructor', '__proto__'].map((instanceType) => [
    `none for ${instanceType}`,
    [{ discount: '10%' }],
    { instanceType },
    undefined,
  ]),
  ['none in the zone "constructor"', [], { capacityType: 'spot', zone: 'constructor' }, undefined],
  ['less a discount', [{ discount: '28%' }], {}, 0.072],
  ['in full as spot, unless the rule says', [{ discount: '28%' }], { capacityType: 'spot' }, 0.04],
  ['in full for another family', [{ instanceTypes: ['m5.*'], discount: '50%' }], { instanceType: 'm5a.large' }, 0.08],
  ['in full in another zone', [{ zones: [ZONE_B], discount: '50%' }], {}, 0.1],
  ["the first rule's", [{ instanceTypes: ['c5.*', '*.large'], hourly: 0 }, { discount: '50%' }], {}, 0],
  ['its own without any of AWS', [{ instanceTypes: ['x9.large'], hourly: 2 }], { instanceType: 'x9.large' }, 2],
])('a price is %s', ([, prices, asked, expected]) => {
  const findPrice = indexPrices(LISTED, cluster({}, { prices }));
  expect(findPrice({ instanceType: 'm5.large', zone: ZONE_A, capacityType: 'on-demand', ...asked })).toBe(expected);
});

test.for([
  [{}, /exactly one of hourly and discount/],
  [{ hourly: 1 }, /needs instanceTypes/],
  [{ instanceTypes: ['m5.large'], hourly: -1 }, /number from 0/],
  [{ discount: 0.3 }, /percentage/],
  [{ instanceTypes: ['m5'], discount: '1%' }, /instance type/],
  [{ instanceTypes: ['m5.(a|b)'], discount: '1%' }, /instance type/],
  [{ zones: ['us-east-1'], discount: '1%' }, /name of a zone/],
])('the rule %j is refused', ([rule, message]) => {
  expect(() => cluster({}, { prices: [rule] })).toThrow(message);
});

test.for([
  ['us-west-2', 'us-east-1', 'USD'],
  ['il-central-1', 'us-east-1', 'USD'],
  ['eu-west-1', 'eu-central-1', 'USD'],
  ['ap-southeast-2', 'ap-south-1', 'USD'],
  ['cn-north-1', 'cn-northwest-1', 'CNY'],
  ['us-gov-west-1', undefined, 'USD'],
  ['eu-isoe-west-1', undefined, 'USD'],
])('the prices of %s come from %s in %s', ([region, ...expected]) => {
  expect([findPricingRegion(region), findCurrency(region)]).toEqual(expected);
});

test('only what can be launched, or runs, is asked for', () => {
  const named = (name: string) => ({ ...M5_LARGE, name });
  const world = new World()
    .pool('flexible', { facts: { launch: launch({ flexibleTypes: [named('c6i.large')] }) } })
    .pool('mixed', { facts: { launch: launch({ types: [named('r5.large'), named('*')], capacityType: 'mixed' }) } })
    .pool('windows', { facts: { launch: launch({ os: 'windows' }) } });
  const outside = (type: string) => ({
    instanceId: `i-${type}`,
    labels: { 'node.kubernetes.io/instance-type': type, 'karpenter.sh/capacity-type': 'spot' },
  });
  for (const type of ['g5.xlarge', 'a,b.c']) world.node('flexible', outside(type));

  const wanted = listWantedProducts(world.snapshot, world.scalingData.pools);
  expect([...wanted['on-demand'].keys()]).toEqual(['m5.large', 'c6i.large', 'r5.large', 'm5.large/windows']);
  expect([...wanted.spot.keys()]).toEqual(['r5.large', 'g5.xlarge']);
});

describe('the cache', () => {
  const quote = (age: number, price?: number) => ({ product: 'm5.large', at: NOW - age, price });
  const failure = (age: number, count = 1) => ({ at: NOW - age, count, message: 'no' });

  test.for([
    ['takes the newer price', [quote(0, 2), quote(HOUR, 1)], quote(0, 2)],
    ['keeps a price over an answer without one', [quote(HOUR, 1), quote(0)], quote(0, 1)],
    ['ignores a price from the future', [quote(0, 1), quote(-HOUR, 2)], quote(0, 1)],
  ])('%s', ([, quotes, expected]) => {
    expect(mergePriceLists([{ quotes }], NOW).quotes).toEqual([expected]);
  });

  test('opens whole as version 1 stores it', () => {
    const stored = readFileSync('test/formats/1/prices.json', 'utf8');
    expect(JSON.parse(encodePriceCache(readPriceCache(stored)))).toEqual(JSON.parse(stored));
  });

  test('forgets a failure only after a later answer', () => {
    const merge = (age: number) =>
      mergePriceLists([{ quotes: [], failure: failure(HOUR) }, { quotes: [quote(age)] }], NOW);
    expect([2 * HOUR, HOUR, 0].map((age) => merge(age).failure?.message)).toEqual(['no', 'no', undefined]);
  });

  test('is not changed by merging what it already holds, so a pass does not write it again', () => {
    const quotes = fc.array(
      fc.record({ product: fc.constantFrom('a.b', 'c.d'), at: fc.nat(9), price: fc.constantFrom(1, 2, undefined) }),
    );
    const merge = (...lists) => mergePriceLists(lists, NOW);
    fc.assert(
      fc.property(quotes, (some) => {
        const merged = merge({ quotes: some });
        expect(merge(merged, merged)).toEqual(merged);
      }),
      { seed: 1 },
    );
  });

  test('asks again after twelve hours, or after one for spot and for what has no price', () => {
    const ages = [HOUR - 1, HOUR, 12 * HOUR];
    expect(ages.map((age) => isFresh(quote(age, 1), 'on-demand', NOW))).toEqual([true, true, false]);
    expect(ages.map((age) => isFresh(quote(age, 1), 'spot', NOW))).toEqual([true, false, false]);
    expect(ages.map((age) => isFresh(quote(age), 'on-demand', NOW))).toEqual([true, false, false]);
  });

  test('waits longer after each failure, up to an hour', () => {
    const wait = (count: number) => (findRetryTime({ quotes: [], failure: failure(0, count) }) - NOW) / MINUTE;
    expect([1, 2, 5, 6, 5000].map(wait)).toEqual([2, 4, 32, 60, 60]);
  });

  test('is the first to go from a ConfigMap that is full', () => {
    const data = { 'prices-acme': 'x'.repeat(1000), other: 'x'.repeat(STATE_LIMIT - 1100) };
    expect(fitState(data, { pauses: 'x' })).toEqual({ pauses: 'x' });
    expect(fitState(data, { pauses: 'x'.repeat(200) })).toMatchObject({ 'prices-acme': null });
  });
});
