import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { findRecord } from '../../../lib/cluster/formats/drain-record.ts';
import { ZONE_LABEL } from '../../../lib/cluster/selector.ts';
import { DAY, HOUR, MINUTE, SECOND } from '../../../lib/primitives/time.ts';
import { NOW, SEED } from '../builders.ts';
import { launch, World, ZONE_A, ZONE_B, ZONE_C } from '../world.ts';

const OLD = { member: { source: 'lt-1:0' } };

function rolled(roll: object = {}, options = {}, scaling: object | boolean = false) {
  return new World(scaling).pool('general', {
    config: { roll },
    facts: { launch: launch({ images: ['ami-2'] }) },
    ...options,
  });
}

/** Lets a minute pass, in which the group launches what it lacks. */
function deliver(world: World, options = {}) {
  world.now += MINUTE;
  const group = world.group('general');
  const lacking = group.desired - group.members.length;
  return Array.from({ length: lacking }, () => world.node('general', { age: SECOND, ...options }));
}

test.each([
  ['its template is lt-1:0, not lt-1:1', OLD, {}],
  ['its template is lt-0:1, not lt-1:1', {}, { source: 'lt-0:1' }],
  ['its image is ami-1, not ami-2', {}, { image: 'ami-1' }],
  ['its type is m4.large, not m5.large', { member: { type: 'm4.large' } }, {}],
  ['it has run since 2026-01-31T12:00:00.000Z', { age: 30 * DAY }, {}],
  ['it has not been Ready since 2026-03-02T11:40:00.000Z', { kubelet: 'silent', kubeletSince: NOW - 20 * MINUTE }, {}],
  [undefined, { kubelet: 'silent', kubeletSince: NOW - 19 * MINUTE }, {}],
  [undefined, { age: 29 * DAY, member: { source: 'lt-1:1' } }, { image: 'ami-2' }],
])('a node is replaced because %s', (why, options, instance) => {
  const world = rolled({ maxAge: '30d' });
  world.node('general', options);
  Object.assign(world.snapshot.instances[0], instance);
  const { entries, sizes } = world.decide();
  expect([entries.find(({ node }) => node)?.detail, sizes.general]).toEqual([why, why && 2]);
});

test('nothing is drained until the new node is Ready', () => {
  const world = rolled();
  const old = world.node('general', OLD);
  world.pass();
  expect(world.pass().about(old)).toEqual(['waiting-for-replacement']);
  deliver(world, { kubelet: 'unready' });
  expect(world.pass().about(old)).toEqual(['waiting-for-replacement']);
  world.snapshot.nodes[1].kubelet = 'ready';
  expect(world.pass().removed).toEqual([old]);
});

test.each([
  ['too-many-unready', {}, { kubelet: 'silent', kubeletSince: NOW - HOUR }],
  ['pool-busy', { facts: { busy: 'a refresh' } }, OLD],
  ['do-not-disrupt', {}, { ...OLD, protectedBy: 'a mark' }],
  ['waiting-for-window', { config: { roll: true, windows: [{ start: '0 2 * * *', duration: '1h' }] } }, OLD],
])('a roll holds with %s', (reason, options, each) => {
  const world = rolled({}, options);
  for (let count = 0; count < 4; count += 1) world.node('general', each);
  const { entries, sizes, removed } = world.decide();
  expect([sizes, removed]).toEqual([{}, []]);
  expect(entries.map((entry) => entry.reason)).toContain(reason);
});

test.each([
  ['never becomes Ready', { kubelet: 'unready' }],
  ['has drifted too', OLD],
  ['dies after it was Ready', { kubelet: 'silent', createdAt: NOW - HOUR, kubeletSince: NOW + 4 * MINUTE }],
])('a new node that %s ends the roll, is removed, and is not tried again for a while', (_name, options) => {
  const world = rolled();
  const old = world.node('general', OLD);
  world.pass();
  const [added] = deliver(world, options);
  world.now += 19 * MINUTE;
  const { about, removed } = world.pass();
  expect(about('general')).toContain('roll-failed');
  expect([removed, about(old)]).toEqual([[added], ['unmark-retiring']]);
  world.finishRemovals();
  world.now += 5 * HOUR;
  expect(world.pass().sizes).toEqual({});
  world.now += HOUR;
  expect(world.pass().sizes).toEqual({ general: 2 });
});

test("the pool goes on scaling up until a node is in a volume's zone, and then returns to its size", () => {
  const world = rolled({}, { group: { zones: [ZONE_A, ZONE_B, ZONE_C] } });
  const old = world.node('general', { ...OLD, zone: ZONE_C });
  world.scalingData.persistentVolumeClaims.push({
    namespace: 'shop',
    name: 'data',
    exclusive: false,
    places: [[[{ key: ZONE_LABEL, operator: 'In', values: [ZONE_C] }]]],
  });
  world.pods(1, { cpu: '1' }, { on: old, volumeClaims: ['data'] });
  const zones = [ZONE_A, ZONE_B, ZONE_C];
  const ended = [];
  for (let round = 0; round < 15; round += 1) {
    const { sizes, removed } = world.pass();
    if (removed.includes(old)) expect(zones).toEqual([]);
    ended.push(...world.finishRemovals());
    if (sizes.general) deliver(world, { zone: zones.shift() });
  }
  expect([ended[0], ended.length, world.group('general').desired]).toEqual([old, 3, 1]);
});

test.each([
  ['another writer', false, (world: World) => world.node('general')],
  ['pending pods', {}, (world: World) => world.pods(2, { cpu: '4' })],
])('what is added for %s during a roll is kept', (_name, scaling, add) => {
  const world = rolled({}, {}, scaling);
  world.node('general', OLD);
  world.pass();
  deliver(world);
  add(world);
  for (let round = 0; round < 6; round += 1) {
    world.pass();
    world.snapshot.pods = [];
    world.finishRemovals();
    deliver(world);
  }
  expect(world.group('general').desired).toBe(2);
});

test('any roll keeps its Ready nodes, keeps to its limits, and ends up to date at its size', () => {
  const cases = fc.record({
    nodes: fc.array(fc.boolean(), { minLength: 1, maxLength: 10 }),
    maxUnavailable: fc.integer({ min: 1, max: 4 }),
    maxSurge: fc.integer({ min: 1, max: 4 }),
    scaling: fc.boolean(),
    luck: fc.infiniteStream(fc.boolean()),
  });
  fc.assert(
    fc.property(cases, ({ nodes, scaling, luck, ...roll }) => {
      const world = rolled(
        roll,
        { group: { min: nodes.length } },
        scaling && { scaleDown: { after: '0s', delayAfterScaleUp: '0s' } },
      );
      for (const isOld of nodes) world.node('general', isOld ? OLD : {});
      const group = world.group('general');
      for (let round = 0; round < 50; round += 1) {
        world.pass();
        const going = world.snapshot.nodes.filter(findRecord).length;
        expect(going).toBeLessThanOrEqual(roll.maxUnavailable);
        expect(world.snapshot.nodes.length - going).toBeGreaterThanOrEqual(nodes.length);
        expect(group.desired).toBeLessThanOrEqual(nodes.length + roll.maxSurge);
        if (round > 15 || luck.next().value) world.finishRemovals();
        if (round > 15 || luck.next().value) deliver(world);
      }
      expect(group.members.map(({ source }) => source)).toEqual(nodes.map(() => undefined));
    }),
    { ...SEED, numRuns: 20 },
  );
});

describe('a pool whose minimum is its maximum', () => {
  function full(cpu: string) {
    const world = rolled({}, { group: { min: 3, max: 3 } });
    const nodes = [1, 2, 3].map(() => world.node('general', OLD));
    for (const on of nodes) world.pods(1, { cpu }, { on });
    return { world, nodes };
  }

  test('has one node drained first, and the next only when its replacement is Ready', () => {
    const { world, nodes } = full('1');
    for (const name of nodes) {
      expect(world.pass()).toMatchObject({ sizes: {}, removed: [name] });
      expect(world.pass().removed).toEqual([]);
      world.finishRemovals();
      expect([world.pass().removed, world.group('general').desired]).toEqual([[], 3]);
      deliver(world);
    }
    expect(world.pass().about('general')).toEqual(['up-to-date']);
  });

  test('stops when a replacement does not come up', () => {
    const { world } = full('1');
    world.pass();
    world.finishRemovals();
    deliver(world, { kubelet: 'unready' });
    world.now += 16 * MINUTE;
    const { removed, about } = world.pass();
    expect([removed, about('general').at(-1)]).toEqual([[], 'roll-failed']);
  });

  test('is blocked if its pods fit nowhere else', () => {
    const { entries, removed } = full('3').world.decide();
    expect(removed).toEqual([]);
    expect(entries.filter(({ status }) => status === 'blocked')).toMatchObject(
      Array(3).fill({ reason: 'no-room-elsewhere', fix: expect.stringContaining('waitForRoom') }),
    );
  });
});

test("a roll that the cluster's limit keeps from scaling up is blocked", () => {
  const world = rolled({}, {}, { limits: { nodes: 1 }, scaleDown: false });
  world.node('general', OLD);
  expect(world.decide().entries).toContainEqual(expect.objectContaining({ reason: 'at-limit', status: 'blocked' }));
});

test('what another writer adds is kept, even below an earlier surge', () => {
  const world = rolled({ maxUnavailable: 3 });
  for (const _ of [1, 2, 3, 4]) world.node('general', OLD);
  for (let round = 0; round < 12; round += 1) {
    if (world.pass().sizes.general === 5) for (const _ of [...deliver(world), 1]) world.node('general');
    world.finishRemovals();
    deliver(world);
  }
  expect(world.group('general').desired).toBe(6);
});
