import { describe, expect, test } from 'vitest';
import { findCostlyReads } from '../../../lib/drain/reads.ts';
import { decideStep } from '../../../lib/drain/step.ts';
import { HOUR, MINUTE, SECOND } from '../../../lib/primitives/time.ts';
import { cause, cluster, group, HOOK, instance, NOW, node, pod, record, view, words } from '../builders.ts';

const CONFIG = cluster({ policies: { rebalance: 'drain' } }, { scaling: {} });
const BEGUN = { evictingSince: NOW, runningAt: NOW };
const TIMEOUTS = { heartbeatSeconds: 300, limitSeconds: 30_000 };
const SOON = NOW + 10 * SECOND;

const spot = (more = {}, ...others) =>
  record([cause('spot-interruption'), ...others], { ...BEGUN, replacement: { method: 'aws' }, ...more });
const rebalance = (more = {}) => record([cause('rebalance-recommendation')], { ...BEGUN, slot: 'held', ...more });
const hooked = (hook = {}) =>
  record([cause('terminate-hook', { deadline: NOW + 30 * MINUTE, allowsGrace: true })], {
    ...BEGUN,
    hooks: [{ ...HOOK, since: NOW, heartbeatAt: NOW, timeouts: TIMEOUTS, ...hook }],
  });
const DETACHED = { replacement: { method: 'detach', requested: true } };
const closed = cause('scheduled-maintenance', { expiresAt: NOW - SECOND });
const anothersHook = record([cause('terminate-hook')], BEGUN);
const removal = (more = {}) =>
  record([cause('scale-down', { policy: 'remove' })], { ...BEGUN, removal: { floor: 0, pods: ['uid-web'] }, ...more });

const leaving = { pods: [pod('web', { goneBy: NOW + 2 * HOUR })] };
const readsOfAws = (stored, seen, now) => {
  const reads = findCostlyReads({ node: node(), pods: [pod('web')], record: stored, ...seen }, CONFIG, now);
  return ['instance', 'group'].filter((name) => reads[name]).join(' and ');
};

describe('a step reads nothing of AWS', () => {
  test.each([
    ['while a pod stops', spot(), leaving],
    ['while a budget refuses', spot(), {}],
    ['once the instance is detached', spot(DETACHED), {}],
    ['before the first eviction from a machine that AWS is about to take', spot({ evictingSince: undefined }), {}],
    ['once such a node is drained', spot({ phase: 'drained' }), { pods: [] }],
    [
      'under the policy replace',
      rebalance({ causes: [cause('spot-interruption', { policy: 'replace' })], replacement: { method: 'aws' } }),
      {},
    ],
    ['between two heartbeats', hooked(), {}],
    ["under another's hook", anothersHook, {}],
    ["while a removal's pod stops", removal(), leaving],
    ['for an expired cause that a detached node keeps', spot(DETACHED, closed), {}],
  ])('%s', (_name, stored, seen) => {
    expect(readsOfAws(stored, seen, SOON)).toBe('');
  });
});

describe('a step reads AWS', () => {
  const BOTH = 'instance and group';
  test.each([
    ['before the first eviction', rebalance({ evictingSince: undefined }), {}, SOON, 'instance'],
    ['until EC2 has said that the machine runs', spot({ runningAt: undefined }), {}, SOON, 'instance'],
    ['when the kubelet is silent', spot(), { node: node({ kubelet: 'silent' }) }, SOON, 'instance'],
    ['when the kubelet is not ready', spot(), { node: node({ kubelet: 'unready' }) }, SOON, 'instance'],
    ['when the kubelet has been away', spot(), { node: node({ kubeletSince: NOW + SECOND }) }, SOON, 'instance'],
    ['after word of a change of state', spot({}, cause('instance-state-change')), {}, SOON, 'instance'],
    ['when the machine was off', spot({ off: true }), {}, SOON, 'instance'],
    ['at the deadline', spot(), leaving, NOW + 2 * MINUTE, 'instance'],
    ['when a cause expires', rebalance(), leaving, NOW + HOUR, 'instance'],
    [
      'when a cause turns out to have expired before the last read',
      rebalance({ causes: [closed] }),
      {},
      SOON,
      'instance',
    ],
    ['when that is one cause of two', spot({}, closed), {}, SOON, 'instance'],
    ['each minute while a detached node keeps it', spot(DETACHED, closed), {}, NOW + MINUTE, 'instance'],
    ['once the node is drained', rebalance({ phase: 'drained' }), { pods: [] }, SOON, 'instance'],
    ['when a drained node outlives its notice', spot({ phase: 'drained' }), { pods: [] }, NOW + 2 * MINUTE, 'instance'],
    ['until a replacement is chosen', spot({ replacement: undefined }), {}, SOON, 'group'],
    ['until the detach has gone through', spot({ replacement: { method: 'detach' } }), {}, SOON, 'group'],
    ["until it knows a hook's timeouts", hooked({ timeouts: undefined }), {}, SOON, BOTH],
    ['with a heartbeat', hooked(), {}, NOW + MINUTE, BOTH],
    ['when a hook turns out to be over', hooked({ endedAt: NOW + SECOND }), {}, SOON, BOTH],
    ['when the step that last read found that out', hooked({ endedAt: NOW }), {}, SOON, BOTH],
    ["each minute under another's hook", anothersHook, {}, NOW + MINUTE, BOTH],
    ['before a removal asks another pod to go', removal(), {}, SOON, BOTH],
    ['before it asks again', removal({ blocked: [{ pod: 'shop/web', by: 'a budget' }] }), {}, SOON, BOTH],
    ['before a removal is called off', removal(), { pods: [pod('new', { uid: 'new' })] }, SOON, BOTH],
  ])('%s', (_name, stored, seen, now, expected) => {
    expect(readsOfAws(stored, seen, now)).toBe(expected);
  });
});

describe('a step keeps for later ones', () => {
  const step = (stored, seen, now = SOON) => decideStep(view({ ...leaving, ...seen }), stored, CONFIG, now);

  test.each([
    ['running', instance(), SOON],
    ['going down', instance({ state: 'going-down' }), undefined],
    ['not read', undefined, NOW],
  ])('when it last saw the machine run, if that is %s', (_name, seen, expected) => {
    expect(step(spot(), { instance: seen }).record.runningAt).toBe(expected);
  });

  test("a hook's timeouts, which then pace its heartbeats and end it", () => {
    const hooks = [{ name: HOOK.name, transition: 'terminate', heartbeatSeconds: 90, limitSeconds: 600 }];
    const { record: stored } = step(hooked({ timeouts: undefined }), { group: group('Terminating:Wait', { hooks }) });
    const actionsAt = (seconds) => words(step(stored, { group: undefined }, NOW + seconds * SECOND).actions);

    expect([29, 30, 570].map(actionsAt)).toEqual([
      ['waiting-for-pods'],
      ['waiting-for-pods', 'heartbeat'],
      ['waiting-for-pods', 'complete-hook'],
    ]);
  });
});
