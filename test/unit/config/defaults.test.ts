import { expect, test } from 'vitest';
import { parseConfig } from '../../../lib/config/load.ts';

const parse = (defaults: string, own: string, top = '') =>
  parseConfig(
    `version: 1\ndefaults: { ${defaults} }\nclusters:\n  - { name: a, ${own} }\n  - { name: b }\n${top}`,
    'f',
  );

const DISCOVER = 'scaling: { discover: true, scaleDown: { after: 1m } }';

test.each([
  [DISCOVER, '', { scaling: { enabled: true, discover: true } }],
  [DISCOVER, 'scaling:', { scaling: { enabled: true, discover: true } }],
  [DISCOVER, 'scaling: true', { scaling: { enabled: true, discover: true } }],
  [DISCOVER, 'scaling: false', { scaling: { enabled: false } }],
  [
    DISCOVER,
    'scaling: { scaleDown: { utilization: 0.2 } }',
    { scaling: { discover: true, scaleDown: { after: 60_000, utilization: 0.2 } } },
  ],
  ['retirement: true', 'retirement: { budget: 2 }', { retirement: { enabled: true, budget: { nodes: 2 } } }],
  ['retirement: false', 'retirement: { budget: 2 }', { retirement: { enabled: false } }],
  ['pools: [{ name: x, nodeGroup: x }]', 'pools: [{ name: y, nodeGroup: y }]', { pools: [{ name: 'y' }] }],
  ['sleep: [{ start: "0 20 * * *", duration: 1h }]', 'sleep: []', { sleep: [] }],
  ['prune: true', 'prune: false', { prune: false }],
  ['region: eu-west-1', '', { id: 'eu-west-1/a' }],
])('"%s" under "%s"', (defaults, own, expected) => {
  expect(parse(defaults, own).clusters[0]).toMatchObject(expected);
});

test('a cluster is the same whether its keys are its own or the defaults, and changes no other', () => {
  expect(parse(DISCOVER, '').clusters[0]).toEqual(parse('', DISCOVER).clusters[0]);
  expect(parse(DISCOVER, 'scaling: { scaleDown: false }').clusters[1]).toEqual(parse(DISCOVER, '').clusters[1]);
});

test.each([
  [
    'scaling: { discovr: true }',
    '',
    'f:2: defaults.scaling.discovr is not a key of this version. Did you mean "discover"?',
  ],
  ['scaling: { interval: 1s }', 'scaling: { interval: 9s }', 'f:2: defaults.scaling.interval must be between'],
  [DISCOVER, 'scaling: { interval: 1s }', 'f:4: clusters[0].scaling.interval must be between'],
  [DISCOVER, 'scaling: { __proto__: { balance: false } }', 'clusters[0].scaling.__proto__ is not a key'],
  ['', 'mode: { scaling: enforse }', 'clusters[0].mode.scaling cannot be "enforse". Did you mean "enforce"?'],
  ['', 'mode: { decommissioning: enforce }', 'The keys here are interruptions, scaling, retirement, workloads.'],
  ['', 'sleep: [{ start: 2027-02-30T20:00, duration: 1h }]', 'sleep[0].start must be a date and time'],
  ['', 'pools: [{ name: x, tags: {} }]', 'pools[0].tags must name at least one tag'],
  ['', 'provision: { terminateHooks: ["x-*"] }', 'terminateHooks[0] must be the name of an Auto Scaling group'],
])('a mistake in "%s" or "%s" is told once, where it is', (defaults, own, problem) => {
  expect(() => parse(defaults, own)).toThrow(problem);
  expect(() => parse(defaults, own)).toThrow(/^[^\n]*$/);
});

test('defaults count against the limit once for each cluster', () => {
  const prices = Array(1000).fill({ discount: '1%' });
  const clusters = Array.from({ length: 1000 }, (_, index) => ({ name: `c${index}` }));
  expect(() => parseConfig(JSON.stringify({ version: 1, defaults: { prices }, clusters }), 'f')).toThrow(
    '500000 values',
  );
});

test.each([
  ['', '', '', ''],
  ['mode: enforce', '', '', 'interruptions scaling retirement workloads'],
  ['', '', 'mode: { interruptions: enforce }', 'interruptions'],
  ['', 'mode: enforce', 'mode: { scaling: observe }', 'interruptions retirement workloads'],
  [
    'mode: { workloads: enforce }',
    'mode: { scaling: enforce }',
    'mode: { retirement: enforce }',
    'scaling retirement workloads',
  ],
  ['mode: enforce', 'mode: { scaling: enforce }', 'mode: observe', ''],
])('with "%s" at the top, "%s" as default and "%s" of its own, these enforce: %s', (top, defaults, own, jobs) => {
  const [{ mode, modes }] = parse(defaults, own, top).clusters;
  expect(
    Object.keys(modes)
      .filter((job) => modes[job] === 'enforce')
      .join(' '),
  ).toBe(jobs);
  expect(mode).toBe(jobs ? 'enforce' : 'observe');
});
