import { expect, test } from 'vitest';
import { encodeRecord } from '../../../../lib/model/drain.ts';
import { DAY, HOUR, MINUTE, SECOND } from '../../../../lib/model/time.ts';
import { cause, NOW, record } from '../../builders.ts';
import { World } from '../../world.ts';

const failure = (at: number) => ({ at, message: 'no capacity' });

test.each([
  ['at once', 15 * SECOND],
  ['by saying nothing', 15 * MINUTE],
])('three pools that fail %s do not starve the fourth', (how, wait) => {
  const world = new World().pool('on-demand');
  for (const name of ['spot-1', 'spot-2', 'spot-3']) world.pool(name, { labels: { name }, config: { priority: 1 } });
  world.pods(2, { cpu: '3' });
  const history = [];
  for (let pass = 0; pass < 4; pass += 1) {
    const { sizes } = world.pass();
    history.push(sizes);
    for (const name of Object.keys(sizes))
      world.facts(name).failure = how === 'at once' ? failure(world.now) : undefined;
    world.now += wait;
  }
  expect(history).toEqual([
    { 'spot-1': 2 },
    { 'spot-1': 0, 'spot-2': 2 },
    { 'spot-2': 0, 'spot-3': 2 },
    { 'spot-3': 0, 'on-demand': 2 },
  ]);
});

test('the rest doubles up to its cap, and starts over after hours without a failure', () => {
  const world = new World().pool('spot');
  world.pods(1, { cpu: '1' });
  const rest = () => {
    expect(world.pass().sizes).toEqual({ spot: 1 });
    world.facts('spot').failure = failure(world.now);
    const { failedAt, until } = world.pass().decision.pools[0].change.backoff;
    world.now = until - 1;
    expect(world.pass().about('spot')).toEqual(['backing-off']);
    world.now = until;
    return (until - failedAt) / MINUTE;
  };
  expect([rest(), rest(), rest(), rest(), rest()]).toEqual([5, 10, 20, 30, 30]);
  world.now += 3 * HOUR;
  expect(rest()).toBe(5);
});

test('a failure from before the request is not held against it', () => {
  const world = new World().pool('spot', { facts: { failure: failure(NOW - MINUTE) } });
  world.pods(1, { cpu: '1' });
  world.pass();
  expect(world.pass().about('spot')).toEqual(['waiting-for-capacity']);
});

const failing = (config = {}) =>
  new World().pool('spot', { config, group: { desired: 200 }, facts: { failure: failure(NOW) } });

test('a withdrawal stops at the minimum', () => {
  expect(failing({ min: 2 }).decide().sizes).toEqual({ spot: 2 });
});

test('a withdrawal waits while a member cannot be protected, or a drain awaits its replacement', () => {
  const launching = failing();
  launching.instance('spot', { age: 0, lifecycle: 'Pending:Wait' });
  const replacing = failing();
  const waiting = record([cause('rebalance-recommendation', { policy: 'replace' })], {
    group: 'spot',
    replacement: { method: 'detach' },
  });
  replacing.node('spot', { drain: encodeRecord(waiting) });
  expect([launching.decide().sizes, replacing.decide().sizes]).toEqual([{}, {}]);
});

test.each([3, 120])('only our own protection is lifted from a group of %i, and the note of it stays short', (count) => {
  const world = failing();
  world.node('spot', { member: { protectedFromScaleIn: true } });
  for (let index = 1; index < count; index += 1) world.node('spot');
  expect(world.pass().decision.pools[0].change.shield.ids.length).toBeLessThan(3);
  const [_theirs, ...ours] = world
    .group('spot')
    .members.map((member) => Object.assign(member, { protectedFromScaleIn: true }).id);

  expect(world.pass().decision.pools[0].unshield).toBeUndefined();
  world.now += MINUTE;
  expect(world.pass().decision.pools[0].unshield).toEqual(ours);
});

test('an instance that never joins is reported, then removed, and at the minimum replaced', () => {
  const world = new World().pool('general', { config: { min: 1 } });
  const ids = [world.instance('general', { age: 15 * MINUTE }), world.instance('general', { age: 15 * MINUTE })];
  const first = world.pass();
  expect([first.about('general'), ...ids.map(first.about)]).toEqual([['back-off'], ['never-joined'], ['never-joined']]);
  world.now += MINUTE;
  expect(world.pass().decision.pools[0].strays.map(({ action }) => [action.type, action.keepsSize])).toEqual([
    ['remove', false],
    ['remove', true],
  ]);
  expect(world.pass().about(ids[0])).toEqual(['never-joined']);
});

test.each([
  [
    'is of a group that shows no sign of being ours',
    (world: World) => Object.assign(world.group('general'), { tags: {} }),
  ],
  [
    'is tagged for another cluster',
    (world: World) => Object.assign(world.snapshot.instances[0], { clusters: ['other'] }),
  ],
  ['EC2 did not tell of', (world: World) => world.snapshot.instances.pop()],
  ['is being refreshed', (world: World) => Object.assign(world.facts('general'), { busy: 'a refresh' })],
  [
    'has a Node without a providerID',
    (world: World) => {
      world.pool('other').node('other', { name: 'ip-1', instanceId: undefined, age: 0 });
      world.snapshot.instances[0].dnsName = 'ip-1';
    },
  ],
])('an instance that %s is not removed for lack of a Node', (_what, arrange) => {
  const world = new World().pool('general', { state: { straysSince: NOW - HOUR } });
  const id = world.instance('general', { age: DAY });
  expect(world.decide().about(id)).toEqual(['remove']);
  arrange(world);
  expect(world.decide().about(id)).not.toContain('remove');
});
