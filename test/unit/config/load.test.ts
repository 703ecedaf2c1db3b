import { expect, test } from 'vitest';
import { ConfigError } from '../../../lib/config/config-error.ts';
import { parseConfig } from '../../../lib/config/load.ts';

const withCluster = (keys: string) => `version: 1\nclusters:\n  - name: prod\n    ${keys}`;

function problemsIn(text: string) {
  try {
    parseConfig(text, 'poolkeeper.yaml');
  } catch (error) {
    if (error instanceof ConfigError) return error.message.split('\n');
    throw error;
  }
  return [];
}

test('the least configuration observes, and handles interruptions', () => {
  expect(parseConfig('{"version": 1, "clusters": [{"name": "prod"}]}', 'file')).toMatchObject({
    name: 'poolkeeper',
    clusters: [
      {
        id: 'prod',
        mode: 'observe',
        interruptions: {
          enabled: true,
          lifecycleHooks: ['poolkeeper-*'],
          maintenanceLead: 3_600_000,
          budget: { percent: 10 },
        },
      },
    ],
  });
});

test.each([
  ['interruptions:', { interruptions: { enabled: true } }],
  ['interruptions: false', { interruptions: { enabled: false } }],
  [
    'interruptions: { undoAfter: 1d2h3m4s, budget: 2 }',
    { interruptions: { undoAfter: 93_784_000, budget: { nodes: 2 } } },
  ],
  ['scaling:', { scaling: { enabled: false } }],
  ['scaling: {}', { scaling: { enabled: true, scaleDown: { enabled: true, after: 600_000 } } }],
  [
    'scaling: { scaleDown: false, limits: { cpu: 1.5, memory: 1Ki } }',
    { scaling: { scaleDown: { enabled: false }, limits: { cpu: 1500, memory: 1024 } } },
  ],
  ['mode: enforce', { mode: 'enforce' }],
  ['<<: { region: eu-west-1, roleArn: "arn:aws:iam::111122223333:role/a/b" }', { id: '111122223333/eu-west-1/prod' }],
  ['region: us-gov-west-1\n  - { name: prod, region: cn-north-1 }', { id: 'us-gov-west-1/prod' }],
])('reads "%s"', (keys, expected) => {
  expect(parseConfig(withCluster(keys), 'file').clusters[0]).toMatchObject(expected);
});

test.each([
  ['scaling: { scaleDown: { utilization: 50 } }', 'scaleDown.utilization must be a number from 0 to 1'],
  ['scaling: { scaleDown: { utilisation: 0.5 } }', 'Did you mean "utilization"?'],
  ['scaling: { interval: 1s }', 'interval must be between 5s and 1m'],
  ['scaling: { limits: { memory: 10GB } }', 'limits.memory must be a Kubernetes quantity'],
  ['scaling: { backoff: { first: 1h } }', 'backoff.first must not be longer than "longest"'],
  ['pools: [{ name: a, nodeGroup: a, min: 3, max: 2 }]', 'pools[0].min must not be more than max'],
  ['pools: [{ name: a, karpenter: a, max: 2 }]', 'pools[0].max does not apply to a Karpenter pool'],
])('refuses "%s"', (keys, problem) => {
  expect(problemsIn(withCluster(keys))).toEqual([expect.stringContaining(problem)]);
});

test('every problem comes at once, with its line, key and a suggestion', () => {
  const text = [
    'version: "1"',
    'mode: enforse',
    'clusters:',
    '  - name: prod',
    '    interuptions: {}',
    '  - name: prod',
    '    interruptions:',
    '      undoAfter: 10',
    '      lifecycleHooks: mine',
    '    pools: [{ name: a }]',
    '  - region: eu-west-1',
    '  -',
    'name: a',
    'name: b',
  ].join('\n');
  expect(problemsIn(text)).toEqual([
    'poolkeeper.yaml:1: version cannot be "1". Remove the quotes.',
    'poolkeeper.yaml:2: mode cannot be "enforse". Did you mean "enforce"?',
    'poolkeeper.yaml:5: clusters[0].interuptions is not a key of this version. Did you mean "interruptions"?',
    'poolkeeper.yaml:6: clusters[1].name repeats "prod". Correct it or remove it.',
    'poolkeeper.yaml:8: clusters[1].interruptions.undoAfter must be a duration with a unit, such as 90s, 10m or 1h30m. Replace 10.',
    'poolkeeper.yaml:9: clusters[1].interruptions.lifecycleHooks must be a list, not "mine". Start each item with "- ", or put the items in [brackets].',
    'poolkeeper.yaml:10: clusters[1].pools[0] needs exactly one of autoScalingGroup, nodeGroup, karpenter and tags. Correct it or remove it.',
    'poolkeeper.yaml:11: clusters[2] needs exactly one of name and selector. Correct it or remove it.',
    'poolkeeper.yaml:12: clusters[3] is empty. Fill it in or remove it.',
    'poolkeeper.yaml:14: The file is not valid YAML or JSON (Map keys must be unique). Remove one of the two.',
  ]);
});

const aliasBomb = Array.from({ length: 9 }, (_, n) => `k${n}: &k${n} [${Array(9).fill(n ? `*k${n - 1}` : 'x')}]`).join(
  '\n',
);

test.each([
  ['an empty file', '', 'version is missing. Add "version: 1"'],
  ['a list', '- a', 'The file must be a mapping'],
  ['a newer version', 'version: 2\nclusters: [{ name: a }]', 'version cannot be 2'],
  ['tabs', 'version: 1\nclusters:\n\t- name: a', 'Indent with spaces'],
  ['a queue name', `${withCluster('')}\nqueues: { work: a.fifo }`, 'queues.work must be up to 80 letters'],
  ['a budget of nothing', withCluster('interruptions: { budget: 0% }'), 'from 1% to 100%'],
  ['a duration of nothing', withCluster('interruptions: { undoAfter: 0s }'), 'between 1s and 30d'],
  ['a pattern that is not a name', withCluster('interruptions: { lifecycleHooks: ["(a+)+"] }'), 'a hook name'],
  ['control characters', withCluster('"\\e[2J": 1'), '\\u001b[2J'],
  ['aliases that multiply', aliasBomb, 'cannot be read'],
  ['endless nesting', `a: ${'['.repeat(2 ** 20)}`, 'is nested more than 50 deep'],
  ['endless lists', '- '.repeat(2 ** 19), 'is nested more than 50 deep'],
  ['endless keys', Array.from({ length: 90_000 }, (_, n) => `k${n}: 1`).join('\n'), 'more than 1000 keys'],
])('refuses %s', (_name, text, expected) => {
  expect(problemsIn(text)[0]).toContain(expected);
});

const TAGGED =
  'version: 1 # pasted:\u00a0\nclusters:\n  - selector:\n      team: a\u00a0b\n      note: "c\n        \u00a0d"\n';

test('a no-break space in a value is kept, with any line ends', () => {
  for (const text of [TAGGED, TAGGED.replaceAll('\n', '\r\n'), TAGGED.replaceAll('\n', '\r')])
    expect(parseConfig(text, 'f').selectors[0].selector).toEqual({ team: 'a\u00a0b', note: 'c \u00a0d' });
});

test.each([
  ['  - selector', '\u00a0\u00a0- selector', 3],
  ['  - selector', '  -\u00a0selector', 3],
  ['      team', '      \u00a0team', 4],
  ['version: 1', 'version:\u00a01', 1],
  ['team: a', 'team: \u00a0a', 4],
  ['a\u00a0b', 'a\u00a0', 4],
  ['a\u00a0b', 'a\u00a0# ours', 4],
  ['a\u00a0b', '"a"\u00a0', 4],
  ['a\u00a0b', '[a,\u00a0b]', 4],
])('a no-break space in place of a space is named (case %#)', (clean, pasted, line) => {
  expect(() => parseConfig(TAGGED.replace(clean, pasted), 'f')).toThrow(`f:${line}: The file has a no-break space`);
});

// It would list no pool that exists, and the real one would be retired as an orphan.
test.each(['autoScalingGroup', 'nodeGroup', 'karpenter'])(
  'a no-break space is refused in %s, even in quotes',
  (key) => {
    expect(problemsIn(withCluster(`pools: [{ name: a, ${key}: "my\u00a0pool" }]`))).toEqual([
      expect.stringContaining('no-break space'),
    ]);
  },
);

test('UTF-16 that lacks its byte order mark is named', () => {
  expect(() => parseConfig(Buffer.from(TAGGED, 'utf16le').toString(), 'f')).toThrow('byte order mark');
});
