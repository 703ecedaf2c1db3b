import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { encodeDeploymentState } from '../../../lib/cluster/formats/deployment-state.ts';
import { ZONE_LABEL } from '../../../lib/cluster/selector.ts';
import { reviewZonalShifts } from '../../../lib/cluster/zonal-shifts.ts';
import { DAY, HOUR, MINUTE } from '../../../lib/primitives/time.ts';
import { NOW } from '../builders.ts';
import { launch, World, ZONE_A, ZONE_B, ZONE_C } from '../world.ts';

const ZONES = [ZONE_A, ZONE_B, ZONE_C];
const SHIFT = { zone: ZONE_A, source: 'autoshift', since: NOW - HOUR };
const DIRECT = { launch: launch({ capacityType: 'on-demand' }) };
const TAINTED = { taints: [{ key: 'eks-arc-zonal-shift/impaired-zone', effect: 'NoSchedule' }], unschedulable: true };

function shift(world: World, shifts = [SHIFT]) {
  world.snapshot.zonalShifts = { shifts };
  return world;
}

function remember({ snapshot }: World, zonalShifts: object[]) {
  snapshot.stored = { state: encodeDeploymentState({ version: 1, zonalShifts }) };
}

const listLaunches = (world: World) =>
  world.decide().plan.scaling.flatMap(({ actions }) => actions.flatMap(({ launches = [] }) => launches));

describe('the zones that are shifted away', () => {
  const [DOWN, DENIED] = [false, true].map((isDenied) => ({ failure: { message: 'no', isDenied } }));
  const EXPIRED = { ...SHIFT, source: 'manual', until: NOW - 10 * MINUTE };
  test.each([
    ['ARC names', { shifts: [SHIFT] }, [], {}, ['autoshift'], []],
    ['ARC still names after their expiry', { shifts: [EXPIRED] }, [EXPIRED], {}, [], [NOW - 10 * MINUTE]],
    ['ARC no longer names, whatever the taint', { shifts: [] }, [SHIFT], TAINTED, [], [NOW]],
    ['were known before ARC went down', DOWN, [SHIFT], {}, ['autoshift'], []],
    ['expire while ARC is down', DOWN, [EXPIRED], {}, [], [NOW - 10 * MINUTE]],
    ['were known before the right was lost', DENIED, [SHIFT], {}, [], [NOW]],
    ['only the taint tells of', DENIED, [], TAINTED, ['taint'], []],
    ['ended long ago', { shifts: [] }, [{ ...SHIFT, endedAt: NOW - 30 * MINUTE }], {}, [], []],
    ['begin again in their recovery', { shifts: [SHIFT] }, [{ ...SHIFT, endedAt: NOW }], {}, ['autoshift'], []],
  ])('with those that %s', (_, zonalShifts, stored, node, sources, endings) => {
    const world = new World().pool('general');
    world.node('general', node);
    remember(world, stored);
    const { active, ended } = reviewZonalShifts({ ...world.snapshot, zonalShifts }, world.config, NOW);
    expect([active.map(({ source }) => source), ended.map(({ endedAt }) => endedAt)]).toEqual([sources, endings]);
  });
});

test('whatever the pools and the pods, nothing is launched in the zone or removed from it, and every pod has a place', () => {
  const pool = fc.record({
    rebalancesZones: fc.boolean(),
    sizes: fc.tuple(fc.nat(5), fc.nat(2), fc.nat(2)),
    isDown: fc.boolean(),
  });
  fc.assert(
    fc.property(fc.array(pool, { minLength: 1, maxLength: 3 }), fc.nat(12), (pools, pending) => {
      const world = shift(new World({ scaleDown: { after: '0s', unreadyAfter: '0s' } }));
      for (const [index, { rebalancesZones, sizes, isDown }] of pools.entries()) {
        world.pool(`pool-${index}`, { facts: DIRECT, group: { zones: ZONES, rebalancesZones } });
        for (const [place, zone] of ZONES.entries())
          for (let count = 0; count < sizes[place]; count += 1)
            world.node(`pool-${index}`, {
              zone,
              ...(isDown && zone === ZONE_A && { kubelet: 'silent', kubeletSince: NOW - HOUR }),
            });
      }
      world.pods(pending, { cpu: '3' });
      const room = world.snapshot.nodes.filter(({ labels }) => labels[ZONE_LABEL] !== ZONE_A).map(({ name }) => name);

      const launches = listLaunches(world);
      expect(launches.filter(({ zone }) => zone === ZONE_A)).toEqual([]);
      expect(launches.reduce((sum, { count }) => sum + count, 0)).toBe(Math.max(0, pending - room.length));
      expect(world.decide().removed.filter((name) => !room.includes(name))).toEqual([]);
    }),
    { seed: 18, numRuns: 150 },
  );
});

test('a pod that needs the zone waits, and is told why', () => {
  const world = shift(new World().pool('general', { facts: DIRECT, group: { zones: ZONES } }));
  const [pod] = world.pods(1, { cpu: '1' }, { spec: { nodeSelector: { [ZONE_LABEL]: ZONE_A } } });
  const { sizes, why } = world.decide();
  expect([sizes, why(pod)]).toMatchObject([
    {},
    { reason: 'pools-cannot-grow', detail: `general: ${ZONE_A} is shifted away` },
  ]);
});

test('an instance that does not join there is not waited for, not removed, and backs nothing off', () => {
  const world = shift(new World().pool('general', { facts: DIRECT, group: { zones: [ZONE_A, ZONE_B] } }));
  const [late] = [20 * MINUTE, MINUTE].map((age) => world.instance('general', { age }));
  world.pods(1, { cpu: '1' });
  expect([listLaunches(world), world.decide().about(late)]).toEqual([[{ zone: ZONE_B, count: 1 }], []]);
});

describe('a group that is scaled by size', () => {
  const setUp = (group = {}, config = {}) => {
    const world = shift(new World().pool('mixed', { config, group: { zones: [ZONE_A, ZONE_B], ...group } }));
    world.pods(2, { cpu: '3' });
    return world;
  };
  test('yields to any pool that can avoid the zone', () => {
    const world = setUp({}, { priority: 100 }).pool('other', { group: { zones: [ZONE_B] } });
    expect(world.decide().sizes).toEqual({ other: 2 });
  });
  test('otherwise scales up by enough to reach its other zones, and says so', () => {
    const { sizes, about } = setUp().decide();
    expect([sizes, about('mixed')]).toEqual([{ mixed: 4 }, ['grow', 'zone-not-avoided']]);
  });
  test('is kept out of the zone by EKS if it is a managed node group', () => {
    expect(Object.values(setUp({ nodeGroup: 'managed' }).decide().sizes)).toEqual([2]);
  });
  test('launches nothing if it has no other zone, even for its minimum', () => {
    const { sizes, about } = setUp({ zones: [ZONE_A] }, { min: 2 }).decide();
    expect([sizes, about('mixed')]).toEqual([{}, ['zonal-shift']]);
  });
});

test.each([
  [{ spare: 1 }, 3],
  [{ signals: [{ reserved: { cpu: 80 } }] }, 3],
])('the nodes there are no room for %j', (config, size) => {
  const world = new World().pool('general', { config, facts: DIRECT, group: { zones: [ZONE_A, ZONE_B] } });
  const [inA, inB] = [ZONE_A, ZONE_B].map((zone) => world.node('general', { zone }));
  for (const on of config.spare ? [inB] : [inA, inB]) world.pods(1, { cpu: '3' }, { on });
  expect([world.decide().sizes, shift(world).decide().sizes]).toEqual([{}, { general: size }]);
});

test('after the shift, one node goes at a time, and one that is not Ready yet is left to come back', () => {
  const world = new World({ scaleDown: { after: '0s', unreadyAfter: '0s' } }).pool('general', {
    group: { zones: ZONES },
  });
  const down = world.node('general', { kubelet: 'silent', kubeletSince: NOW - HOUR });
  for (let count = 0; count < 4; count += 1) world.node('general', { zone: ZONE_B });
  remember(world, [{ ...SHIFT, endedAt: NOW - 29 * MINUTE }]);
  const during = world.decide();
  expect([during.removed.length, during.about(down)]).toEqual([1, ['zone-recovering']]);
  world.now += MINUTE;
  expect(world.decide().removed).toHaveLength(5);
});

test.each([
  ['even', 1, HOUR, { action: 'resume-rebalancing' }],
  ['uneven', 2, HOUR, { reason: 'rebalancing-suspended', status: 'held' }],
  ['uneven for a day', 2, DAY, { reason: 'rebalancing-suspended', status: 'blocked' }],
])('AZRebalance after the recovery, with zones that are %s', (_, nodes, age, entry) => {
  const world = new World({ scaleDown: false });
  world.pool('general', { group: { zones: [ZONE_A, ZONE_B] }, state: { rebalancingSuspendedAt: NOW - age } });
  for (let count = 0; count < nodes; count += 1) world.node('general', { zone: ZONE_B });
  expect(world.decide().entries).toMatchObject([entry, { reason: 'size-is-right' }]);
});
