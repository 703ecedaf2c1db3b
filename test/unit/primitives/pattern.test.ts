import fc from 'fast-check';
import { expect, test } from 'vitest';
import { findNamePrefix, matchesPattern } from '../../../lib/primitives/pattern.ts';
import { SEED } from '../builders.ts';

test('a pattern matches what its regular expression does', () => {
  const text = (letters: string) => fc.string({ unit: fc.constantFrom(...letters), maxLength: 7 });
  fc.assert(
    fc.property(text('ab.*?'), text('ab.'), (pattern, name) => {
      const source = pattern.replaceAll('.', '\\.').replaceAll('?', '.').replaceAll('*', '.*');
      expect(matchesPattern(pattern, name)).toBe(new RegExp(`^${source}$`).test(name));
    }),
    { ...SEED, numRuns: 5000 },
  );
});

test('a pattern of many stars is answered', () => {
  expect(matchesPattern(`${'*a'.repeat(120)}b`, 'a'.repeat(255))).toBe(false);
});

test.each([
  ['general-20270104093012', 'general-'],
  ['general-2027010409301234560000000a', 'general-'],
  ['general-2', undefined],
  ['general-20270104093012-spot', undefined],
])('what stays of %s is %s', (name, prefix) => {
  expect(findNamePrefix(name)).toBe(prefix);
});
