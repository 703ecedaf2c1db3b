import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { HOSTNAME_LABEL, ZONE_LABEL } from '../../../lib/cluster/selector.ts';
import { groupBy } from '../../../lib/primitives/collections.ts';
import { NODE, requestsFrom } from '../../bench/clusters.ts';
import { INSTANCE_TYPES } from '../../bench/cost/instance-types.ts';
import { firstFitDecreasing } from '../../bench/packing.ts';
import { SEED } from '../builders.ts';
import { PricedWorld } from '../priced-world.ts';
import { affinity, spreadOver, World, ZONE_A, ZONE_B, ZONE_C } from '../world.ts';

const ALL = INSTANCE_TYPES.map(({ name }) => name);
const ZONES = [ZONE_A, ZONE_B, ZONE_C];

function offer(types: string[], scaling = {}) {
  const world = new PricedWorld(scaling);
  for (const type of types) world.offer(type);
  return world;
}

const listLaunches = ({ plan }) =>
  plan.scaling.flatMap(({ actions }) => actions.flatMap(({ launches = [] }) => launches));

test('two small nodes win where they cost less than one large', () => {
  const world = offer(['c6i.large', 'c6i.4xlarge', 'c6i.8xlarge']);
  world.pods(33, { cpu: '500m', memory: '256Mi' });

  const { sizes, entries } = world.minute();

  expect(sizes).toEqual({ 'c6i.4xlarge': 1, 'c6i.large': 1 });
  expect(entries.filter(({ action }) => action === 'grow').map(({ hourly }) => hourly)).toEqual([0.68, 0.085]);
  expect(world.pending).toEqual([]);
});

test('one large node wins where each would run a large daemon', () => {
  const decide = (daemons: object[]) => {
    const world = new PricedWorld({}).offerAll({ zones: [ZONE_A], capacityType: 'on-demand', daemons }, 'groups');
    world.pods(4, { cpu: '1', memory: '256Mi' });
    return world.decide().sizes;
  };
  expect(decide([])).toEqual({ 'c6i.large': 1, 'c6i.xlarge': 1 });
  expect(decide([{ cpu: 1500, memory: 100 }])).toEqual({ 'c6i.2xlarge': 1 });
});

test.each([
  ['price', { 'c6i.2xlarge': 1 }],
  ['least-waste', { 'r6i.xlarge': 1 }],
])('the expander %s', (expander, sizes) => {
  const world = offer(['c6i.2xlarge', 'r6i.xlarge'], { expander });
  world.scalingData.prices.onDemand['c6i.2xlarge'] = 0.2;
  world.pods(1, { cpu: '3800m', memory: '12Gi' });
  expect(world.decide().sizes).toEqual(sizes);
});

test.each([
  ['no pool', (prices) => Object.assign(prices, { onDemand: {} })],
  ['one of two pools', ({ onDemand }) => delete onDemand['r6i.xlarge']],
])('least waste decides where %s has a price', (_, change) => {
  const world = offer(['c6i.2xlarge', 'r6i.xlarge']);
  world.scalingData.prices.onDemand['c6i.2xlarge'] = 0.2;
  change(world.scalingData.prices);
  world.pods(1, { cpu: '3800m', memory: '12Gi' });
  expect(world.decide().sizes).toEqual({ 'r6i.xlarge': 1 });
});

describe('a cheaper node is not taken, and the plan says why, when', () => {
  test.each([
    ['its priority is lower', { config: { priority: -1 } }, 'its pool has a lower priority'],
    ['its pool is full', { group: { max: 0 } }, 'it is at its maximum of 0'],
    [
      'the pod does not tolerate it',
      { group: { tags: { 'k8s.io/cluster-autoscaler/node-template/taint/team': 'ml:NoSchedule' } } },
      'the taint team is not tolerated',
    ],
  ])('%s', (_, options, why) => {
    const world = offer(['r6i.large']).offer('c6i.large', options);
    world.pods(1, { cpu: '1', memory: '1Gi' });

    const { sizes, entries } = world.decide();

    expect(sizes).toEqual({ 'r6i.large': 1 });
    expect(entries.find(({ reason }) => reason === 'cheaper-not-taken')).toMatchObject({
      detail: `c6i.large of c6i.large in ${ZONE_A}: ${why}`,
      hourly: -0.041,
    });
  });
});

test('a pool of a higher priority is filled before a cheaper one gets any', () => {
  const world = offer(['c6i.large']).offer('r6i.large', { config: { priority: 1, max: 2 } });
  world.pods(5, { cpu: '1500m' });
  expect(world.decide().sizes).toEqual({ 'r6i.large': 2, 'c6i.large': 3 });
});

test('a flexible pool that may have few nodes gets large ones', () => {
  const world = new PricedWorld({}).offer('m6i.large', { flexible: ALL, config: { max: 2 } });
  world.pods(60, { cpu: '1500m', memory: '1Gi' });
  world.minute();
  expect([world.types.length, world.pending]).toEqual([2, []]);
});

test('zone spread opens no zone at a high price', () => {
  const world = offer(['c6i.xlarge']).offer('r6i.8xlarge', { group: { zones: ZONES } });
  world.pods(3, { cpu: '500m' }, spreadOver(ZONE_LABEL, 'web'));
  expect(world.decide().sizes).toEqual({ 'c6i.xlarge': 1 });
});

test('cheap nodes do not use up a limit that the pods would fit under', () => {
  const world = offer(['c6i.2xlarge'], { limits: { memory: '64Gi' } }).offer('r6i.2xlarge', { capacityType: 'spot' });
  world.pods(28, { cpu: '1', memory: '1Gi' });
  expect(world.decide().sizes).toEqual({ 'c6i.2xlarge': 4 });
});

test('pods that all differ a little are packed as if they were alike', () => {
  const world = new PricedWorld({}).offer('m6i.large', { flexible: ALL });
  for (let index = 0; index < 1000; index += 1) world.pods(1, { cpu: '500m', memory: `${1_700_000 + index}Ki` });
  world.minute();
  expect(world.pending).toEqual([]);
  expect(world.cost).toBeLessThan(500 * 0.048 * 1.1);
});

test('pods that no node would help get none, even where other pods would spread over them', () => {
  const world = offer(['r6i.xlarge']);
  world.pods(6, { cpu: '100m', memory: '6Gi' }, spreadOver(HOSTNAME_LABEL, 'web'));
  world.pods(15, { cpu: '3' }, affinity('podAffinity', ZONE_LABEL, 'absent', 'lonely'));
  expect(world.decide().sizes).toEqual({ 'r6i.xlarge': 2 });
});

test('a pod gets a node in its zone, and none in the others', () => {
  const world = new PricedWorld({}).offer('m6i.large', { group: { zones: ZONES } });
  world.pods(1, { cpu: '1' }, { spec: { nodeSelector: { [ZONE_LABEL]: ZONE_C } } });
  expect(listLaunches(world.decide())).toEqual([{ zone: ZONE_C, count: 1 }]);
});

test('a group that evens out its zones is kept even, whatever they cost', () => {
  const group = { zones: ZONES, rebalancesZones: true };
  const world = new PricedWorld({}).offer('m6i.large', { capacityType: 'spot', group });
  world.pods(6, { cpu: '1500m' });
  expect(listLaunches(world.decide()).map(({ count }) => count)).toEqual([2, 2, 2]);
});

test('the cheapest spot offering does not get every node', () => {
  const world = new PricedWorld({}).offer('m6i.large', {
    flexible: ALL,
    capacityType: 'spot',
    group: { zones: ZONES },
  });
  world.pods(200, { cpu: '1', memory: '3Gi' });
  world.minute();

  const cpu = (nodes) => nodes.reduce((sum, { capacity }) => sum + capacity.cpu, 0);
  const { nodes, instances } = world.snapshot;
  const byOffering = groupBy(
    nodes,
    (node) => `${instances.find(({ id }) => id === node.instanceId).type} ${node.labels[ZONE_LABEL]}`,
  );
  expect(Math.max(...[...byOffering.values()].map(cpu)) / cpu(nodes)).toBeLessThan(0.6);
});

test('a small node that stays idle does not keep its pool from launching a larger one', () => {
  const world = new PricedWorld({}).offer('m6i.large', { flexible: ALL });
  world.pods(1, { cpu: '6' });
  world.machine('m6i.large', { age: 0 });
  expect(listLaunches(world.decide())).toMatchObject([{ instanceType: 'c6i.2xlarge', count: 1 }]);
});

test('on one type it beats first-fit decreasing, and the next pass finds the same places', () => {
  const world = new World().pool('general', { size: NODE, group: { max: 1000 } });
  const requests = requestsFrom(5, 300, [1000, 3000, 5000, 7000], [2048, 10_240, 20_480, 30_720]);
  const pods = requests.flatMap((each) => world.pods(1, each));

  expect(world.pass().sizes.general).toBeLessThan(firstFitDecreasing(pods, NODE));
  expect(world.pass().sizes).toEqual({});
});

test('any pods have a place in the first plan, so that no later pass adds to it while its nodes start', () => {
  const rules = [{}, spreadOver(ZONE_LABEL, 'a'), affinity('podAntiAffinity', HOSTNAME_LABEL, 'b')];
  const workload = fc.record({
    count: fc.integer({ min: 1, max: 12 }),
    cpu: fc.constantFrom('250m', '1', '3', '7', '20'),
    memory: fc.constantFrom('512Mi', '4Gi', '30Gi'),
    rule: fc.constantFrom({}, ...rules),
  });
  const property = fc.property(
    fc.array(workload, { minLength: 1, maxLength: 5 }),
    fc.boolean(),
    (workloads, isFlexible) => {
      const world = new PricedWorld({}).offerAll(
        { zones: ZONES, capacityType: 'on-demand', daemons: [] },
        isFlexible ? 'flexible' : 'groups',
      );
      world.snapshot.searchBudget = 200_000;
      for (const { count, cpu, memory, rule } of workloads) world.pods(count, { cpu, memory }, rule);

      const { plan } = world.pass();
      for (const { pool, actions } of plan.scaling)
        for (const { instanceType = pool.scaling.launch.types[0].name, zone, count } of actions.flatMap(
          ({ launches = [] }) => launches,
        ))
          for (let index = 0; index < count; index += 1)
            world.instance(pool.name, { age: 0, zone, type: instanceType });

      expect(plan.pods).toEqual([]);
      expect(world.pass().sizes).toEqual({});
    },
  );
  fc.assert(property, { ...SEED, numRuns: 40 });
});
