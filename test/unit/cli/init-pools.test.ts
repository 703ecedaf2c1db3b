import fc from 'fast-check';
import { expect, test } from 'vitest';
import { buildEntry } from '../../../lib/cli/init/entry.ts';
import { proposePools } from '../../../lib/cli/init/pools.ts';
import { buildStarterConfig } from '../../../lib/cli/init/starter.ts';
import { parseConfig } from '../../../lib/config/load.ts';
import { matchesPattern } from '../../../lib/primitives/pattern.ts';
import { group } from '../builders.ts';

const [BLUE, GREEN, LONG] = ['20270104093012', '20270301120000', '20270104093012345600000001'];
const tags = { 'kubernetes.io/cluster/prod': 'owned' };
const own = (name: string, more = {}) => group(null, { name, tags, ...more });
const managed = (nodeGroup: string) => own(`eks-${nodeGroup}-0a1b`, { nodeGroup });
const FOUND = { name: 'prod', access: undefined, hooks: [], autoscalers: [], handlers: [], notes: [] };

test.for([
  ['a suffix of either length', [managed(`general-${BLUE}`), own(`ci-${LONG}`)], { ci: 'ci-*', general: 'general-*' }],
  ['blue and green', [managed(`general-${BLUE}`), managed(`general-${LONG}`)], { general: 'general-*' }],
  ['names that were not generated', [managed('general-2027'), own('ci')], { ci: 'ci', 'general-2027': 'general-2027' }],
  [
    'a prefix of another',
    [managed(`general-${BLUE}`), managed(`general-spot-${GREEN}`)],
    { general: 'general-20*', 'general-spot': 'general-spot-*' },
  ],
  [
    'a prefix that goes on as a year does',
    [own(`a-${BLUE}`), own(`a-2026-${BLUE}`), own('a-20x')],
    { a: `a-20${'?'.repeat(12)}`, 'a-2026': 'a-2026-*', 'a-20x': 'a-20x' },
  ],
  ["a managed group's own group", [own(`eks-${BLUE}`), managed('web')], { eks: 'eks-20*', web: 'web' }],
  [
    'names that would be alike',
    [managed(`a-${BLUE}`), own('a'), managed('a-2'), own(`a_${BLUE}`)],
    { a: 'a', 'a-2': 'a-2', 'a-3': 'a-20*', 'a-4': 'a_*' },
  ],
  ['nothing but a suffix', [own(BLUE)], { [BLUE]: BLUE }],
  ['a group that no pattern could match', [own(`a-${BLUE}`, { tags: {} })], { [`a-${BLUE}`]: `a-${BLUE}` }],
  ['characters that a name cannot be given with', [own('a$b*')], { 'a-b-': 'a?b?' }],
  ['a group that cannot be told from another', [own('a*'), own('ab')], { ab: 'ab' }],
])('pools for %s', ([, groups, expected]) => {
  const { pools } = proposePools('prod', groups);
  expect(Object.fromEntries(pools.map(({ name, pattern }) => [name, pattern]))).toEqual(expected);
});

test('whatever the groups are called, the file is valid, and each is in one pool or is said to be in none', () => {
  const pieces = [
    'a',
    'a-',
    '-',
    '20',
    '2',
    BLUE,
    LONG,
    'eks-',
    'true',
    '*',
    '?',
    '$',
    ' ',
    '#',
    ', ',
    '"',
    "'",
    '}',
    '\\',
  ];
  const odd = ['\n', '\u00a0', '\u2028', '\u202e', '\ufeff', '\u{1f600}', '\u{1ffff}', '\x1b['];
  const name = fc.array(fc.constantFrom(...pieces, ...odd), { minLength: 1, maxLength: 4 }).map((all) => all.join(''));
  const groups = fc.uniqueArray(
    fc.tuple(name, fc.constantFrom(own, managed)).map(([text, make]) => make(text)),
    {
      selector: (each) => each.name,
    },
  );
  fc.assert(
    fc.property(groups, (all) => {
      const entry = buildEntry({ ...FOUND, groups: all });
      const text = buildStarterConfig([entry], 'eu-west-1', 'schema.json');
      const [{ pools, mode }] = parseConfig(text, 'init').clusters;
      const counts = all.map(
        (each) =>
          pools.filter(({ nodeGroup, autoScalingGroup }) =>
            nodeGroup
              ? each.nodeGroup && matchesPattern(nodeGroup, each.nodeGroup)
              : matchesPattern(autoScalingGroup, each.name),
          ).length,
      );
      expect([mode, counts.filter((count) => count > 1)]).toEqual(['observe', []]);
      expect(entry.notes).toHaveLength(counts.filter((count) => count === 0).length);
      expect(text.replaceAll('\n', '')).not.toMatch(/[\p{Cc}\u2028\u202e]/u);
    }),
    { seed: 1, numRuns: 1000 },
  );
});

test('a fleet whose comments would outgrow the limit on a file is written without them', () => {
  const notCarried = Array.from({ length: 60 }, (_, n) => ({
    source: 'it',
    setting: `--${n}`,
    why: `${n}`.repeat(100),
  }));
  const entries = Array.from({ length: 100 }, (_, n) => ({
    ...buildEntry({ ...FOUND, name: `c${n}`, groups: [] }),
    notCarried,
  }));

  const text = buildStarterConfig(entries, 'eu-west-1', 'schema.json');

  expect(text.length).toBeLessThan(2 ** 20);
  expect([parseConfig(text, 'init').clusters.length, text.includes('does not fit')]).toEqual([100, true]);
});
