import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { encodeDeploymentState } from '../../../lib/cluster/formats/deployment-state.ts';
import { encodeRecord, findRecord } from '../../../lib/cluster/formats/drain-record.ts';
import { encodeSaved } from '../../../lib/cluster/pool-resource.ts';
import { HOSTNAME_LABEL } from '../../../lib/cluster/selector.ts';
import { planPools } from '../../../lib/planner/planner.ts';
import { HOUR, MINUTE } from '../../../lib/primitives/time.ts';
import { NOW, SEED } from '../builders.ts';
import { affinity, type PoolOptions, World } from '../world.ts';

const NIGHTS = [{ start: '0 22 * * *', duration: '4h', timeZone: 'Europe/Berlin' }];

/** A pool that is to go, beside one that stays. */
function worldOf({ old = 4, fresh = 4, scaling = false, settings = {}, config = {}, ...options } = {}) {
  const world = new World(scaling && { scaleDown: false }, settings);
  world.pool('fresh').pool('old', { config: { decommission: true, ...config }, ...options });
  const nodes = Array.from({ length: old }, () => world.node('old'));
  for (let index = 0; index < fresh; index += 1) world.node('fresh');
  return { world, nodes };
}

describe('a batch', () => {
  test.each([
    ['the default', {}, {}, 2],
    ["the pool's count", {}, { budget: 5 }, 5],
    ["the pool's percentage", {}, { budget: '50%' }, 5],
    ["the cluster's, if that is less", { budget: 3 }, { budget: 5 }, 3],
    ["the pool's, if that is less", { budget: '50%' }, { budget: 1 }, 1],
    ['a closed window', { windows: NIGHTS }, {}, 0],
    ["the pool's own windows", { windows: NIGHTS }, { windows: [] }, 2],
  ])('is as large as %s allows, counting the drains under way', (_name, retirement, config, size) => {
    const { world } = worldOf({ old: 10, fresh: 10, settings: { retirement }, config });
    expect(world.pass().removed).toHaveLength(size);
    expect(world.pass().removed).toEqual([]);
  });

  test('counts on no node of the pool for room, nor twice on another', () => {
    const { world, nodes } = worldOf({ old: 3, fresh: 1, config: { budget: 3 } });
    const pods = nodes.slice(0, 2).flatMap((on) => world.pods(1, { cpu: '3' }, { on }));
    const { removed, entries } = world.decide();
    expect(removed).toEqual([nodes[0], nodes[2]]);
    expect(entries.find(({ reason }) => reason === 'no-room-elsewhere').target).toBe(`shop/${pods[1].name}`);
  });

  test('scales up for room once, for as many nodes as may go, and then begins', () => {
    const { world, nodes } = worldOf({ fresh: 0, scaling: true, config: { budget: 2 } });
    for (const on of nodes) world.pods(3, { cpu: '1' }, { on });
    expect(world.pass()).toMatchObject({ sizes: { fresh: 2 }, removed: [] });
    expect(world.pass()).toMatchObject({ sizes: {}, removed: [] });
    for (const _ of [1, 2]) world.node('fresh', { age: 0 });
    const { sizes, removed } = world.pass();
    expect([sizes, removed.length]).toEqual([{}, 2]);
  });

  test('scales up for room for a pod that only lacks it because of its neighbours', () => {
    const { world, nodes } = worldOf({ old: 1, fresh: 1, scaling: true });
    world.pods(2, { cpu: '1' }, { on: nodes[0], ...affinity('podAntiAffinity', HOSTNAME_LABEL, 'web') });
    expect(world.decide().sizes).toEqual({ fresh: 2 });
  });

  test.each([
    ['do-not-disrupt', { metadata: { annotations: { 'karpenter.sh/do-not-evict': 'true' } } }],
    ['pod-not-modelled', { spec: { schedulerName: 'volcano' } }],
    ['pod-would-return', { spec: { tolerations: [{ operator: 'Exists' }] } }],
    ['pod-not-replicated', { metadata: { ownerReferences: [] } }],
    ['cordon', { controller: undefined, safeToEvict: true }],
  ])('a pod leads to %s', (word, options) => {
    const { world, nodes } = worldOf({ old: 1 });
    world.pods(1, {}, { on: nodes[0], ...options });
    expect(world.decide().about(nodes[0]).at(-1)).toBe(word);
  });

  test('with waitForRoom off, the last pool can go', () => {
    const { world, nodes } = worldOf({ old: 1, fresh: 0, settings: { retirement: { waitForRoom: false } } });
    world.pods(1, { cpu: '1' }, { on: nodes[0] });
    expect(world.decide().removed).toEqual(nodes);
  });

  test.each([
    [
      'a namespace is protected',
      ({ scalingData }: World) => scalingData.namespaces.push({ name: 'shop', labels: {}, protectedBy: 'a mark' }),
    ],
    ['the control plane is updated', ({ scalingData }: World) => Object.assign(scalingData, { busy: 'now' })],
    ['the pool is refreshed', (world: World) => Object.assign(world.resource('old'), { busy: 'now' })],
    ['the pool cannot be read', (world: World) => Object.assign(world.resource('old'), { error: 'throttled' })],
  ])('is uncordoned when %s', (_name, change) => {
    const { world, nodes } = worldOf({ old: 1 });
    world.pods(1, {}, { on: nodes[0] });
    world.pass();
    change(world);
    expect(world.pass().about(nodes[0])).toContain('uncordon');
    expect(world.pass().removed).toEqual([]);
  });

  test('never exceeds a budget, never touches another pool, and ends with the pool deleted', () => {
    const cases = fc.record({
      old: fc.nat(12),
      budget: fc.integer({ min: 1, max: 5 }),
      finishes: fc.infiniteStream(fc.boolean()),
    });
    fc.assert(
      fc.property(cases, ({ old, budget, finishes }) => {
        const { world, nodes } = worldOf({ old, config: { budget, delete: true } });
        for (const on of nodes) world.pods(1, { cpu: '1' }, { on });
        const ended = [];
        for (let round = 0; !world.pass().about('old').includes('delete-pool'); round += 1) {
          expect(round).toBeLessThan(100);
          expect(world.snapshot.nodes.filter(findRecord).length).toBeLessThanOrEqual(budget);
          if (finishes.next().value || round > 50) ended.push(...world.finishRemovals());
        }
        expect(ended.sort()).toEqual(nodes.sort());
      }),
      { ...SEED, numRuns: 50 },
    );
  });
});

test.each([
  ['true', 1],
  ['False', 0],
  ['', 0],
])('the label with the value "%s" removes %i', (value, count) => {
  const world = new World(false).pool('general');
  world.node('general', { labels: { 'poolkeeper.dev/decommission': value } });
  expect(world.decide().removed).toHaveLength(count);
});

test('no pod is forced out once the window has closed', () => {
  const windows = [{ start: '0 12 * * *', duration: '1h' }];
  const { world, nodes } = worldOf({ old: 1, settings: { retirement: { windows, forceAfter: '1m' } } });
  const [pod] = world.pods(1, {}, { on: nodes[0] });
  world.pass();
  const [node] = world.snapshot.nodes;
  node.drain = encodeRecord({
    ...findRecord(node),
    evictingSince: NOW,
    blocked: [{ pod: `shop/${pod.name}`, by: 'a budget' }],
  });
  const forcesAfter = (time: number) =>
    Object.assign(world, { now: NOW + time })
      .decide()
      .about(node.name)
      .includes('delete-pod');
  expect([0, 59 * MINUTE, HOUR].map(forcesAfter)).toEqual([false, true, false]);
});

describe('the pool', () => {
  test('that another deployment is retiring is left as that one has it', () => {
    const { world } = worldOf({ config: { budget: 1 } });
    world.pass();
    const other = { ...world.config, owner: 'other', pools: world.config.pools.slice(0, 1) };
    expect(planPools(world.snapshot, other, NOW)).toMatchObject({ nodes: [], decommissions: [] });
  });

  test('is not held to have been reverted by its own update', () => {
    const { world } = worldOf({ resource: { busy: 'an update' } });
    for (const _ of [1, 2, 3]) world.pass() && world.node('old');
    expect(world.pass().about('old')).toEqual(['pool-busy']);
  });

  test.each([
    [['emptied', 'delete-pool'], {}],
    [
      ['stop-growth', 'emptied', 'delete-pool'],
      { resource: { limits: { min: 0, autoscaler: { value: '', propagates: true } } } },
    ],
    [['emptied', 'not-ours-to-delete'], { resource: { keeper: 'a stack' } }],
    [['emptied', 'waiting-for-window'], { settings: { retirement: { windows: NIGHTS } } }],
    [['withdraw', 'pool-emptying'], { group: { desired: 2 } }],
    [['cannot-decommission'], { resource: { saved: '{"version":1,"owner":"other"}' } }],
    [['state-unreadable'], { resource: { saved: '{"version":2}' } }],
  ])('with no instances comes to %j', (words, options) => {
    const { world } = worldOf({ old: 0, config: { delete: true }, ...options });
    expect(world.decide().about('old')).toEqual(words);
  });

  test('whose instances were never nodes here keeps them, unless it is tagged for the cluster', () => {
    const { world } = worldOf({ old: 0 });
    const id = world.instance('old');
    world.group('old').tags = {};
    world.pass();
    world.now += HOUR;
    expect(world.pass().about(id)).toEqual(['cannot-decommission']);
  });

  test.each([
    ['its size is raised', (world: World) => world.node('old')],
    ['it is made again', (world: World) => Object.assign(world.resource('old'), { identity: String(world.now++) })],
  ])('is left alone once %s twice', (_name, revert) => {
    const { world } = worldOf({ old: 0, config: { delete: true } });
    const words = [0, 1, 2].map(() => {
      const { about } = world.pass();
      revert(world);
      return about('old').includes('reverted');
    });
    expect(words).toEqual([false, false, true]);
  });

  test('that takes the name of one that was asked for is not taken for it', () => {
    const request = { kind: 'AutoScalingGroup', name: 'old', identity: 'earlier', owner: 'poolkeeper', at: NOW };
    const { world } = worldOf({ config: { decommission: false }, state: { request } });
    expect(world.decide().removed).toEqual([]);
  });
});

describe('an orphan', () => {
  function withOrphan(options: PoolOptions = {}, scaling: object | boolean = false, kept: PoolOptions = {}) {
    const world = new World(scaling, { orphans: { after: '1h' } }).pool('kept', kept);
    world.pool('old', { listed: false, resource: { owner: 'poolkeeper' }, ...options });
    for (const pool of ['kept', 'old']) world.node(pool);
    return world;
  }
  const anHourOn = (world: World) => {
    world.pass();
    world.now += HOUR - MINUTE;
    expect(world.pass().removed).toEqual([]);
    world.now += MINUTE;
    return world.pass();
  };
  const tags = { 'k8s.io/cluster-autoscaler/enabled': 'true', 'k8s.io/cluster-autoscaler/prod': 'owned' };

  test('goes after the time', () => expect(anHourOn(withOrphan()).removed).toHaveLength(1));

  test.each([
    ['has no mark', () => withOrphan({ resource: {} })],
    ["is another's", () => withOrphan({ resource: { owner: 'other' } })],
    [
      'was discovered before we stopped it',
      () => {
        const saved = encodeSaved('poolkeeper', { autoscaler: { value: 'true', propagates: true } });
        const group = { tags: { 'k8s.io/cluster-autoscaler/prod': 'owned' } };
        return withOrphan({ group, resource: { owner: 'poolkeeper', saved } }, { discover: true, scaleDown: false });
      },
    ],
    ['is discovered', () => withOrphan({ group: { tags } }, { discover: true, scaleDown: false })],
  ])('is none if it %s', (_name, make) => {
    expect(
      anHourOn(make()).entries.filter(({ pool, reason }) => pool === 'old' && reason !== 'marks-left-behind'),
    ).toEqual([]);
  });

  test.each([
    ['no pool is listed', () => withOrphan({}, false, { listed: false })],
    ['another pool cannot be read', () => withOrphan({}, false, { resource: { error: 'denied' } })],
    ['Karpenter cannot be listed', () => withOrphan(), { error: 'forbidden' }],
    [
      'the functions have other settings',
      () => withOrphan(),
      { state: encodeDeploymentState({ version: 1, configuration: 'other' }) },
    ],
  ])('stays, and that is said, if %s', (_name, make, listing = {}) => {
    const world = make();
    Object.assign(world.scalingData.listing, listing);
    const { removed, entries } = anHourOn(world);
    expect(removed).toEqual([]);
    expect(entries).toContainEqual(expect.objectContaining({ reason: 'orphans-in-doubt', status: 'blocked' }));
  });

  test('that grows past half while it waits is held, and not for reverts', () => {
    const world = withOrphan();
    for (const _ of [1, 2, 3]) world.pass() && world.node('old');
    expect(anHourOn(world).about('old')).toEqual(['needs-confirmation']);
  });

  test('of more than half of the nodes is held', () => {
    const world = withOrphan();
    world.node('old');
    expect(anHourOn(world).about('old')).toEqual(['needs-confirmation']);
  });
});
