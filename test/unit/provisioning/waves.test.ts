import { expect, test } from 'vitest';
import { HOSTNAME_LABEL } from '../../../lib/cluster/selector.ts';
import { DAY, SECOND } from '../../../lib/primitives/time.ts';
import { GENERATORS } from '../../bench/cost/workloads.ts';
import { NO_WAITS, PricedWorld } from '../priced-world.ts';
import { affinity } from '../world.ts';

const LIGHT = { cpu: '3', memory: '4Gi' };
const HEAVY = { cpu: '3', memory: '22Gi' };

/** Spread over the same nodes, each kind would waste what the other needs. */
function setUp({ scaling = NO_WAITS as object, kinds = [LIGHT, HEAVY], count = 60 } = {}) {
  const world = new PricedWorld(scaling).offer('c6i.8xlarge').offer('m6i.8xlarge').offer('r6i.8xlarge');
  world.snapshot.searchBudget = 400_000;
  for (const [index, requests] of kinds.entries()) {
    const options = { metadata: { labels: { app: `app-${index}` } }, createdAt: world.now - (90 - index) * SECOND };
    world.pods(count, requests, options);
  }
  return world;
}

/** A pass whose instances have no Nodes yet when the next one runs. */
function launch(world: PricedWorld) {
  const result = world.pass();
  for (const { pool, actions } of result.plan.scaling)
    for (const { zone, count } of actions.flatMap(({ launches = [] }) => launches))
      for (let index = 0; index < count; index += 1) world.instance(pool.name, { zone, age: 0, type: pool.name });
  world.now += 15 * SECOND;
  return result;
}

const findWave = ({ entries }) => entries.find(({ reason }) => reason === 'waiting-for-wave');

test('pods that would be mixed get their nodes in two waves, for less', () => {
  const [world, plain] = [setUp(), setUp({ scaling: {} })];

  const first = world.minute();
  expect([first.sizes, findWave(first).detail]).toEqual([{ 'm6i.8xlarge': 10 }, 'about 20']);
  const second = world.minute();
  expect([second.sizes, findWave(second), world.pending]).toEqual([{ 'r6i.8xlarge': 2 }, undefined, []]);

  plain.settle();
  expect(world.cost).toBeLessThan(0.95 * plain.cost);
});

test('the second wave does not wait for the first to come, and is for the pods that it will leave', () => {
  const world = setUp();
  const sizes = [0, 1, 2].map(() => launch(world).sizes);
  expect(sizes).toEqual([{ 'm6i.8xlarge': 10 }, { 'r6i.8xlarge': 2 }, {}]);
});

test('the order of the queue is that of the last writes to the pods', () => {
  const world = setUp();
  for (const [index, pod] of world.snapshot.pods.entries()) pod.resourceVersion = 1000 - index;
  const { sizes } = world.decide();
  expect(sizes).toEqual(setUp({ kinds: [HEAVY, LIGHT] }).decide().sizes);
  expect(sizes).not.toEqual(setUp().decide().sizes);
});

test('a pod that no pool takes is still told why', () => {
  const world = setUp();
  const [huge] = world.pods(1, { cpu: '100' });
  const result = world.decide();
  expect([findWave(result)?.action, result.why(huge).reason]).toEqual(['hold', 'no-pool-fits']);
});

test('a pod that fits nowhere, however long it has waited, neither stops waves nor is promised a node', () => {
  const world = setUp();
  const options = { ...affinity('podAffinity', HOSTNAME_LABEL, 'absent'), unschedulableSince: world.now - DAY };
  const [lonely] = world.pods(1, LIGHT, { ...options, metadata: { labels: { app: 'lonely' } } });
  world.snapshot.searchBudget = 2_000_000;
  const result = world.decide();
  expect([findWave(result)?.action, result.why(lonely).reason]).toEqual(['hold', 'no-pool-fits']);
});

test('a pod that needs another pool gets its node with the first wave', () => {
  const world = setUp().offer('m6i.large', { labels: { team: 'x' }, taints: [{ key: 'x', effect: 'NoSchedule' }] });
  world.pods(
    1,
    { cpu: '1' },
    { spec: { nodeSelector: { team: 'x' }, tolerations: [{ key: 'x', operator: 'Exists' }] } },
  );
  const result = world.decide();
  expect([findWave(result)?.action, result.sizes['m6i.large']]).toEqual(['hold', 1]);
});

test('a critical pod is never kept waiting', () => {
  const world = setUp();
  world.pods(1, HEAVY, { priority: 2_000_000_000 });
  expect(findWave(world.decide())).toBeUndefined();
});

test('after a first wave that was not launched, nothing is held back', () => {
  const world = setUp();
  expect(findWave(world.pass())).toMatchObject({ hourly: 4.032 });
  for (const group of world.snapshot.groups) group.desired = 0;
  const result = world.pass();
  expect([findWave(result), result.plan.pods]).toEqual([undefined, []]);
});

test.each([
  ['near the limits', { scaling: { ...NO_WAITS, limits: { nodes: 13 } } }],
  ['without consolidation', { scaling: {} }],
  ['of pods that are all alike', { kinds: [HEAVY, HEAVY] }],
  ['of a few nodes', { count: 20 }],
])('a burst %s gets all its nodes at once', (_, options) => {
  const world = setUp(options);
  expect(findWave(world.pass())).toBeUndefined();
  expect(world.pass().sizes).toEqual({});
});

test.each(Object.keys(GENERATORS).flatMap((kind) => [1, 2].map((seed) => ({ kind, seed }))))(
  '$kind $seed: no pod is held back twice, two passes give each a place, and the launching ends',
  ({ kind, seed }) => {
    const workload = GENERATORS[kind](seed, kind === 'batch' ? 6 : 16);
    const world = new PricedWorld(undefined, {}, seed).offerAll(workload, 'groups');
    world.snapshot.searchBudget = 400_000;
    world.scale(workload, 'peak');

    const [, second, , last] = [0, 1, 2, 3].map(() => launch(world));

    expect([findWave(second), second.plan.pods, last.sizes]).toEqual([undefined, [], {}]);
  },
);
