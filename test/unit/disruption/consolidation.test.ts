import { describe, expect, test } from 'vitest';
import { ZONE_LABEL } from '../../../lib/cluster/selector.ts';
import { decodeSnapshot, encodeSnapshot } from '../../../lib/cluster/snapshot.ts';
import { planPools } from '../../../lib/planner/planner.ts';
import { listEntries } from '../../../lib/planner/pools-plan.ts';
import { MINUTE } from '../../../lib/primitives/time.ts';
import { NO_WAITS, PricedWorld } from '../priced-world.ts';
import { affinity, ZONE_A, ZONE_B } from '../world.ts';

const POD = { cpu: '1', memory: '1Gi' };

/** Three pods on a node that is twice as large as they need, and too busy for scale-down. */
function setUp({ consolidation = {}, settings = {}, own = {}, cheaper = {} } = {}) {
  const scaleDown = { ...NO_WAITS.scaleDown, utilization: 0.1 };
  const world = new PricedWorld({ scaleDown, consolidation: { after: '0s', ...consolidation } }, settings);
  world.offer('c6i.2xlarge', own).offer('c6i.xlarge', cheaper);
  world.machine('c6i.2xlarge', { name: 'old' });
  return { world, pods: world.pods(3, POD, { on: 'old' }) };
}

const findEntry = (world: PricedWorld) => world.decide().entries.find(({ node }) => node === 'old');

test('a node is drained only once its cheaper replacement is Ready', () => {
  const { world } = setUp();

  const first = world.pass();
  expect(first.entries).toContainEqual(
    expect.objectContaining({ action: 'grow', reason: 'consolidation', hourly: 0.17 }),
  );
  expect(first.about('old')).toEqual(['mark-unneeded', 'waiting-for-replacement']);

  world.now += 5 * MINUTE;
  world.machine('c6i.xlarge', { name: 'new', age: 0, kubelet: 'unready' });
  const second = world.pass();
  expect([second.sizes, second.about('old')]).toEqual([{}, ['waiting-for-replacement']]);

  world.snapshot.nodes.at(-1).kubelet = 'ready';
  expect(world.minute().entries).toContainEqual(
    expect.objectContaining({ node: 'old', action: 'cordon', reason: 'consolidation', hourly: -0.34 }),
  );
  expect(world.minute().plan.measures).toContainEqual({ name: 'HourlySavings', value: 0.17 });
  expect([world.settle(), world.types, world.evictions]).toEqual([true, ['c6i.xlarge'], 3]);
});

test('it is off until it is asked for', () => {
  const { world } = setUp({ consolidation: { enabled: false } });
  expect([world.settle(), world.types]).toEqual([true, ['c6i.2xlarge']]);
});

test('one node is split into two', () => {
  const world = new PricedWorld().offer('c6i.8xlarge').offer('c6i.4xlarge').offer('c6i.large');
  world.pods(33, { cpu: '500m', memory: '256Mi' }, { on: world.machine('c6i.8xlarge') });
  expect([world.settle(), world.types]).toEqual([true, ['c6i.4xlarge', 'c6i.large']]);
});

test('many nodes become few, and no pod moves twice', () => {
  const world = new PricedWorld().offer('m6i.4xlarge', { flexible: ['c6i.2xlarge', 'c6i.4xlarge'] });
  for (let count = 0; count < 7; count += 1) world.pods(3, POD, { on: world.machine('m6i.4xlarge') });

  expect(world.settle()).toBe(true);

  expect(world.cost).toBeLessThanOrEqual(0.768 + 0.34);
  expect(world.evictions).toBeLessThanOrEqual(21);
});

test('a move waits for `after`, and not anew for each pass', () => {
  const { world } = setUp({ consolidation: { after: '10m' } });
  const sizes = Array.from({ length: 11 }, () => world.minute().sizes);
  expect(sizes).toEqual([...Array(10).fill({}), { 'c6i.xlarge': 1 }]);
});

test('a node that fills up while it waits loses its mark', () => {
  const { world } = setUp({ consolidation: { after: '10m' } });
  world.minute();
  world.pods(4, POD, { on: 'old' });
  expect(world.minute().about('old')).toEqual(['mark-needed', 'nothing-cheaper']);
});

describe('a node stays, and the plan says why, when', () => {
  const closed = { retirement: { windows: [{ start: '0 22 * * *', duration: '1h' }] } };
  test.each([
    ['it saves less than minSavings', { consolidation: { minSavings: '51%' } }, 'savings-too-small'],
    ['only spot is cheaper', { cheaper: { capacityType: 'spot' } }, 'not-traded-for-spot'],
    ['the cheaper pool has a lower priority', { cheaper: { config: { priority: -1 } } }, 'cheaper-not-taken'],
    ['the cheaper pool is full', { cheaper: { group: { max: 0 } } }, 'cheaper-not-taken'],
    [
      'the cluster has no room for a replacement',
      { settings: { scaling: { ...NO_WAITS, scaleDown: { utilization: 0 }, limits: { nodes: 1 } } } },
      'cheaper-not-taken',
    ],
    ['its pool is at its minimum', { own: { config: { min: 1 } } }, 'at-minimum'],
    [
      'its window is about to close',
      { settings: { retirement: { windows: [{ start: '2 11 * * *', duration: '1h' }] } } },
      'waiting-for-window',
    ],
    ['its pool has a longer time of its own', { own: { config: { scaleDown: { after: '6h' } } } }, 'node-unneeded'],
    ['no window is open', { settings: closed }, 'waiting-for-window'],
  ])('%s', (_, options, reason) => {
    const { world } = setUp(options);
    expect([world.decide().sizes, findEntry(world).reason]).toEqual([{}, reason]);
  });

  test('there is no price', () => {
    const { world } = setUp();
    world.scalingData.prices = undefined;
    expect([world.decide().sizes, findEntry(world).reason]).toEqual([{}, 'no-price']);
  });

  test('the saving is not worth its many pods', () => {
    const { world } = setUp({ consolidation: { minSavings: '1%' } });
    world.scalingData.prices.onDemand['c6i.xlarge'] = 0.33;
    expect(findEntry(world)).toMatchObject({ reason: 'savings-too-small', hourly: -0.01 });
  });
});

test.each([
  ['exactly minSavings is saved', { consolidation: { minSavings: '50%' } }],
  [
    'spot is asked for',
    { consolidation: { onDemandToSpot: true }, cheaper: { capacityType: 'spot' }, own: { capacityType: 'on-demand' } },
  ],
  ['spot is traded for spot', { own: { capacityType: 'spot' }, cheaper: { capacityType: 'spot' } }],
])('a node is replaced when %s', (_, options) => {
  const { world } = setUp(options);
  expect([world.settle(), world.types]).toEqual([true, ['c6i.xlarge']]);
});

describe('pods are not moved', () => {
  test.each([
    ['to spot nodes that are there', { capacityType: 'spot', config: { min: 1 } }],
    ['to spare nodes', { config: { spare: 1 } }],
  ])('%s', (_, options) => {
    const world = new PricedWorld().offer('c6i.xlarge').offer('m6i.2xlarge', options);
    world.machine('m6i.2xlarge');
    world.pods(3, POD, { on: world.machine('c6i.xlarge') });
    expect([world.settle(), world.types, world.evictions]).toEqual([true, ['c6i.xlarge', 'm6i.2xlarge'], 0]);
  });

  test('to another architecture, unless they name it', () => {
    const settle = (spec: object) => {
      const { world } = setUp();
      world.facts('c6i.xlarge').launch.types[0].architecture = 'arm64';
      world.snapshot.nodes[0].labels['kubernetes.io/arch'] = 'amd64';
      world.snapshot.pods = [];
      world.pods(3, POD, { on: 'old', spec });
      return world.decide().sizes;
    };
    const matchExpressions = [{ key: 'kubernetes.io/arch', operator: 'In', values: ['amd64', 'arm64'] }];
    const nodeAffinity = {
      requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [{ matchExpressions }] },
    };
    expect([settle({}), settle({ affinity: { nodeAffinity } })]).toEqual([{}, { 'c6i.xlarge': 1 }]);
  });
});

test('scale-down still removes a node that no move wants', () => {
  const world = new PricedWorld(undefined, { prices: [{ instanceTypes: ['*'], hourly: 0 }] }).offer('c6i.2xlarge');
  for (let count = 0; count < 3; count += 1) world.pods(1, POD, { on: world.machine('c6i.2xlarge') });
  expect([world.settle(), world.types]).toEqual([true, ['c6i.2xlarge']]);
});

test('a small replacement is used among more roomy nodes than are looked at', () => {
  const world = new PricedWorld().offer('m6i.2xlarge', { config: { scaleDown: false } });
  for (let count = 0; count < 110; count += 1) world.pods(1, POD, { on: world.machine('m6i.2xlarge') });
  const group = { zones: [ZONE_B] };
  world.offer('c6i.2xlarge', { group }).offer('c6i.xlarge', { group }).machine('c6i.2xlarge', { name: 'old' });
  world.pods(3, POD, { on: 'old', spec: { nodeSelector: { [ZONE_LABEL]: ZONE_B } } });
  world.pods(1, { cpu: '100m' }, { on: 'old' });

  world.minute();

  expect(world.minute().removed).toEqual(['old']);
});

test('nodes that a rule keeps in their zones are each made smaller', () => {
  const group = { zones: [ZONE_A, ZONE_B] };
  const world = new PricedWorld().offer('c6i.2xlarge', { group }).offer('c6i.large', { group });
  for (const zone of group.zones)
    world.pods(1, POD, {
      on: world.machine('c6i.2xlarge', { zone }),
      ...affinity('podAntiAffinity', ZONE_LABEL, 'web'),
    });
  expect(world.decide().sizes).toEqual({ 'c6i.large': 2 });
});

test('a roll replaces each flexible node with its like', () => {
  const options = {
    flexible: ['c6i.xlarge', 'c6i.2xlarge'],
    config: { roll: true },
    group: { zones: [ZONE_A, ZONE_B] },
  };
  const world = new PricedWorld({ scaleDown: false }).offer('m6i.large', options);
  for (const [type, cpu] of [
    ['c6i.xlarge', '3'],
    ['c6i.2xlarge', '7'],
  ]) {
    world.pods(1, { cpu }, { on: world.machine('m6i.large', { type }) });
    world.group('m6i.large').members.at(-1).source = 'lt-1:0';
  }
  expect([world.settle(20), world.types, world.evictions]).toEqual([true, ['c6i.2xlarge', 'c6i.xlarge'], 2]);
});

test('spot is not gathered on the cheapest offering', () => {
  const world = new PricedWorld();
  const types = ['c6i.xlarge', 'm6i.xlarge', 'r6i.xlarge'];
  for (const [index, type] of types.entries()) {
    world.offer(type, { capacityType: 'spot' }).pods(3, { cpu: '1250m' }, { on: world.machine(type) });
    world.scalingData.prices.spot[type][ZONE_A] = 0.05 * (index + 1);
  }
  expect([world.settle(), world.types]).toEqual([true, types]);
  expect(world.decide().entries.at(-1).detail).toContain('too much of spot');
});

test('a flexible pool at its minimum swaps its node', () => {
  const world = new PricedWorld().offer('c6i.2xlarge', { flexible: ['c6i.xlarge'], group: { min: 1 } });
  world.pods(3, POD, { on: world.machine('c6i.2xlarge') });
  expect([world.settle(), world.types]).toEqual([true, ['c6i.xlarge']]);
});

test('zones that Auto Scaling would even out stay even', () => {
  const world = new PricedWorld().offer('c6i.xlarge', { group: { zones: [ZONE_A, ZONE_B], rebalancesZones: true } });
  for (const zone of [ZONE_A, ZONE_A, ZONE_A, ZONE_B, ZONE_B, ZONE_B])
    world.pods(zone === ZONE_A ? 2 : 1, { cpu: '1200m' }, { on: world.machine('c6i.xlarge', { zone }) });

  expect(world.settle()).toBe(true);

  expect(world.snapshot.instances.map(({ zone }) => zone).filter((zone) => zone === ZONE_B).length).toBeGreaterThan(0);
  expect(world.types).toHaveLength(3);
});

describe('a move that has begun', () => {
  test.each([
    ['its pods no longer fit', (world) => world.pods(2, POD, { on: 'old' })],
    ['a pod has become do-not-disrupt', (world) => world.pods(1, {}, { on: 'old', protectedBy: 'a mark' })],
  ])('is given up when %s, and its replacement goes again', (_, change) => {
    const { world } = setUp();
    world.minute();
    change(world);
    expect([world.settle(), world.types, world.evictions]).toEqual([true, ['c6i.2xlarge'], 0]);
  });

  test('waits for a PodDisruptionBudget, for no longer than launchTimeout', () => {
    const { world } = setUp();
    world.minute();
    world.scalingData.podDisruptionBudgets.push({ namespace: 'shop', name: 'all', selector: [], allowed: 0 });

    expect(world.minute().about('old')).toEqual(['budget-exhausted']);
    expect(world.types).toHaveLength(2);
    expect([world.settle(20), world.types, world.evictions]).toEqual([true, ['c6i.2xlarge'], 0]);
  });

  test('has its drain called off when consolidation is switched off', () => {
    const settings = {};
    const { world } = setUp({ settings });
    world.minute();
    expect(world.pass().removed).toEqual(['old']);

    settings.scaling = { scaleDown: { utilization: 0 } };

    expect(world.pass().about('old')).toContain('uncordon');
  });

  test('and fails again and again is tried ever more seldom', () => {
    const { world } = setUp();
    const launches = Array.from({ length: 24 * 6 }, () => {
      const { sizes } = world.pass();
      world.group('c6i.xlarge').desired = 0;
      world.now += 10 * MINUTE;
      return Object.keys(sizes).length;
    });
    const count = (some: number[]) => some.filter(Boolean).length;
    expect(count(launches.slice(0, 12))).toBeGreaterThan(2);
    expect(count(launches.slice(12))).toBeLessThan(6);
  });
});

test('a replay of the snapshot gives the same move', () => {
  const { world } = setUp();
  const replayed = planPools(decodeSnapshot(encodeSnapshot(world.snapshot), 'it'), world.config, world.now);
  expect(listEntries(replayed, 'planned')).toEqual(world.decide().entries);
  expect(replayed.consolidation.move).toBeDefined();
});
