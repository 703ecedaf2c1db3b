import { describe, expect, test } from 'vitest';
import { HOSTNAME_LABEL, ZONE_LABEL } from '../../../lib/cluster/selector.ts';
import { INSTANCE_TYPES } from '../../bench/cost/instance-types.ts';
import { EBS, findType, type MachineType, PricedWorld } from '../priced-world.ts';
import { affinity, ZONE_A, ZONE_B, ZONE_C } from '../world.ts';

const GPU = 'nvidia.com/gpu';
const ZONES = [ZONE_A, ZONE_B, ZONE_C];
const POD = { cpu: '1', memory: '1Gi' };
const TAINTS = [{ key: GPU, effect: 'NoSchedule' as const }];
const TOLERANT = { spec: { tolerations: [{ key: GPU, operator: 'Exists' }] } };

const toNames = (types: MachineType[]) => types.map(({ name }) => name);
const ALL = toNames(INSTANCE_TYPES);

const GPU_TYPES = (
  [
    ['xlarge', 1, 0.526],
    ['4xlarge', 1, 1.204],
    ['12xlarge', 4, 3.912],
  ] as const
).map(([size, gpus, price]) => ({ ...findType(`m6i.${size}`), name: `g4dn.${size}`, price, devices: { [GPU]: gpus } }));

/** Fifteen made-up generations of each type, every one dearer than the last. */
const DEARER = INSTANCE_TYPES.flatMap((type) =>
  Array.from({ length: 15 }, (_, age) => ({
    ...type,
    name: `x${age}${type.name}`,
    price: type.price * (1.05 + age / 50),
  })),
);
const MANY = [...toNames(DEARER), ...ALL];

const createWorld = () => new PricedWorld().define([...GPU_TYPES, ...DEARER]);

/** What the cluster costs at rest, with every pod running. */
function settle(world: PricedWorld) {
  expect([world.settle(40), world.pending, world.stranded]).toEqual([true, [], 0]);
  return Number(world.cost.toFixed(4));
}

describe.each([
  ['tainted', TAINTS],
  ['untainted', []],
])('with a GPU pool that is %s', (_, taints) => {
  const setUp = () =>
    createWorld()
      .offer('c6i.xlarge')
      .offer('g4dn.xlarge', { taints, flexible: toNames(GPU_TYPES) });

  test('plain pods get no GPU node, and keep none', () => {
    const world = setUp();
    world.pods(6, POD, TOLERANT);
    expect(world.minute().sizes).toEqual({ 'c6i.xlarge': 2 });

    world.pods(3, POD, { ...TOLERANT, on: world.machine('g4dn.xlarge') });
    settle(world);
    expect(world.types).toEqual(Array(3).fill('c6i.xlarge'));
  });

  test('a large GPU node gives way to one that its GPU pod needs, and plain ones', () => {
    const world = setUp();
    const on = world.machine('g4dn.xlarge', { type: 'g4dn.12xlarge' });
    world.pods(1, { cpu: '3', [GPU]: '1' }, { ...TOLERANT, on });
    world.pods(6, POD, { ...TOLERANT, on });
    settle(world);
    expect(world.types).toEqual(['c6i.xlarge', 'c6i.xlarge', 'g4dn.xlarge']);
  });

  test('small pods keep a GPU each', () => {
    const world = setUp();
    for (let count = 0; count < 2; count += 1)
      world.pods(1, { cpu: '100m', [GPU]: '1' }, { ...TOLERANT, on: world.machine('g4dn.xlarge') });
    expect([settle(world), world.evictions]).toEqual([2 * 0.526, 0]);
  });
});

describe('the pods of a StatefulSet', () => {
  /** Each has a label and a volume of its own. */
  function addReplicas(world: PricedWorld, count: number, requests: object, zone: string, options = {}) {
    const { persistentVolumeClaims: claims } = world.scalingData;
    for (let index = 0; index < count; index += 1) {
      const name = `db-${claims.length}`;
      const places = [[[{ key: ZONE_LABEL, operator: 'In' as const, values: [zone] }]]];
      claims.push({ namespace: 'shop', name, driver: EBS, exclusive: false, places });
      const metadata = { labels: { app: 'db', 'statefulset.kubernetes.io/pod-name': name } };
      world.pods(1, requests, { ...options, metadata, controller: 'StatefulSet', volumeClaims: [name] });
    }
  }
  const setUp = () => createWorld().offer('m6i.large', { flexible: ALL, group: { zones: ZONES } });
  const listMachines = ({ snapshot }: PricedWorld) => snapshot.instances.map(({ type, zone }) => [zone, type]).sort();

  test('get the cheapest node in the zone of their volumes', () => {
    const world = setUp();
    addReplicas(world, 3, POD, ZONE_B);
    addReplicas(world, 1, POD, ZONE_C);
    settle(world);
    expect([listMachines(world), world.evictions]).toEqual([
      [
        [ZONE_B, 'c6i.xlarge'],
        [ZONE_C, 'c6i.large'],
      ],
      0,
    ]);
  });

  test('are consolidated within each zone', () => {
    const world = setUp();
    for (const zone of [...ZONES, ...ZONES])
      addReplicas(world, 1, { cpu: '800m' }, zone, { on: world.machine('m6i.large', { zone, type: 'm6i.xlarge' }) });
    settle(world);
    expect([listMachines(world), world.evictions]).toEqual([ZONES.map((zone) => [zone, 'c6i.large']), 6]);
  });

  test('that keep apart get a small node each', () => {
    const world = setUp();
    addReplicas(world, 4, { cpu: '500m' }, ZONE_A, affinity('podAntiAffinity', HOSTNAME_LABEL, 'db'));
    expect(settle(world)).toBe(4 * 0.085);
  });

  test('get no node larger than the volumes that it can attach would fill', () => {
    const world = new PricedWorld({}).offer('m6i.large', { flexible: ALL });
    world.attachLimit = 15;
    world.pods(1, { cpu: '1900m' }, { on: world.machine('m6i.large') });
    addReplicas(world, 60, { cpu: '250m', memory: '512Mi' }, ZONE_A);
    expect(settle(world)).toBeLessThan(1.03 * (0.096 + 4 * 0.192));
  });

  test('are not moved to a new pool as if it could attach any number of volumes', () => {
    const world = createWorld().offer('m6i.xlarge').offer('c6i.large');
    world.attachLimit = 3;
    for (let count = 0; count < 3; count += 1)
      addReplicas(world, 3, { cpu: '100m' }, ZONE_A, { on: world.machine('m6i.xlarge') });
    expect(world.minute().sizes).toEqual({ 'c6i.large': 3 });
    expect([settle(world), world.evictions]).toEqual([0.255, 9]);
  });
});

// Here a group launches the first of its types, which no plan can count on.
describe.each([
  ['light', { 'm6i.large': 1, 'm6i.4xlarge': 8 }],
  ['heavy', { 'm6i.4xlarge': 8, 'm6i.large': 1 }],
])('a group with weights that launches its %s type', (_, weights) => {
  const LARGE = { cpu: '1500m' };

  test('is priced by the unit', () => {
    const world = createWorld().offer('weighted', { weights }).offer('r6i.large');
    world.pods(16, LARGE);
    expect(world.minute().entries.filter(({ action }) => action === 'grow')).toMatchObject([
      { pool: 'weighted', size: { to: 16 }, hourly: 1.536 },
    ]);
    expect([settle(world), world.evictions]).toEqual([1.536, 0]);
  });

  test('replaces no node that one heavy instance would cost more than', () => {
    const world = createWorld().offer('weighted', { weights }).offer('r6i.xlarge');
    world.pods(1, LARGE, { on: world.machine('r6i.xlarge') });
    expect([settle(world), world.evictions]).toEqual([0.252, 0]);
  });

  test('is consolidated down to its minimum in units', () => {
    const world = createWorld()
      .offer('weighted', { weights, group: { min: 9 } })
      .offer('c6i.large');
    for (let count = 0; count < 3; count += 1)
      world.pods(1, LARGE, { on: world.machine('weighted', { type: 'm6i.4xlarge' }) });
    settle(world);
    expect([world.types, world.group('weighted').desired]).toEqual([['m6i.4xlarge', 'm6i.4xlarge'], 16]);
  });
});

test.each<[string, (world: PricedWorld) => unknown]>([
  [
    'a mix of pods',
    (world) => {
      world.pods(30, { cpu: '1', memory: '3Gi' });
      world.pods(15, { cpu: '2', memory: '2Gi' });
      world.pods(5, { cpu: '500m', memory: '12Gi' });
    },
  ],
  [
    'a node that is too large',
    (world) => world.pods(20, POD, { on: world.machine('m6i.large', { type: 'r6i.16xlarge' }) }),
  ],
  [
    'pods that need GPUs',
    (world) => {
      world.offer('g4dn.xlarge', { flexible: toNames(GPU_TYPES) }).pods(8, { cpu: '10', [GPU]: '1' });
      world.pods(1, POD);
    },
  ],
  [
    'pods that select a dearer pool',
    (world) => {
      const labels = { team: 'ml' };
      world.offer('r6i.large', { labels, flexible: ALL.filter((name) => name.startsWith('r6i')) });
      world.pods(15, POD, { spec: { nodeSelector: labels } });
      world.pods(1, { cpu: '500m' });
    },
  ],
])('hundreds of types are as cheap as the best few, for %s', (_, addPods) => {
  const [few, many] = [ALL, MANY].map((flexible) => {
    const world = createWorld().offer('m6i.large', { flexible });
    addPods(world);
    return settle(world);
  });
  expect(many).toBeLessThan(1.03 * few);
});
