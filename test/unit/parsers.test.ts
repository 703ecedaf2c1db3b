import fc from 'fast-check';
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { parseQuantity } from '../../lib/cluster/quantity.ts';
import { ConfigError } from '../../lib/config/config-error.ts';
import { parseConfig } from '../../lib/config/load.ts';
import { duration } from '../../lib/config/values.ts';
import { findSourcesInText, readSources } from '../../lib/interruption/event-input.ts';
import { InputError } from '../../lib/primitives/errors.ts';
import { parseGoDuration } from '../../lib/primitives/time.ts';
import { lifecycleAction, spotWarning, viaSns } from '../sandbox/aws/events.ts';
import { fullConfig } from '../sandbox/stacks/configs.ts';
import { NOW, SEED } from './builders.ts';

const json = JSON.stringify;
const textOf = (characters: string) => fc.string({ unit: fc.constantFrom(...characters) });

/** The text with a few stretches replaced, as by a slip of the hand or a bad copy. */
const damaged = (text: string) =>
  fc
    .array(fc.tuple(fc.nat(text.length), fc.nat(12), textOf('[]{}",:-&*!#|>\\ \t\r\n\u2028\0a1')), {
      minLength: 1,
      maxLength: 4,
    })
    .map((edits) => edits.reduce((sum, [at, cut, put]) => sum.slice(0, at) + put + sum.slice(at + cut), text));

function readEvents(text: string) {
  const reported = [];
  const intents = readSources(findSourcesInText(text, 'file'), NOW, (entry) => reported.push(entry));
  return { ids: intents.map(({ instanceId }) => instanceId), reported };
}

function errorOf(read: () => unknown) {
  try {
    read();
  } catch (error) {
    return error;
  }
}

test('a damaged configuration is read, or refused with a line for each problem', () => {
  const texts = fc.oneof(damaged(stringify(fullConfig('acme'))), damaged(json(fullConfig('acme'))), fc.json());
  fc.assert(
    fc.property(texts, (text) => {
      const error = errorOf(() => parseConfig(text, 'file'));
      return !error || (error instanceof ConfigError && /^file:\d+: /.test(error.message));
    }),
    { ...SEED, numRuns: 300 },
  );
});

test('any value in any place of a configuration or an event is read or refused', () => {
  const oddities = fc.oneof(fc.jsonValue({ maxDepth: 2 }), fc.constantFrom({ toString: 1 }, [{ toString: 1 }]));
  const pathsIn = (value): string[][] =>
    value && typeof value === 'object'
      ? Object.keys(value).flatMap((key) => [[key], ...pathsIn(value[key]).map((path) => [key, ...path])])
      : [];
  const altered = (sound: object) =>
    fc.tuple(fc.constantFrom(...pathsIn(sound)), oddities).map(([path, oddity]) => {
      const copy = structuredClone(sound);
      path.slice(0, -1).reduce((inner, key) => inner[key], copy)[path.at(-1)] = oddity;
      return json(copy);
    });
  const events = [spotWarning('i-aaaaaaaa'), lifecycleAction('terminate', 'i-bbbbbbbb')].map(altered);
  fc.assert(
    fc.property(altered(fullConfig('acme')), fc.oneof(...events), (config, event) => {
      for (const error of [errorOf(() => parseConfig(config, 'file')), errorOf(() => readEvents(event))])
        if (error && !(error instanceof InputError)) throw error;
    }),
    { ...SEED, numRuns: 600 },
  );
});

test.each([
  ['a thousand mistakes', 1000, 0, 'has more than 100 problems'],
  ['more mistakes than Zod can hand on', 150_000, 0, 'has more than 100 problems'],
  ['aliases that multiply it', 1000, 900, 'more than 500000 values'],
])('a configuration with %s gets a short answer', (_name, pools, aliases, answer) => {
  const text = `version: 1\nclusters: [&c { name: a, pools: [${'1,'.repeat(pools)}] }${', *c'.repeat(aliases)}]`;
  const { problems } = errorOf(() => parseConfig(text, 'file'));

  expect(problems.length).toBeLessThanOrEqual(101);
  expect(problems.at(-1).message).toContain(answer);
});

test('a damaged file of events is read as far as it goes, or refused', () => {
  const events = [spotWarning('i-aaaaaaaa'), viaSns(lifecycleAction('terminate', 'i-bbbbbbbb'))];
  const files = [
    json(events, undefined, 2),
    events.map((each) => json(each)).join('\n'),
    json({ Messages: events.map((each) => ({ Body: json(each) })) }),
  ];
  fc.assert(
    fc.property(fc.oneof(...files.map(damaged), fc.json()), (text) => {
      const error = errorOf(() => readEvents(text));
      return !error || error instanceof InputError;
    }),
    { ...SEED, numRuns: 1000 },
  );
});

test('whatever happens to one line of JSON Lines, the others are read', () => {
  const [before, hit, after] = ['i-aaaaaaaa', 'i-bbbbbbbb', 'i-cccccccc'].map((id) => json(spotWarning(id)));
  fc.assert(
    fc.property(damaged(hit), (line) => {
      expect(readEvents([before, line, after].join('\n')).ids).toEqual(
        expect.arrayContaining(['i-aaaaaaaa', 'i-cccccccc']),
      );
    }),
    { ...SEED, numRuns: 1000 },
  );
});

test.each([
  ['nesting', '['.repeat(2 ** 24)],
  ['a string', `["${'\\n'.repeat(2 ** 22)}"]`],
])('an event with endless %s is refused by its size', (_name, text) => {
  expect(readEvents(text).reported).toMatchObject([{ detail: 'file:1: The entry is larger than the limit of 2 MiB' }]);
});

test('a quantity or a duration is a finite number or nothing', () => {
  fc.assert(
    fc.property(fc.constantFrom('', '9'.repeat(400)), textOf('0123456789.+-eEKMGimshdnu '), (digits, rest) => {
      const text = digits + rest;
      const values = [
        parseQuantity('cpu', text),
        parseQuantity('memory', text),
        parseGoDuration(text),
        duration.safeParse(text).data,
      ];
      return values.every((value) => value === undefined || Number.isFinite(value));
    }),
    { ...SEED, numRuns: 5000 },
  );
});

test.for([
  ['+.5m1.s', 31_000],
  ['1000us1000µs2000000ns1ms', 5],
  ['-1s', undefined],
  ['1d', undefined],
  ['.s', undefined],
])("Go's duration %s is %s ms", ([text, length]) => {
  expect(parseGoDuration(text)).toBe(length);
});

test("a duration is the sum of its parts, in our spelling and in Go's", () => {
  fc.assert(
    fc.property(fc.nat(99), fc.nat(99), fc.integer({ min: 1, max: 99 }), (hours, minutes, seconds) => {
      const [text, length] = [`${hours}h${minutes}m${seconds}s`, 1000 * (3600 * hours + 60 * minutes + seconds)];
      expect([duration.parse(text), parseGoDuration(text)]).toEqual([length, length]);
    }),
    SEED,
  );
});
