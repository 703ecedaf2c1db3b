import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { readPoolState } from '../../../lib/cluster/formats/pool-state.ts';
import { parseConfig } from '../../../lib/config/load.ts';
import { DAY, HOUR, MINUTE } from '../../../lib/primitives/time.ts';
import { NOW } from '../builders.ts';
import { launch, World, ZONE_A, ZONE_B } from '../world.ts';

const bad = (type: string, status: string, age = HOUR) => ({ conditions: [{ type, status, since: NOW - age }] });
const BROKEN = bad('KernelReady', 'False');

function setUp(nodes: object[], { repair = {}, pool = {}, settings = {} } = {}) {
  const world = new World({}, { scaling: false, repair, ...settings }).pool('general', {
    facts: { unsized: true },
    ...pool,
  });
  return { world, names: nodes.map((each) => world.node('general', each)) };
}

/** Gives each instance that the pool was asked for its Node. */
function deliver(world: World, node = {}, pool = 'general') {
  const { desired, members } = world.group(pool);
  return Array.from({ length: desired - members.length }, () => world.node(pool, { age: 0, ...node }));
}

describe('a node is due', () => {
  const silent = (age: number) => ({ kubelet: 'silent', kubeletSince: NOW - age });
  test.each([
    [silent(30 * MINUTE), {}, true],
    [silent(29 * MINUTE), {}, false],
    [{ kubelet: 'unready', kubeletSince: NOW - 30 * MINUTE }, {}, true],
    [{ kubelet: 'unready', kubeletSince: NOW - DAY }, { Ready: { status: 'Unknown' } }, false],
    [silent(10 * MINUTE), { Ready: { after: '10m' } }, true],
    [{ ...silent(10 * MINUTE), age: 10 * MINUTE }, { Ready: { after: '1m' } }, false],
    [bad('AcceleratedHardwareReady', 'False', 10 * MINUTE), {}, true],
    [bad('AcceleratedHardwareReady', 'False', 9 * MINUTE), {}, false],
    [bad('AcceleratedHardwareReady', 'Unknown'), {}, false],
    ...['ContainerRuntimeReady', 'KernelReady', 'NetworkingReady', 'StorageReady'].flatMap((type) => [
      [bad(type, 'False', 30 * MINUTE), {}, true],
      [bad(type, 'False', 29 * MINUTE), {}, false],
    ]),
    [bad('StorageReady', 'False'), { StorageReady: false }, false],
    [bad('MemoryPressure', 'True'), {}, false],
    [bad('KernelDeadlock', 'True'), { KernelDeadlock: { status: true } }, true],
    [bad('KernelDeadlock', 'False'), { KernelDeadlock: { status: 'True' } }, false],
    [bad('KernelReady', 'False', -DAY), {}, false],
    [{ conditions: [{ type: 'KernelReady', status: 'False' }] }, {}, false],
  ])('with %j under %j: %s', (node, conditions, isDue) => {
    const { world } = setUp([node], { repair: { conditions } });
    expect(world.decide().sizes).toEqual(isDue ? { general: 2 } : {});
  });
});

test.each([
  ['repair: { conditions: { KernelDeadlock: { after: 5m } } }', /KernelDeadlock.*needs the status/],
  ['repair: { conditions: { Ready: { status: True } } }', /status.*must be False or Unknown/],
  ['repair: { conditions: { Disk: { status: yes } } }', /must be True, False or Unknown/],
  ['repair: true, retirement: false', /"retirement: false" forbids/],
  ['pools: [{ name: a, nodeGroup: a, repair: true }]', /cannot be true/],
])('%s is refused', (keys, message) => {
  expect(() => parseConfig(`version: 1\nclusters: [{ name: prod, ${keys} }]`, 'it')).toThrow(message);
});

test.each([
  [1, 1, true],
  [2, 2, false],
  [2, 5, false],
  [2, 6, true],
  [2, 10, true],
  [3, 10, false],
])('with %i of %i nodes of a pool unhealthy, it is repaired: %s', (unhealthy, size, isRepaired) => {
  // Only the first is due, and the others count all the same.
  const nodes = Array.from({ length: size }, (_, index) =>
    index < unhealthy ? bad('KernelReady', 'False', index ? 0 : HOUR) : {},
  );
  const { world } = setUp(nodes);
  world.pool('other', { facts: { unsized: true } });
  for (let count = 0; count < 50; count += 1) world.node('other');
  const { sizes, about } = world.decide();
  expect([sizes, about('general').includes('too-many-unhealthy')]).toEqual([
    isRepaired ? { general: size + 1 } : {},
    !isRepaired,
  ]);
});

test('two pools that each have their one node unhealthy are too much of a small cluster', () => {
  const { world } = setUp([BROKEN]);
  world.pool('other', { facts: { unsized: true } }).node('other', BROKEN);
  const { sizes, entries } = world.decide();
  expect(sizes).toEqual({});
  expect(entries.filter(({ status }) => status === 'blocked').map(({ detail }) => detail)).toEqual(
    Array(2).fill('2 of 2 in the cluster'),
  );
});

test.each([
  ['its pool opts out', { pool: { config: { repair: false } } }, ['not-repaired']],
  ['EKS repairs its group', { pool: { facts: { unsized: true, repairedBy: 'EKS' } } }, ['not-repaired']],
])('a node stays if %s', (_, options, said) => {
  const { world, names } = setUp([BROKEN], options);
  const { sizes, about } = world.decide();
  expect([sizes, about(names[0])]).toEqual([{}, said]);
});

test("the replacement is launched in the node's zone", () => {
  const facts = { unsized: true, launch: launch({ capacityType: 'on-demand' }) };
  const { world } = setUp([{ zone: ZONE_B }, { ...BROKEN, zone: ZONE_B }], {
    pool: { facts, group: { zones: [ZONE_A, ZONE_B] } },
  });
  expect(world.decide().plan.scaling[0].actions).toContainEqual(
    expect.objectContaining({ reason: 'repair', launches: [{ zone: ZONE_B, count: 1 }] }),
  );
});

test('a repair goes ahead of a roll, with the node that the roll has launched, and the roll then ends at its size', () => {
  const drifted = { member: { source: 'lt-1:0' } };
  const { world, names } = setUp([drifted, drifted, drifted], {
    pool: { facts: { unsized: true }, config: { roll: true } },
  });
  world.pass();
  Object.assign(world.snapshot.nodes[2], BROKEN);
  const removed = [];
  for (let round = 0; round < 12; round += 1) {
    world.now += MINUTE;
    deliver(world);
    removed.push(...world.pass().entries.filter(({ action }) => action === 'cordon'));
    expect(world.group('general').desired).toBeLessThanOrEqual(5);
    world.finishRemovals();
  }
  expect(removed).toMatchObject([{ node: names[2], reason: 'repair' }, { reason: 'roll' }, { reason: 'roll' }]);
  expect([world.group('general').desired, readPoolState(world.facts('general').state, '').roll]).toEqual([
    3,
    undefined,
  ]);
});

test('a replacement that never joins stops the repair, and a launch that finds no capacity is tried again', () => {
  const { world } = setUp([BROKEN]);
  world.pass();
  world.facts('general').failure = { at: world.now, message: 'no capacity' };
  expect(world.pass().entries).toContainEqual(
    expect.objectContaining({ reason: 'waiting-for-replacement', status: 'blocked' }),
  );
  world.facts('general').failure = undefined;
  world.now += 20 * MINUTE;
  expect(world.pass().sizes).toEqual({ general: 2 });

  world.instance('general', { age: 0 });
  world.now += 16 * MINUTE;
  expect(world.pass().about('general')).toContain('repair-failed');
});

test('a replacement that falls silent along with older nodes has not failed, and stays', () => {
  const { world, names } = setUp([BROKEN, ...Array(6).fill({})]);
  world.pass();
  world.now += MINUTE;
  deliver(world);
  const silent = world.snapshot.nodes.slice(-3);
  for (const each of silent) Object.assign(each, { kubelet: 'silent', kubeletSince: world.now + HOUR });
  world.now += 2 * HOUR;
  const during = world.pass();
  expect([during.removed, during.about('general')]).toEqual([[], ['too-many-unhealthy']]);

  for (const each of silent) each.kubelet = 'ready';
  expect(world.pass().removed).toEqual([names[0]]);
});

test('a failed replacement that recovers before it is gone lets the repair go on', () => {
  const { world, names } = setUp([BROKEN]);
  world.pass();
  world.now += MINUTE;
  const [added] = deliver(world, {
    protectedBy: 'a mark',
    conditions: [{ ...BROKEN.conditions[0], since: world.now }],
  });
  world.now += HOUR;
  expect(world.pass().about('general')).toContain('repair-failed');

  world.snapshot.nodes.find(({ name }) => name === added).conditions = [];
  expect(world.pass().removed).toEqual(names);
});

test('no drain counts on an unhealthy node for room', () => {
  const world = new World({ scaleDown: { after: '0s' } }, { repair: true }).pool('general', { config: { min: 1 } });
  const [healthy, broken] = [world.node('general'), world.node('general', bad('KernelReady', 'False', 0))];
  world.pods(1, { cpu: '100m' }, { on: healthy });
  world.pods(1, { cpu: '2500m' }, { on: broken });
  expect(world.decide().about(healthy)).toEqual(['no-room-elsewhere']);
});

test('however soon new nodes fall ill, a bad image costs a bounded number of launches, and no healthy node', () => {
  const scenario = fc.record({
    size: fc.integer({ min: 1, max: 12 }),
    healthyFor: fc.nat(300),
    step: fc.integer({ min: 1, max: 45 }),
  });
  fc.assert(
    fc.property(scenario, ({ size, healthyFor, step }) => {
      const { world, names } = setUp([BROKEN, ...Array(size - 1).fill({})]);
      const launched = [];
      for (let round = 0; round < 80; round += 1) {
        world.pass();
        expect(world.finishRemovals().filter((name) => names.slice(1).includes(name))).toEqual([]);
        world.now += 1000;
        launched.push(...deliver(world));
        world.now += (round < 70 ? step : 24 * 60) * MINUTE;
        for (const node of world.snapshot.nodes.filter(({ name }) => launched.includes(name))) {
          const since = node.createdAt + healthyFor * MINUTE;
          if (since <= world.now) node.conditions = [{ type: 'KernelReady', status: 'False', since }];
        }
      }
      expect(launched).toHaveLength(1);
    }),
    { seed: 18, numRuns: 60 },
  );
});
