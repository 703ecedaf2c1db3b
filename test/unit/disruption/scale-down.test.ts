import { expect, test } from 'vitest';
import { HOSTNAME_LABEL, toSelector } from '../../../lib/cluster/selector.ts';
import { decodeSnapshot, encodeSnapshot } from '../../../lib/cluster/snapshot.ts';
import { formatTime, HOUR, MINUTE } from '../../../lib/primitives/time.ts';
import { NOW } from '../builders.ts';
import { size, spreadOver, World } from '../world.ts';

const AT_ONCE = { after: '0s', delayAfterScaleUp: '0s' };
const OPTIONS = 'k8s.io/cluster-autoscaler/node-template/autoscaling-options';
const annotated = (key: string, value: string) => ({
  annotations: { [`cluster-autoscaler.kubernetes.io/${key}`]: value },
});

/** A node that is in use and has room, and one to be judged. */
function pair(scaleDown: object = AT_ONCE, pool = {}, node = {}) {
  const world = new World({ scaleDown }).pool('general', pool);
  world.pods(1, { cpu: '9' }, { on: world.node('general', { allocatable: size(16, 64, { 'nvidia.com/gpu': 0 }) }) });
  return { world, on: world.node('general', node) };
}

test.each([
  ['cordon', {}],
  ['pod-not-replicated', { controller: undefined }],
  ['pod-not-replicated', { controller: 'Workflow' }],
  ['cordon', { controller: undefined, metadata: annotated('safe-to-evict', 'true') }],
  ['pod-not-replicated', { controller: undefined, priority: -11 }],
  ['cordon', { controller: 'Workflow', priority: -11 }],
  ['pod-would-return', { boundBy: 'kube-controller-manager' }],
  ['cordon', { controller: undefined, finished: true }],
  ['cordon', { controller: undefined, kind: 'mirror' }],
  ['cordon', { controller: undefined, metadata: annotated('daemonset-pod', 'true') }],
  ['system-pod', { namespace: 'kube-system' }],
  ['cordon', { namespace: 'kube-system', createdAt: NOW - HOUR }],
  [
    'do-not-disrupt',
    { namespace: 'kube-system', createdAt: NOW - HOUR, metadata: annotated('safe-to-evict', 'false') },
  ],
  ['do-not-disrupt', { metadata: annotated('safe-to-evict', 'on-completion') }],
  ['do-not-disrupt', { priority: -11, metadata: { labels: { 'poolkeeper.dev/do-not-disrupt': 'true' } } }],
  ['cordon', { metadata: { annotations: { 'karpenter.sh/do-not-disrupt': 'false' } } }],
  ['pod-has-local-storage', { spec: { volumes: [{ name: 'logs', hostPath: {} }] } }],
  ['cordon', { spec: { volumes: [{ name: 'shm', emptyDir: { medium: 'Memory' } }] } }],
  ['pod-not-modelled', { metadata: annotated('safe-to-evict', 'true'), spec: { resourceClaims: [{}] } }],
  ['pod-would-return', { spec: { tolerations: [{ operator: 'Exists' }] } }],
  ['no-room-elsewhere', { spec: { nodeSelector: { only: 'here' } } }],
])('the verdict is %s on a node with the pod %j', (verdict, options) => {
  const { world, on } = pair();
  world.pods(1, { cpu: '1' }, { on, ...options });
  expect(world.decide().about(on)).toEqual([verdict]);
});

test.each([
  ['keepCustomControllers', { controller: 'Workflow' }],
  ['keepSystemPods', { namespace: 'kube-system' }],
  ['keepLocalStorage', { localVolumes: ['logs'] }],
])('%s can be switched off', (key, options) => {
  const { world, on } = pair({ ...AT_ONCE, [key]: false });
  world.pods(1, { cpu: '1' }, { on, ...options });
  expect(world.decide().removed).toEqual([on]);
});

test.each([
  ['cordon', { cpu: '1999m' }, {}, {}],
  ['node-in-use', { cpu: '2' }, {}, {}],
  ['node-in-use', { memory: '8Gi' }, {}, {}],
  ['cordon', { cpu: '2' }, { group: { tags: { [`${OPTIONS}/scaledownutilizationthreshold`]: '0.6' } } }, {}],
  [
    'node-in-use',
    { cpu: '2' },
    {
      group: { tags: { [`${OPTIONS}/scaledownutilizationthreshold`]: '0.6' } },
      config: { scaleDown: { utilization: 0.4 } },
    },
    {},
  ],
  ['cordon', { cpu: '3' }, { size: size(4, 16, { 'nvidia.com/gpu': 1 }) }, {}],
  ['node-in-use', { cpu: '3' }, {}, { kind: 'daemon' }],
  ['cordon', { cpu: '3' }, { config: { scaleDown: { ignoreDaemonSets: true } } }, { kind: 'daemon' }],
  ['at-minimum', {}, { config: { min: 2 } }, {}],
  [undefined, {}, { config: { scaleDown: false } }, {}],
  [undefined, {}, { facts: { busy: 'an update' } }, {}],
])('the verdict is %s with the requests %j in the pool %j', (verdict, requests, pool, options) => {
  const { world, on } = pair(AT_ONCE, pool);
  world.pods(1, requests, { on, ...options });
  expect(world.decide().about(on)[0]).toBe(verdict);
});

test.each([
  [[1], 'cordon'],
  [[0], 'budget-exhausted'],
  [[1, 1], 'budget-exhausted'],
])('budgets that allow %j give %s', (allowances, verdict) => {
  const { world, on } = pair();
  world.pods(2, {}, { on, metadata: { labels: { app: 'web' } } });
  const budget = (allowed, namespace = 'shop') => ({
    namespace,
    name: 'web',
    selector: toSelector({ app: 'web' }),
    allowed,
  });
  world.scalingData.podDisruptionBudgets.push(budget(0, 'other'), ...allowances.map((allowed) => budget(allowed)));
  expect(world.decide().about(on)).toEqual([verdict]);
});

test.each([
  [10, {}],
  [20, { kubelet: 'silent', kubeletSince: NOW }],
])('a node goes after %i minutes as unneeded', (minutes, node) => {
  const { world, on } = pair({}, {}, node);
  expect(world.pass().about(on)).toEqual(['mark-unneeded', 'waiting-for-time']);
  world.now += minutes * MINUTE - 1;
  expect(world.pass().about(on)).toEqual(['waiting-for-time']);
  world.now += 1;
  expect(world.pass().about(on)).toEqual(['cordon']);
});

test('a node that is needed again loses its time', () => {
  const { world, on } = pair({});
  world.pass();
  world.pods(1, { cpu: '3' }, { on });
  expect(world.pass().about(on)).toEqual(['mark-needed', 'node-in-use']);
});

test.each([
  ['scaledUpAt', 10],
  ['undoneAt', 3],
  ['scaledDownAt', 2],
])('%s of any pool holds removals for %i minutes', (key, minutes) => {
  const { world, on } = pair({ after: '0s', delayAfterScaleDown: '2m' });
  world.pool('other', { state: { [key]: NOW } });
  expect(world.pass().entries).toContainEqual(
    expect.objectContaining({ reason: 'waiting-for-cooldown', detail: `until ${formatTime(NOW + minutes * MINUTE)}` }),
  );
  world.now += minutes * MINUTE;
  expect(world.pass().removed).toEqual([on]);
});

test.each([
  [2, 1],
  [3, 0],
])('with %i nodes unready beside two that are Ready, %i is removed', (unready, removed) => {
  const { world } = pair();
  for (let index = 0; index < unready; index += 1) world.node('general', { kubelet: 'silent', kubeletSince: NOW });
  expect(world.decide().removed).toHaveLength(removed);
});

test.each([
  [undefined, 'cordon'],
  [NOW - HOUR, 'pod-would-return'],
])('a pod that an operator put on the node, after a drain was undone at %s, leads to %s', (undoneAt, verdict) => {
  const { world, on } = pair(AT_ONCE, { state: { undoneAt } });
  world.pods(1, { cpu: '1' }, { on, boundBy: 'an-operator' });
  expect(world.decide().about(on)).toEqual([verdict]);
});

test('two nodes cannot both move into the same room, in one pass or in two', () => {
  const world = new World({ scaleDown: { ...AT_ONCE, maxDrains: 9 } }).pool('general');
  world.pods(1, { cpu: '2500m' }, { on: world.node('general') });
  for (let index = 0; index < 2; index += 1) world.pods(1, { cpu: '1500m' }, { on: world.node('general') });
  expect([world.pass().removed.length, world.pass().removed.length]).toEqual([1, 0]);
});

test('a node that pending pods are about to use stays', () => {
  const { world, on } = pair();
  world.pods(3, { cpu: '3' });
  expect(world.decide().about(on)).toEqual(['pod-expected']);
});

test('ten nodes go at a time, one of them with pods', () => {
  const { world } = pair();
  const occupied = [world.node('general'), world.node('general')];
  for (const on of occupied) world.pods(1, {}, { on });
  for (let index = 0; index < 7; index += 1) world.node('general');
  expect(world.pass().removed.filter((name) => occupied.includes(name))).toHaveLength(1);
  for (let index = 0; index < 5; index += 1) world.node('general');
  expect(world.pass().removed).toHaveLength(1);
});

test('nodes that share a budget take turns', () => {
  const { world, on } = pair({ ...AT_ONCE, maxDrains: 9 });
  for (const name of [on, world.node('general')]) world.pods(1, {}, { on: name });
  world.scalingData.podDisruptionBudgets.push({ namespace: 'shop', name: 'all', selector: [], allowed: 1 });
  expect(world.decide().removed).toHaveLength(1);
});

test('under hard host spread no node goes whose pod the emptied node itself would keep pending', () => {
  const world = new World({ scaleDown: AT_ONCE }).pool('general');
  const names = [1, 2, 3].map(() => world.node('general'));
  for (const on of names) world.pods(1, { cpu: '100m' }, { on, ...spreadOver(HOSTNAME_LABEL, 'web') });
  expect(names.flatMap(world.decide().about)).toEqual(Array(3).fill('no-room-elsewhere'));
});

test.each([
  ['pods need it', (world: World) => world.pods(3, { cpu: '3' })],
  ['its pool becomes busy', (world: World) => Object.assign(world.facts('general'), { busy: 'an update' })],
  ['its pool is no longer listed', (world: World) => world.scalingData.pools.pop()],
  ['the minimum is raised', (world: World) => Object.assign(world.group('general'), { min: 2 })],
  [
    'its pod is protected',
    (world: World) => world.scalingData.namespaces.push({ name: 'jobs', labels: {}, protectedBy: 'a mark' }),
  ],
])('a node that is being drained is uncordoned when %s', (_when, change) => {
  const { world, on } = pair();
  world.pods(1, {}, { on, namespace: 'jobs' });
  expect(world.pass().removed).toEqual([on]);
  expect(world.pass().about(on)).toEqual([]);
  change(world);
  const { about, sizes } = world.pass();
  expect([about(on), sizes]).toEqual([['uncordon'], {}]);
});

test.each([
  [['istio-envoy', 'istio-data'], undefined],
  [['istio-envoy', 'uploads', 'istio-data'], 'uploads'],
])('of the volumes %j, what keeps the node is %s', (names, kept) => {
  const world = new World({ scaleDown: { after: '0s', safeToEvictLocalVolumes: ['istio-*'] } }).pool('general');
  const [on, roomy] = [world.node('general'), world.node('general')];
  world.pods(1, { cpu: '3' }, { on: roomy });
  world.pods(1, { cpu: '100m' }, { on, spec: { volumes: names.map((name) => ({ name, emptyDir: {} })) } });
  Object.assign(world.snapshot, decodeSnapshot(encodeSnapshot(world.snapshot), 'The snapshot'));

  expect(world.decide().entries.find(({ node }) => node === on)).toMatchObject(
    kept ? { reason: 'pod-has-local-storage', detail: kept } : { action: 'cordon' },
  );
});
