import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseQuantity } from '../../../lib/cluster/quantity.ts';
import { SEED } from '../builders.ts';

test.each([
  ['cpu', '1.1', 1100],
  ['cpu', '250m', 250],
  ['cpu', '.5', 500],
  ['cpu', '100u', 1],
  ['memory', '1.5Gi', 1_610_612_736],
  ['memory', '1500m', 2],
  ['memory', '129e6', 129_000_000],
  ['memory', '2E', 2e18],
  ['memory', '2E3', 2000],
  ['memory', '1k', 1000],
])('%s %s is %d', (resource, text, amount) => {
  expect(parseQuantity(resource, text)).toBe(amount);
});

test.each(['', '1K', '1 Gi', '1GB', 'Gi', '1,5', '1e999'])('"%s" is no quantity', (text) => {
  expect(parseQuantity('memory', text)).toBeUndefined();
});

test('cores with three decimals are exact', () => {
  fc.assert(
    fc.property(fc.nat(500_000), (milli) => parseQuantity('cpu', (milli / 1000).toFixed(3)) === milli),
    SEED,
  );
});
