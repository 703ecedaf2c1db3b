import fc from 'fast-check';
import { expect, test } from 'vitest';
import { HOUR, MINUTE } from '../../../lib/primitives/time.ts';
import { SEED, toSource } from '../builders.ts';
import { size, World } from '../world.ts';

const QUEUE = { queue: { name: 'jobs', messagesPerReplica: 1 } };
const NOON = { start: '0 12 * * *', duration: '1h' };
const EAGER = { scaleDown: { after: '0s', delayAfterScaleUp: '0s' } };

function steered(nodes: number, config: object, { scaling = EAGER as object, group = {} } = {}) {
  const world = new World(scaling).pool('general', {
    group,
    config: { behavior: { down: { stabilization: '0s' } }, ...config },
  });
  const names = Array.from({ length: nodes }, () => world.node('general'));
  const reads = (reading: object) => {
    world.scalingData.readings = [{ source: toSource(QUEUE), ...reading }];
    return world;
  };
  return { world, names, reads };
}

test.each([
  [{ cpu: 80 }, '3800m', undefined, 5],
  [{ cpu: 80 }, '3400m', undefined, undefined],
  [{ cpu: 80, memory: 25 }, '100m', undefined, 8],
  [{ cpu: 80 }, '3', '1', 6],
])(
  'reserved %j, with %s on each of four nodes and DaemonSets of %s, scales up to %s',
  (reserved, cpu, daemon, expected) => {
    const { world, names } = steered(4, { signals: [{ reserved }] });
    for (const on of names) {
      world.pods(1, { cpu, memory: '8Gi' }, { on });
      if (daemon) world.pods(1, { cpu: daemon }, { on, kind: 'daemon', controller: 'DaemonSet' });
    }
    expect(world.decide().sizes.general).toBe(expected);
  },
);

test('two nodes at 250% against 70% become eight, with or without scaling for pods', () => {
  for (const scaling of [EAGER, { enabled: false }]) {
    const { world, names } = steered(2, { signals: [{ reserved: { cpu: 70 } }] }, { scaling });
    for (const on of names) world.pods(4, { cpu: '1' }, { on });
    world.pods(12, { cpu: '1' });
    expect([world.pass().sizes, world.pass().sizes]).toEqual([{ general: 8 }, {}]);
  }
});

test('pending pods use the nodes that a signal asks for, and add only what those lack', () => {
  const sizeWith = (pods: number) => {
    const { world, reads } = steered(0, { signals: [QUEUE] });
    world.pods(pods, { cpu: '4' });
    return reads({ value: 3 }).decide().sizes.general;
  };
  expect([2, 5].map(sizeWith)).toEqual([3, 5]);
});

test.each([
  [{ value: 3 }, {}, 1],
  [{ value: 3 }, { scaling: false }, 1],
  [{ error: 'refused' }, {}, 0],
  [{}, {}, 0],
  [{ value: 3 }, { mode: 'observe' }, 4],
  [{ value: 9 }, { pin: 2, budget: 9 }, 2],
])('with the reading %j and %j, %i of four empty nodes go', (reading, config, expected) => {
  expect(
    steered(4, { signals: [QUEUE], ...config })
      .reads(reading)
      .decide().removed,
  ).toHaveLength(expected);
});

test('a signal that falls takes no node that is in use', () => {
  const { world, names, reads } = steered(2, { signals: [QUEUE] });
  for (const on of names) world.pods(1, { cpu: '3' }, { on });
  expect(reads({ value: 0 }).decide().removed).toEqual([]);
});

test('observe mode on a pool previews its recommendation, and asks for nothing', () => {
  const { entries } = steered(1, { signals: [QUEUE], mode: 'observe' })
    .reads({ value: 5 })
    .decide();
  expect(entries.filter(({ size }) => size)).toMatchObject([
    { action: 'recommend', status: 'observed', size: { from: 1, to: 5 } },
  ]);
});

test('a ceiling drains busy nodes down to it, spares a protected one, and the pool wakes to its size', () => {
  const { world, names } = steered(4, { budget: 9, signals: [{ window: { ...NOON, max: 1 } }] }, { group: { min: 3 } });
  for (const on of names) world.pods(1, { cpu: '3' }, { on });
  world.snapshot.nodes[0].protectedBy = 'a mark';
  world.pods(1, { cpu: '3' });

  expect(world.pass()).toMatchObject({ removed: names.slice(1), sizes: {} });
  expect(world.pass().entries.filter(({ status }) => status === 'planned')).toEqual([]);
  world.finishRemovals();
  world.now += HOUR;

  expect([world.pass().sizes, world.group('general').min, world.pass().sizes]).toEqual([{ general: 4 }, 3, {}]);
});

test('a minimum that is put back twice is left alone', () => {
  const { world } = steered(1, { signals: [{ window: { ...NOON, max: 0 } }] });
  const words = [1, 2, 3].map(() => {
    world.group('general').min = 1;
    return world.pass().about('general').at(-1);
  });
  expect(words).toEqual(['lower-minimum', 'lower-minimum', 'reverted']);
});

test('under a steady signal and steady pods, a pool comes to rest without scaling up and scaling down in turn', () => {
  const cases = fc.record({
    nodes: fc.nat(8),
    wanted: fc.nat(8),
    busy: fc.nat(8),
    target: fc.integer({ min: 30, max: 100 }),
  });
  fc.assert(
    fc.property(cases, ({ nodes, wanted, busy, target }) => {
      const { world, names, reads } = steered(nodes, { signals: [QUEUE, { reserved: { cpu: target } }] });
      for (const on of names.slice(0, busy)) world.pods(1, { cpu: '3' }, { on });
      const group = reads({ value: wanted }).group('general');
      const sizes = Array.from({ length: 6 }, () => {
        world.pass();
        world.finishRemovals();
        while (group.members.length < group.desired) world.node('general');
        world.now += MINUTE;
        return group.desired;
      });
      expect(new Set(sizes.slice(1)).size).toBe(1);
      expect(Math.sign(sizes[0] - nodes) * Math.sign(sizes[1] - sizes[0])).not.toBe(-1);
      expect(sizes[0]).toBeGreaterThanOrEqual(wanted);
    }),
    { ...SEED, numRuns: 60 },
  );
});

test('a pool that only a ceiling steers keeps its nodes outside the window', () => {
  const { world } = steered(2, {
    scaling: false,
    signals: [{ window: { start: '0 2 * * *', duration: '1h', max: 0 } }],
  });
  world.facts('general').unsized = true;
  expect(world.decide().removed).toEqual([]);
});

test('no node goes for instances that are still to be launched', () => {
  const { world } = steered(
    4,
    { budget: 9, signals: [{ window: { ...NOON, max: 4 } }] },
    { scaling: { scaleDown: false } },
  );
  world.group('general').desired = 8;
  expect(world.decide().removed).toEqual([]);
});

test('a pool wakes as far as a looser ceiling lets it, and asks again after a failed launch', () => {
  const signals = [{ window: { ...NOON, max: 0 } }, { window: { ...NOON, duration: '2h', max: 2 } }];
  const { world } = steered(4, { budget: 9, scaling: false, signals }, { group: { min: 1 } });
  const group = world.group('general');
  world.pass();
  world.finishRemovals();
  world.now += HOUR;
  expect([world.pass().sizes, group.min]).toEqual([{ general: 2 }, 1]);

  world.now += HOUR;
  world.pass();
  expect(group.desired).toBe(1);
  world.node('general');
  world.now += HOUR;
  expect(world.pass().sizes).toEqual({ general: 4 });
});

test('50,000 pods of 50m and 1,000 of 95m take 2,595 nodes of one core', () => {
  const world = new World().pool('general', { size: size(1, 1000), group: { max: 5000 } });
  world.pods(50_000, { cpu: '50m' });
  world.pods(1000, { cpu: '95m' });
  expect(world.decide().sizes.general).toBe(2595);
});
