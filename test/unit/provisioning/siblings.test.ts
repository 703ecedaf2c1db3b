import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { countUnfilled } from '../../../lib/cluster/group.ts';
import { DAY, HOUR, MINUTE } from '../../../lib/primitives/time.ts';
import { NOW, SEED, toSource } from '../builders.ts';
import { World } from '../world.ts';

const [BLUE, GREEN] = ['general-20260104093012', 'general-20260301101500'];
const QUEUE = { queue: { name: 'jobs', messagesPerReplica: 1 } };
const NOON = { start: '0 12 * * *', duration: '1h' };
const EAGER = { scaleDown: { after: '0s', delayAfterScaleUp: '0s' } };

function replaced(sizes: number[], config = {}, { names = [BLUE, GREEN], options = [] as object[] } = {}) {
  const behavior = { down: { stabilization: '0s' } };
  const pools = [{ name: 'general', autoScalingGroup: 'general-*', behavior, ...config }];
  const world = new World(EAGER, { pools, retirement: { budget: 100 } });
  for (const [index, name] of names.entries()) {
    const own = options[index] ?? {};
    world.pool(name, { of: 'general', ...own, group: { createdAt: NOW - DAY + index * HOUR, ...own.group } });
    for (let count = 0; count < sizes[index]; count += 1) world.node(name);
  }
  /** Passes, with their launches and removals, until the sizes stand. */
  const settle = () => {
    for (let pass = 0; pass < 12; pass += 1) {
      world.pass();
      world.finishRemovals();
      for (const name of names) while (countUnfilled(world.group(name)) > 0) world.node(name);
      world.now += MINUTE;
    }
    return names.map((name) => world.group(name).desired);
  };
  return { world, settle };
}

test.each([
  ['a minimum is not doubled', [4, 0], { min: 4 }, [4, 0]],
  ['the newest makes up a minimum', [1, 0], { min: 4 }, [1, 3]],
  ['spare nodes are kept once', [0, 0], { spare: 2 }, [0, 2]],
  ['a pin is reached in the newest', [1, 1], { pin: 5 }, [1, 4]],
  ['a pin takes the oldest first', [3, 3], { pin: 4, scaleDown: false }, [1, 3]],
  [
    'a ceiling takes the oldest first',
    [3, 3],
    { signals: [{ window: { ...NOON, max: 2 } }], scaleDown: false },
    [0, 2],
  ],
  ["a window's minimum is for both", [2, 0], { signals: [{ window: { ...NOON, min: 5 } }] }, [2, 3]],
])('%s', (_name, sizes, config, expected) => {
  expect(replaced(sizes, config).settle()).toEqual(expected);
});

test('a signal is read once, for the sum', () => {
  const { world } = replaced([3, 1], { signals: [QUEUE] });
  world.scalingData.readings = [{ source: toSource(QUEUE), value: 6 }];
  const { sizes, entries } = world.decide();
  expect(sizes).toEqual({ [GREEN]: 3 });
  expect(entries.filter(({ signal }) => signal)).toMatchObject([
    { pool: 'general', group: GREEN, signal: { wants: 6 } },
  ]);
});

test('what is reserved is measured over both', () => {
  const { world } = replaced([2, 2], { signals: [{ reserved: { cpu: 50 } }] });
  for (const { name: on } of world.snapshot.nodes.slice(0, 2)) world.pods(1, { cpu: '4' }, { on });
  expect(world.decide()).toMatchObject({ sizes: {}, removed: [] });
  expect(world.decide().entries.find(({ signal }) => signal).signal).toMatchObject({ value: 50, wants: 4 });
});

const BACKING_OFF = { state: { backoff: { failedAt: NOW - MINUTE, until: NOW + HOUR, cause: 'no capacity' } } };

test.each([
  ['the replacement', {}, {}, { [GREEN]: 4 }],
  ['the old one where the replacement backs off', {}, { options: [{}, BACKING_OFF] }, { [BLUE]: 4 }],
  [
    'the old one for what the replacement has no room for',
    {},
    { options: [{}, { group: { max: 1 } }] },
    { [BLUE]: 3, [GREEN]: 1 },
  ],
  [
    'both, evenly, where neither has replaced the other',
    {},
    { names: ['general-a', 'general-b'] },
    { 'general-a': 2, 'general-b': 2 },
  ],
  [
    'both, up to the maximum of their sum',
    { max: 2 },
    { names: ['general-a', 'general-b'] },
    { 'general-a': 1, 'general-b': 1 },
  ],
])('pending pods go to %s', (_name, config, setUp, expected) => {
  const { world } = replaced([0, 0], config, setUp);
  world.pods(4, { cpu: '4' });
  expect(world.decide().sizes).toEqual(expected);
});

test('a minimum falls to the older group while the newest cannot launch', () => {
  expect(replaced([1, 0], { min: 3 }, { options: [{}, BACKING_OFF] }).world.decide().sizes).toEqual({ [BLUE]: 3 });
});

test('a group that cannot be read counts at its size', () => {
  const { world } = replaced([3, 0], { min: 4, max: 4 }, { options: [{ facts: { error: 'throttled' } }] });
  world.pods(20, { cpu: '4' });
  expect(world.decide().sizes).toEqual({ [GREEN]: 1 });
});

test('a group that is being decommissioned no longer counts, and the other takes the whole pool', () => {
  const request = { kind: 'AutoScalingGroup', name: BLUE, identity: '1', owner: 'poolkeeper', at: NOW };
  const { settle } = replaced([3, 0], { min: 3, max: 3 }, { options: [{ state: { request } }] });
  expect(settle()).toEqual([0, 3]);
});

test('both come back from a ceiling as they were', () => {
  const config = { min: 5, scaleDown: false, signals: [{ window: { ...NOON, max: 0 } }] };
  const { world, settle } = replaced([3, 2], config, { options: [{ group: { min: 1 } }] });
  expect(settle()).toEqual([0, 0]);
  world.now += HOUR;
  expect([settle(), world.group(BLUE).min]).toEqual([[3, 2], 1]);
});

test('the pool has one series for its cost and its limit', () => {
  const { world } = replaced([3, 1], { max: 8 });
  world.scalingData.prices = { currency: 'USD', onDemand: { 'm5.large': 0.1 }, spot: {} };
  expect(world.decide().plan.measures.filter(({ pool }) => pool)).toEqual([
    { name: 'LimitUsage', pool: 'general', value: 50 },
    { name: 'HourlyCost', pool: 'general', value: 0.4 },
  ]);
});

test('no pass takes the sum past either limit, and empty nodes go down to the minimum', () => {
  const names = ['general-a', BLUE, GREEN];
  const sizes = fc.array(fc.nat(4), { minLength: 3, maxLength: 3 });
  fc.assert(
    fc.property(sizes, fc.nat(6), fc.nat(6), fc.nat(9), (given, min, room, pods) => {
      const { world, settle } = replaced(given, { min, max: min + room }, { names });
      const sum = () => names.reduce((total, name) => total + world.group(name).desired, 0);
      const before = sum();
      world.pods(pods, { cpu: '4' });
      world.pass();
      expect(sum()).toBe(Math.max(before, min, Math.min(pods, min + room)));
      world.finishRemovals();
      expect(sum()).toBeGreaterThanOrEqual(min);
      world.snapshot.pods = [];
      settle();
      expect(sum()).toBe(min);
    }),
    { ...SEED, numRuns: 100 },
  );
});

const FAILED = { facts: { problem: 'the node group is CREATE_FAILED' } };

describe.each([
  ['a pin', { pin: 3 }],
  ['a ceiling', { signals: [{ window: { ...NOON, max: 3 } }] }],
  ['a minimum', { min: 3 }],
])('with %s', (_name, config) => {
  test.each([
    ['has no node yet', {}, undefined],
    ['has failed', FAILED, undefined],
    ['has nodes that are not Ready', {}, { kubelet: 'unready' }],
  ])('blue keeps its nodes while green %s', (_name, options, node) => {
    const { world } = replaced([3, 0], { scaleDown: 'min' in config, ...config }, { options: [{}, options] });
    if (node) world.node(GREEN, node);
    world.group(GREEN).desired = 3;
    for (let pass = 0; pass < 4; pass += 1)
      expect(world.pass().removed.filter((name) => name.startsWith(BLUE))).toEqual([]);
  });

  test('the pool gives up a node for each that green has Ready', () => {
    const { world } = replaced([3, 1], { scaleDown: 'min' in config, ...config });
    world.group(GREEN).desired = 3;
    expect(world.pass().removed).toHaveLength(1);
    world.finishRemovals();
    expect(world.pass().removed).toEqual([]);
  });
});
