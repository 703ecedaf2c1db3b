import { describe, expect, test } from 'vitest';
import { DAY, HOUR, MINUTE } from '../../../lib/primitives/time.ts';
import { NOW } from '../builders.ts';
import { World } from '../world.ts';

const FAILED = { kubelet: 'silent', kubeletSince: NOW - HOUR };
const AT_ONCE = { scaleDown: { after: '0s', unreadyAfter: '0s' } };
const times = (count: number, make: () => string) => Array.from({ length: count }, make);

/** Every entry of an hour of passes. */
function anHourOf(world: World) {
  return Array.from({ length: 60 }, () => {
    world.now += MINUTE;
    return world.pass().entries;
  }).flat();
}

const removalsIn = (entries) => entries.filter(({ action }) => ['remove', 'terminate', 'cordon'].includes(action));
const blockedIn = (entries) =>
  new Set(entries.filter(({ status, fix }) => status === 'blocked' && fix).map(({ reason }) => reason));

describe.each([
  ['sized', {}],
  ['decommissioned', { config: { decommission: true } }],
])('instances without Nodes, in a pool that is %s,', (_name, options) => {
  test.each([
    [6, 20 * MINUTE, true],
    [12, DAY, true],
    [1, DAY, true],
    [6, 20 * MINUTE, false],
    [12, DAY, false],
  ])('stay if the listing is empty (%i, %i ms old, pods: %s)', (count, age, hasPods) => {
    const world = new World().pool('general', options);
    for (const id of times(count, () => world.instance('general', { age })))
      if (hasPods) world.pods(1, {}, { on: `node-of-${id}` });
    const entries = anHourOf(world);
    expect([removalsIn(entries), blockedIn(entries)]).toEqual([[], new Set(['nodes-missing'])]);
  });

  test('stay if they are all of a small pool in a healthy cluster', () => {
    const world = new World({ scaleDown: false }).pool('general', options).pool('other');
    times(2, () => world.instance('general'));
    times(9, () => world.node('other'));
    expect(removalsIn(anHourOf(world))).toEqual([]);
  });

  test('stay if they had joined, however young they are', () => {
    const world = new World({ scaleDown: false })
      .pool('general', { ...options, state: { scaledUpAt: NOW - 5 * MINUTE } })
      .pool('other');
    times(6, () => world.node('general', { age: 5 * MINUTE, protectedBy: 'a mark' }));
    world.node('other');
    world.pass();
    world.snapshot.nodes.splice(0, 6);
    const entries = anHourOf(world);
    expect([removalsIn(entries), blockedIn(entries)]).toEqual([[], new Set(['nodes-missing'])]);
  });

  test('go if there is one, with no pod', () => {
    const world = new World({ scaleDown: false }).pool('general', options).pool('other');
    const id = world.instance('general');
    world.node('other');
    expect(removalsIn(anHourOf(world))[0]).toMatchObject({ instanceId: id });
  });
});

describe('nodes that are not Ready', () => {
  test.each([
    [3, 0, 0, {}, 0],
    [2, 0, 0, {}, 0],
    [2, 0, 9, {}, 0],
    [2, 1, 9, {}, 0],
    [1, 0, 9, {}, 1],
    [2, 2, 9, {}, 2],
    [3, 0, 0, { brake: { nodes: 3 } }, 3],
  ])(
    '%i beside %i Ready in their pool and %i elsewhere, with %j: %i go',
    (failed, ready, elsewhere, settings, removed) => {
      const world = new World({ ...AT_ONCE, ...settings }).pool('general').pool('other');
      times(failed, () => world.node('general', FAILED));
      const busy = [...times(ready, () => world.node('general')), ...times(elsewhere, () => world.node('other'))];
      for (const on of busy) world.pods(1, { cpu: '3' }, { on });
      const decided = world.decide();
      expect(decided.removed).toHaveLength(removed);
      expect(blockedIn(decided.entries)).toEqual(new Set(removed === 0 ? ['too-many-unready'] : []));
    },
  );

  test('do not keep a small pool from scaling up', () => {
    const world = new World().pool('general');
    times(2, () => world.node('general', FAILED));
    world.pods(1, { cpu: '3' });
    expect(world.decide().sizes).toEqual({ general: 3 });
  });

  test.each([
    ['a decommission', { decommission: true }],
    ['a pin', { pin: 0 }],
    ['a roll', { roll: { maxAge: '1h' } }],
  ])('hold up %s of the healthy ones', (_name, config) => {
    const world = new World(false).pool('healthy', { config }).pool('failed');
    world.node('healthy');
    times(2, () => world.node('failed', FAILED));
    const { removed, sizes, entries } = world.decide();
    expect([removed, sizes, blockedIn(entries)]).toEqual([[], {}, new Set(['too-many-unready'])]);
  });

  test('can still be decommissioned by name', () => {
    const world = new World(false).pool('failed', { config: { decommission: true } });
    times(2, () => world.node('failed', FAILED));
    expect(world.decide().removed).toHaveLength(1);
  });

  test.each([{}, { decommission: true }, { pin: 0, scaleDown: false }])(
    'call off a removal that has begun, for good (%j)',
    (config) => {
      const world = new World(AT_ONCE).pool('going', { config }).pool('staying', { config: { scaleDown: false } });
      const going = world.node('going');
      times(3, () => world.node('staying'));
      expect(world.pass().removed).toEqual([going]);
      for (const node of world.snapshot.nodes.slice(1, 3)) Object.assign(node, FAILED);
      expect(world.pass().about(going)).not.toContain('uncordon');
      Object.assign(world.snapshot.nodes[3], FAILED);
      expect(world.pass().about(going)).toContain('uncordon');
      expect(world.pass().removed).toEqual([]);
    },
  );
});

describe.each([
  [
    'a zonal shift',
    { unschedulable: true, taints: [{ key: 'eks-arc-zonal-shift/impaired-zone', effect: 'NoSchedule' }] },
  ],
  ["a zonal shift's taint", { taints: [{ key: 'eks-arc-zonal-shift/impaired-zone', effect: 'NoSchedule' }] }],
  ['a cordon', { unschedulable: true }],
])('nodes that %s has set aside', (_name, marks) => {
  test.each([
    ['a scale-down', {}, 0],
    ['a pin', { pin: 0 }, 0],
    ['a roll', { roll: { maxAge: '1h' } }, 0],
    ['a decommission', { decommission: true, budget: 2 }, 2],
  ])('in %s', (_way, config, removed) => {
    const world = new World(AT_ONCE).pool('general', { config });
    const [first] = times(2, () => world.node('general', marks));
    const decided = world.decide();
    expect([decided.removed.length, decided.sizes]).toEqual([removed, {}]);
    if (removed === 0) expect(decided.about(first)).toContain('node-set-aside');
  });

  test("do not count towards their pool's minimum", () => {
    const world = new World(AT_ONCE).pool('general', { config: { min: 2 } });
    times(2, () => world.node('general', marks));
    times(2, () => world.node('general'));
    expect(world.decide().removed).toEqual([]);
  });
});

test.each([
  ['a scale-down', {}],
  ['a decommission', { decommission: true }],
])('%s takes no stale Node whose instance is at work under another name', (_name, config) => {
  const world = new World(AT_ONCE).pool('general', { config });
  const stale = world.node('general', FAILED);
  world.snapshot.nodes.push({ ...world.snapshot.nodes[0], name: 'renamed', uid: 'renamed', kubelet: 'ready' });
  world.pods(1, { cpu: '3' }, { on: 'renamed' });
  const { removed, about } = world.decide();
  expect([removed, about(stale).at(-1)]).toEqual([[], 'instance-in-doubt']);
});
