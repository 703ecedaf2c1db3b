import fc from 'fast-check';
import { expect, test } from 'vitest';
import { MINUTE, SECOND } from '../../../lib/primitives/time.ts';
import { SEED } from '../builders.ts';
import { World, ZONE_A, ZONE_B, ZONE_C } from '../world.ts';

const ZONES = [ZONE_A, ZONE_B, ZONE_C];
const AT_ONCE = { scaleDown: { after: '0s', delayAfterScaleUp: '0s' } };
const REBALANCING = { zones: ZONES, rebalancesZones: true };
const hooked = (name: string) => ({
  hooks: [{ name, transition: 'terminate', heartbeatSeconds: 300, limitSeconds: 30_000 }],
});
const countsIn = (world: World) =>
  ZONES.map((zone) => world.group('general').members.filter((each) => each.zone === zone).length);

test.each([
  ['evens out its zones', {}, {}, 1],
  ["has only another's hook", hooked('theirs'), {}, 1],
  [
    'has our hook, under a policy that does not drain',
    hooked('poolkeeper-1'),
    { policies: { terminateHook: 'notify' } },
    1,
  ],
  ['has our hook', hooked('poolkeeper-1'), {}, 2],
  ['is a managed node group', { nodeGroup: 'managed' }, {}, 2],
  ['has AZRebalance suspended', { rebalancesZones: false }, {}, 2],
])('of two empty nodes in one zone of a group that %s', (_name, group, interruptions, removed) => {
  const world = new World(AT_ONCE, { interruptions }).pool('general', { group: { ...REBALANCING, ...group } });
  for (const zone of [...ZONES, ...ZONES]) {
    const on = world.node('general', { zone });
    if (zone !== ZONE_A) world.pods(1, { cpu: '3' }, { on });
  }
  const all = [1, 2, 3].flatMap(() => world.pass() && world.finishRemovals());
  expect(all).toHaveLength(removed);
});

test('no way of removing nodes leaves even zones uneven, and each comes to its end', () => {
  const ways = fc.constantFrom(
    { config: {}, size: 0 },
    { config: { min: 2 }, size: 2 },
    { config: { decommission: true, budget: '100%' }, size: 0 },
    { config: { pin: 2, budget: '100%', scaleDown: false }, size: 2 },
    { config: { roll: true, scaleDown: false } },
    { config: { roll: { maxUnavailable: 2 }, scaleDown: false } },
  );
  fc.assert(
    fc.property(
      ways,
      fc.integer({ min: 2, max: 9 }),
      fc.shuffledSubarray(ZONES, { minLength: 3 }),
      ({ config, size }, count, order) => {
        const world = new World(AT_ONCE).pool('general', { config, group: REBALANCING });
        // Auto Scaling launches where the group has fewest.
        const launch = (options: object) => {
          const counts = countsIn(world);
          const zone = order.find((each) => counts[ZONES.indexOf(each)] === Math.min(...counts));
          world.node('general', { zone, ...options });
        };
        for (let index = 0; index < count; index += 1) launch({ member: { source: 'lt-1:0' } });
        for (let round = 0; round < 40; round += 1) {
          world.pass();
          world.finishRemovals();
          world.now += MINUTE;
          while (world.group('general').members.length < world.group('general').desired) launch({ age: SECOND });
          expect(Math.max(...countsIn(world)) - Math.min(...countsIn(world))).toBeLessThanOrEqual(1);
        }
        const { members } = world.group('general');
        expect(members).toHaveLength(size ?? count);
        if (config.roll) expect(members.filter(({ source }) => source)).toEqual([]);
      },
    ),
    { ...SEED, numRuns: 80 },
  );
});

test('a pin is blocked by the pods of the only zone that a node may go from', () => {
  const world = new World(false).pool('general', {
    config: { pin: 2 },
    group: { ...REBALANCING, zones: [ZONE_A, ZONE_B] },
  });
  for (const _ of [1, 2]) world.pods(1, {}, { on: world.node('general', { zone: ZONE_A }), controller: undefined });
  world.node('general', { zone: ZONE_B });
  const blocked = world.decide().entries.filter(({ status }) => status === 'blocked');
  expect(blocked.map(({ reason }) => reason)).toEqual(['pod-not-replicated', 'pod-not-replicated']);
});
