import { expect, test } from 'vitest';
import { countUnfilled } from '../../../lib/cluster/group.ts';
import { beginRemoval } from '../../../lib/drain/removal-record.ts';
import { decideStep } from '../../../lib/drain/step.ts';
import { HOUR, MINUTE } from '../../../lib/primitives/time.ts';
import { findSleep } from '../../../lib/sleep/schedule.ts';
import { cluster, NOW, pod, record, toSource, view, words } from '../builders.ts';
import { World } from '../world.ts';

/** It is 13:00 there. */
const SLEEP = { sleep: [{ start: '0 12 * * *', duration: '7h', timeZone: 'Europe/Berlin' }] };
const BEDTIME = NOW - HOUR;
const freeze = (start: string) => ({ freeze: [{ start, duration: '5h' }] });

test.each([
  ['nothing else', {}, [], true],
  ['a wake', {}, [{ covers: 'sleep', since: NOW, until: NOW + 1 }], false],
  ['a wake that has run out', {}, [{ covers: 'sleep', since: BEDTIME, until: NOW }], true],
  ['a pause from before', {}, [{ covers: 'disruptions', since: BEDTIME - 1 }], false],
  ['a pause from before that has run out', {}, [{ covers: 'disruptions', since: BEDTIME - 1, until: NOW }], true],
  ['a pause from since', {}, [{ covers: 'disruptions', since: BEDTIME + 1 }], true],
  ["a pool's pause", {}, [{ covers: 'voluntary', since: 0, pool: 'general' }], true],
  ['a freeze from before', freeze('0 10 * * *'), [], false],
  ['a freeze from since', freeze('30 11 * * *'), [], true],
])('with %s, the cluster sleeps: %j %j %s', (_name, settings, pauses, sleeps) => {
  expect(findSleep(cluster({}, { ...SLEEP, ...settings }), pauses, NOW)?.blocker.detail).toBe(
    sleeps ? 'until 19:00 Europe/Berlin' : undefined,
  );
});

function sleepy(config = {}, options = {}) {
  const world = new World({}, SLEEP).pool('general', { config, group: { min: 2 }, ...options });
  const names = Array.from({ length: 5 }, () => world.node('general'));
  return { world, names };
}

test('every node goes at once, whatever the budgets of nodes and pods', () => {
  const { world, names } = sleepy();
  const selector = [{ key: 'app', operator: 'In', values: ['web'] }];
  world.scalingData.podDisruptionBudgets.push({ namespace: 'shop', name: 'web', selector, allowed: 0 });
  for (const on of names)
    world.pods(1, { cpu: '3' }, { on, metadata: { labels: { app: 'web' } }, toleratesCordon: true });
  expect(world.pass().removed.sort()).toEqual(names.sort());
});

test.each([
  [{ protectedBy: 'a mark' }, 'do-not-disrupt'],
  [{ controller: undefined }, 'pod-not-replicated'],
])('a pod with %j keeps its own node awake, and that is blocked', (overrides, reason) => {
  const { world, names } = sleepy();
  world.pods(1, {}, { on: names[0], ...overrides });
  world.pass();
  expect(world.finishRemovals()).toHaveLength(4);
  expect(world.decide().entries.filter(({ node }) => node)).toMatchObject([
    { node: names[0], status: 'blocked', reason },
  ]);
});

const QUEUE = { queue: { name: 'jobs', messagesPerReplica: 1 } };

test.each([
  [{}, {}, 5],
  [{ min: 3, spare: 1 }, {}, 5],
  [{ pin: 5 }, {}, 5],
  [{ signals: [QUEUE] }, {}, 5],
  [{ scaling: false }, { facts: { unsized: true } }, 5],
  [{ roll: { maxAge: '1h' } }, { state: { roll: { target: 'first', since: NOW, base: 4, asked: 5 } } }, 4],
])('a pool with %j goes to zero, stays there, and comes back as it was', (config, options, size) => {
  const { world } = sleepy(config, options);
  const own = world.group('general');
  world.scalingData.readings = [{ source: toSource(QUEUE), value: 4 }];
  world.pass();
  world.finishRemovals();
  const [pending] = world.pods(1, { cpu: '1' });
  const night = world.pass();
  expect([own.min, own.desired, night.about('general'), night.why(pending).reason]).toEqual([
    0,
    0,
    ['asleep'],
    'asleep',
  ]);
  expect(night.plan.measures.map(({ name }) => name)).not.toContain('UnmetPods');

  // No pass has run since, nor at the boundary.
  world.now += 20 * HOUR;
  expect(world.pass().entries).toContainEqual(
    expect.objectContaining({ action: 'grow', reason: expect.not.stringContaining('window') }),
  );
  while (countUnfilled(own) > 0) world.node('general', { age: 0 });
  world.pass();
  expect([own.min, own.desired, Object.keys(own.tags)]).toEqual([2, size, ['kubernetes.io/cluster/prod']]);
});

test('a pool that stays awake scales up only for pods that no sleeping one could take', () => {
  const world = new World({}, SLEEP).pool('general').pool('ci', { config: { sleep: false }, labels: { team: 'ci' } });
  const node = world.node('ci');
  world.pods(1, { cpu: '4' }, { on: node });
  world.pods(5, { cpu: '4' });
  world.pods(1, { cpu: '4' }, { spec: { nodeSelector: { team: 'ci' } } });
  expect(world.decide()).toMatchObject({ sizes: { ci: 2 }, removed: [] });
});

test('a pool that is left to Cluster Autoscaler stays awake, and says so', () => {
  const { world } = sleepy();
  world.scalingData.autoscalers.push({ name: 'kube-system/autoscaler', groups: ['general'], discovers: [] });
  expect([world.decide().removed, world.decide().about('general')]).toEqual([[], ['cluster-autoscaler']]);
});

const WEB = pod('web', { graceSeconds: 600 });
const begun = {
  ...beginRemoval(record([]), [WEB], { reason: 'sleep', floor: 0, patience: HOUR }, NOW),
  evictingSince: NOW,
};
const step = (stored, seen, now = NOW) =>
  decideStep(view(seen), stored, cluster({ deleteBlockedPods: false }, SLEEP), now);

test('a pod that its budget still keeps after evictionTimeout is deleted, with its whole grace period', () => {
  const evictAt = (now: number) => step(begun, { pods: [WEB] }, now).actions;
  expect(evictAt(NOW + MINUTE)).toMatchObject([{ type: 'evict', orDeleteWithin: undefined }]);
  expect(evictAt(NOW + 2 * MINUTE)).toMatchObject([{ type: 'evict', graceSeconds: undefined, orDeleteWithin: 600 }]);
});

test('a pod that has come back to the node ends with it', () => {
  const { actions } = step({ ...begun, phase: 'drained' }, { pods: [pod('again', { toleratesCordon: true })] });
  expect(words(actions)).toEqual(['pod-tolerates-cordon', 'evict', 'remove']);
});

test.each([
  ['the morning', {}, NOW + 6 * HOUR],
  ['a wake', { pauses: [{ covers: 'sleep', since: NOW, until: NOW + HOUR }] }, NOW],
])('%s uncordons a node before its next eviction', (_name, seen, now) => {
  expect(step(begun, { pods: [WEB], ...seen }, now).actions).toMatchObject([{ type: 'uncordon', reason: 'awake' }]);
});

const CEILING = { signals: [{ window: { start: '0 11 * * *', duration: '5h', max: 1 } }] };

test.each([
  ["a pool's pause", SLEEP, {}, [{ covers: 'disruptions', since: 0, pool: 'general' }]],
  ['a pause from while it fell asleep', SLEEP, {}, [{ covers: 'disruptions', since: NOW }]],
  ['a freeze, under a ceiling', freeze('0 10 * * *'), CEILING, []],
])('a pool that keeps its nodes for %s keeps its minimum too, and scales up', (_name, settings, config, pauses) => {
  const world = new World({}, settings).pool('general', { config, group: { min: 3 } });
  for (let count = 0; count < 3; count += 1) world.pods(1, { cpu: '4' }, { on: world.node('general') });
  world.pods(2, { cpu: '4' });
  world.snapshot.pauses = pauses;
  world.pass();
  expect(world.group('general')).toMatchObject({ min: 3, desired: 5 });
});

test('a pause in the night wakes nothing', () => {
  const { world } = sleepy();
  world.pass();
  world.finishRemovals();
  world.pods(1, { cpu: '1' });
  world.snapshot.pauses = [{ covers: 'disruptions', since: NOW }];
  expect(world.pass().sizes).toEqual({});
});

test('no unlisted pool sleeps while one that is to stay awake is not found', () => {
  const removed = (autoScalingGroup: string) => {
    const world = new World({}, { ...SLEEP, pools: [{ name: 'kept', autoScalingGroup, sleep: false }] });
    world
      .pool('system', autoScalingGroup === 'system' ? { of: 'kept' } : { of: 'system' })
      .pool('other', { of: 'other' });
    for (const name of ['system', 'other']) world.node(name, { name });
    return world.pass().removed;
  };
  expect([removed('system'), removed('sytem')]).toEqual([['other'], []]);
});
