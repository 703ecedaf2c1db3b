import { expect, test } from 'vitest';
import { NO_REQUIREMENTS } from '../../../lib/cluster/pod-requirements.ts';
import { HOSTNAME_LABEL, toSelector, ZONE_LABEL } from '../../../lib/cluster/selector.ts';
import { MINUTE } from '../../../lib/primitives/time.ts';
import { NOW } from '../builders.ts';
import { affinity, size, spreadOver, World, ZONE_A, ZONE_B, ZONE_C } from '../world.ts';

const GPU = 'nvidia.com/gpu';
const zonal = (scaling = {}) =>
  [ZONE_A, ZONE_B, ZONE_C].reduce(
    (world, zone) => world.pool(zone.at(-1), { group: { zones: [zone] } }),
    new World(scaling),
  );

test('the least wasteful pool scales up, alone, unless another has a higher priority', () => {
  const sizes = (config) => {
    const world = new World()
      .pool('big', { size: size(16, 64), config })
      .pool('gpu', { size: size(4, 16, { [GPU]: 1 }) })
      .pool('small');
    world.pods(3, { cpu: '2', memory: '8Gi' });
    return world.decide().sizes;
  };
  expect(sizes({})).toEqual({ small: 2 });
  expect(sizes({ priority: 1 })).toEqual({ big: 1 });
});

test('a tie goes by name, in whatever order the pools are listed', () => {
  const world = new World({ balance: false }).pool('b').pool('a');
  world.pods(4, { cpu: '3' });
  expect(world.decide().sizes).toEqual({ a: 4 });
});

test('what a pool at its maximum cannot take goes to the next, and the rest is explained', () => {
  const world = new World().pool('first', { config: { priority: 1, max: 2 } }).pool('second', { group: { max: 1 } });
  const pods = world.pods(4, { cpu: '3' });
  const { sizes, why } = world.pass();
  expect(sizes).toEqual({ first: 2, second: 1 });
  expect(why(pods[3])).toMatchObject({
    reason: 'pools-cannot-grow',
    detail: 'first: it is at its maximum of 2; second: it is at its maximum of 1',
  });
});

test.each([
  [{ min: 3 }, { min: 0, max: 2 }, 2],
  [{ min: 0 }, { min: 1, max: 9 }, 1],
  [{}, { min: 4, max: 9 }, 4],
])('the bounds %j only narrow those of a group with %j', (config, group, to) => {
  expect(new World().pool('general', { config, group }).decide().sizes).toEqual({ general: to });
});

test.each([
  [{ nodes: 3 }, 3],
  [{ cpu: 17 }, 4],
  [{ memory: '40Gi' }, 2],
  [{ gpu: 0 }, 9],
])('the cluster stays within the limits %j', (limits, to) => {
  const world = new World({ limits }).pool('general');
  world.pods(1, { cpu: '3' }, { on: world.node('general') });
  world.pods(8, { cpu: '3' });
  expect(world.pass().sizes).toEqual({ general: to });
  expect(world.pass().sizes).toEqual({});
});

test('similar pools even out', () => {
  const world = zonal();
  for (const on of [world.node('a'), world.node('a')]) world.pods(1, { cpu: '4' }, { on });
  world.pods(7, { cpu: '3' });
  expect(world.decide().sizes).toEqual({ a: 3, b: 3, c: 3 });
});

test('zone anti-affinity gets a node in each zone, and no more', () => {
  const world = zonal({ balance: false });
  const pods = world.pods(4, { cpu: '1' }, affinity('podAntiAffinity', ZONE_LABEL, 'db'));
  const { sizes, why } = world.decide();
  expect(sizes).toEqual({ a: 1, b: 1, c: 1 });
  expect(why(pods[3]).detail).toContain('anti-affinity');
});

test('zone spread is met from pools that are not balanced', () => {
  const world = zonal({ balance: false });
  for (const name of 'abc') world.pods(1, { cpu: '4' }, { on: world.node(name) });
  world.pods(30, { cpu: '3' }, spreadOver(ZONE_LABEL, 'web'));
  expect(world.pass().sizes).toEqual({ a: 11, b: 11, c: 11 });
  expect(world.pass().sizes).toEqual({});
});

test('a pod that needs another pending pod beside it gets a place', () => {
  const world = new World().pool('general');
  const [follower] = world.pods(1, { cpu: '2' }, affinity('podAffinity', HOSTNAME_LABEL, 'cache', 'web'));
  world.pods(1, { cpu: '1' }, { metadata: { labels: { app: 'cache' } } });
  const { sizes, why } = world.decide();
  expect([sizes, why(follower)]).toEqual([{ general: 1 }, undefined]);
});

test("a volume's zone picks the pool, or has a group that spans zones launch until it gets there", () => {
  const withVolume = (world: World) => {
    world.scalingData.persistentVolumeClaims.push({
      namespace: 'shop',
      name: 'data',
      places: [[toSelector({ [ZONE_LABEL]: ZONE_B })]],
      exclusive: false,
    });
    world.pods(1, { cpu: '1' }, { volumeClaims: ['data'] });
    return world;
  };
  expect(withVolume(zonal()).decide().sizes).toEqual({ b: 1 });

  const spanning = (...zones: string[]) => {
    const world = withVolume(new World().pool('general', { group: { zones: [ZONE_A, ZONE_B, ZONE_C] } }));
    for (const zone of zones) world.pods(1, { cpu: '4' }, { on: world.node('general', { zone }) });
    return world;
  };
  // Which of the emptiest zones comes first is not known.
  const populations = [[], [ZONE_A, ZONE_C], [ZONE_B], [ZONE_A, ZONE_B, ZONE_B, ZONE_C]];
  expect(populations.map((zones) => spanning(...zones).decide().sizes.general)).toEqual([3, 3, 6, 9]);

  const unlucky = spanning();
  unlucky.pass();
  for (const zone of [ZONE_A, ZONE_C, ZONE_C]) unlucky.node('general', { zone, age: 0 });
  expect(unlucky.pass().entries).toContainEqual(
    expect.objectContaining({ detail: 'general: its last node was of no use to the pod' }),
  );
});

test('a tag that promises a label which the nodes lack launches one node, and is then reported', () => {
  const world = new World().pool('general', {
    size: null,
    group: { tags: { 'k8s.io/cluster-autoscaler/node-template/label/team': 'a' } },
  });
  world.pods(1, {}, { spec: { nodeSelector: { team: 'a' } } });
  expect(world.pass().sizes).toEqual({ general: 1 });
  world.pods(1, {}, { on: world.node('general', { age: 0 }) });
  expect(world.pass().sizes).toEqual({});
  world.now += 20 * MINUTE;
  expect(world.pass().about('general')).toEqual(['size-is-right', 'tag-ignored']);
});

test('twins stay balanced when one has a label more', () => {
  const world = new World().pool('a', { labels: { trunk: 'yes' } }).pool('b');
  world.pods(4, { cpu: '3' });
  expect(world.decide().sizes).toEqual({ a: 2, b: 2 });
});

test('a pod that seems to fit and stays pending is reported', () => {
  const world = new World().pool('general');
  world.node('general');
  const [pod] = world.pods(1, {});
  expect(world.decide().why(pod).reason).toBe('pod-fits');
  world.now += 5 * MINUTE;
  expect(world.decide().why(pod).reason).toBe('pod-not-scheduled');
});

test('DaemonSets that would run on the new node take their share first', () => {
  const world = new World().pool('general');
  const daemon = (cpu, nodeSelector = []) => ({
    namespace: 'ops',
    labels: {},
    requirements: { ...NO_REQUIREMENTS, requests: { cpu, pods: 1 }, nodeSelector },
  });
  world.scalingData.daemons.push(daemon(1000), daemon(2000, toSelector({ elsewhere: 'yes' })));
  world.pods(6, { cpu: '1' });
  expect(world.decide().sizes).toEqual({ general: 2 });
});

const STARTING = [
  ['is not Ready', { kubelet: 'unready', taints: [{ key: 'node.kubernetes.io/not-ready', effect: 'NoSchedule' }] }],
  ['has a well-known start-up taint', { taints: [{ key: 'node.cilium.io/agent-not-ready', effect: 'NoExecute' }] }],
  ['has a configured one', { taints: [{ key: 'example.com/warming', effect: 'NoSchedule' }] }],
  ['lacks its GPU', { allocatable: size(4, 16), labels: { 'k8s.amazonaws.com/accelerator': 'a10g' } }],
] as const;

test.each(STARTING)('a node that %s is on its way, until its time is up', (_what, node) => {
  const world = new World({ startupTaints: ['example.com/warming'] }).pool('gpu', { size: size(4, 16, { [GPU]: 1 }) });
  world.node('gpu', { age: 3 * MINUTE, ...node });
  world.pods(1, { [GPU]: '1' });
  expect(world.pass().about('gpu')).toEqual(['waiting-for-capacity']);
  world.now += 13 * MINUTE;
  expect(world.pass().about('gpu')).toEqual(['back-off']);
});

test('instances that are asked for or have yet to join count', () => {
  const world = new World().pool('general', { group: { desired: 2 } });
  world.instance('general', { age: MINUTE });
  world.pods(3, { cpu: '3' });
  expect(world.decide().sizes).toEqual({ general: 3 });
});

test.each([
  ['pod-expendable', { priority: -11 }],
  ['pod-too-new', { metadata: { annotations: { 'cluster-autoscaler.kubernetes.io/pod-scale-up-delay': '1m30s' } } }],
  ['pod-not-modelled', { spec: { resourceClaims: [{ name: 'gpu' }] } }],
  ['pod-not-modelled', { spec: { schedulerName: 'volcano' } }],
  ['pod-not-modelled', { volumeClaims: ['missing'] }],
  [undefined, { nominatedNode: 'somewhere' }],
  [undefined, { unschedulableSince: undefined }],
  [undefined, { goneBy: NOW }],
  [undefined, { kind: 'daemon' }],
])('no node is launched for a pod (%s) with %j', (reason, options) => {
  const world = new World().pool('general');
  const [pod] = world.pods(1, { cpu: '1' }, options);
  const { sizes, why } = world.decide();
  expect([sizes, why(pod)?.reason]).toEqual([{}, reason]);
});

test('over-provisioning is added once', () => {
  const world = new World().pool('general', { config: { overProvision: 2 } });
  expect(world.pass().sizes).toEqual({});
  world.pods(1, { cpu: '1' });
  expect([world.pass().sizes, world.pass().sizes]).toEqual([{ general: 3 }, {}]);
});

test('spare nodes are kept beyond what the pods fill, however the scheduler scatters them', () => {
  const world = new World({ scaleDown: { after: '0s', delayAfterScaleUp: '0s' } }).pool('general', {
    config: { spare: 2 },
  });
  world.pods(1, { cpu: '1' }, { on: world.node('general') });
  expect(world.pass().sizes).toEqual({ general: 3 });
  for (const on of [world.node('general'), world.node('general')]) world.pods(1, { cpu: '1' }, { on });
  expect(world.pass()).toMatchObject({ sizes: {}, removed: [] });
});

test('a pool whose state is from a newer version is left alone, and the others go on', () => {
  const world = new World().pool('a', { facts: { state: '{"version":2}' } }).pool('b');
  world.pods(1, { cpu: '1' });
  const { sizes, about } = world.decide();
  expect([sizes, about('a')]).toEqual([{ b: 1 }, ['state-unreadable']]);
});

test.each([
  [{ groups: ['general'], discovers: [] }, {}],
  [{ groups: [], discovers: [[{ key: 'team', value: 'shop' }]] }, {}],
  [{ groups: [], discovers: [[{ key: 'team' }, { key: 'absent' }]] }, { general: 1 }],
])('a group that the flags %j give to Cluster Autoscaler is its own', (flags, sizes) => {
  const world = new World().pool('general', { group: { tags: { team: 'shop' } } });
  world.scalingData.autoscalers.push({ name: 'kube-system/scaler', ...flags });
  world.pods(1, { cpu: '1' });
  expect(world.decide().sizes).toEqual(sizes);
});
