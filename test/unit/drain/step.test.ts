import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { applyRecord } from '../../../lib/drain/marks.ts';
import { isChained } from '../../../lib/drain/pace.ts';
import { decideStep } from '../../../lib/drain/step.ts';
import { INTERRUPTION_KINDS } from '../../../lib/planner/reasons.ts';
import { DAY, HOUR, MINUTE } from '../../../lib/primitives/time.ts';
import { cause, cluster, group, HOOK, instance, NOW, node, pod, record, SEED, view, words } from '../builders.ts';

const DEFAULTS = cluster({ policies: { rebalance: 'drain' } });
const step = (stored, seen = {}, now = NOW) => decideStep(view(seen), stored, DEFAULTS, now);
const spot = cause('spot-interruption');
const pods = [pod('web')];
const replacing = (reason = 'rebalance-recommendation') => cause(reason, { policy: 'replace' });
const DETACHED = { replacement: { method: 'detach', requested: true } };

describe('replacement', () => {
  test.each([
    ['a plain group', spot, {}, 'detach'],
    ['Capacity Rebalancing', spot, { group: group('InService', { capacityRebalance: true }) }, 'aws'],
    [
      'Capacity Rebalancing, which knows nothing of reservations',
      cause('capacity-reservation-interruption'),
      { group: group('InService', { capacityRebalance: true }) },
      'detach',
    ],
    ['a managed group', spot, { group: group('InService', { nodeGroup: 'managed' }) }, 'aws'],
    [
      'a managed group, which does not act on maintenance',
      replacing('scheduled-maintenance'),
      { group: group('InService', { nodeGroup: 'managed' }) },
      'detach',
    ],
    ['a group that is already terminating it', spot, { group: group('Terminating:Wait') }, 'aws'],
    ['a group that cannot launch', spot, { group: group('InService', { launchSuspended: true }) }, 'none'],
    ['a group that is still launching it', spot, { group: group('Pending:Wait') }, undefined],
    ['a group that cannot be read', spot, { group: undefined }, undefined],
    ['Karpenter', spot, { node: node({ labels: { 'karpenter.sh/nodepool': 'spot' } }) }, 'claim'],
    ['a drain for an interruption that may not come', cause('rebalance-recommendation'), {}, undefined],
  ])('with %s', (_name, kind, seen, method) => {
    expect(step(record([kind], { slot: 'held' }), seen).record.replacement?.method).toBe(method);
  });

  test('is not asked for again when the instance has left its group', () => {
    const { record: next, actions } = step(record([spot], { replacement: { method: 'detach' } }), {
      pods,
      group: group(null),
    });
    expect([next.replacement, words(actions)]).toEqual([DETACHED.replacement, ['evict']]);
  });

  const fresh = (kubelet) => ({
    pods,
    group: group(null, { members: [{ id: 'i-2', lifecycle: 'InService', weight: 1 }] }),
    nodes: [node(), node({ name: 'node-2', instanceId: 'i-2', kubelet })],
  });
  test.each([
    ['replace waits for it', [replacing()], 'unready', NOW, 'waiting-for-replacement'],
    ['replace goes on when it is Ready', [replacing()], 'ready', NOW, 'evict'],
    ['drain never waits', [replacing(), spot], 'unready', NOW, 'evict'],
    [
      'replace waits while a deadline allows',
      [replacing('spot-interruption')],
      'unready',
      NOW + 54_000,
      'waiting-for-replacement',
    ],
    ['and no longer', [replacing('spot-interruption')], 'unready', NOW + 55_000, 'evict'],
  ])('%s', (_name, causes, kubelet, now, action) => {
    expect(words(step(record(causes, { ...DETACHED, slot: 'held' }), fresh(kubelet), now).actions)).toEqual([action]);
  });
});

describe('termination', () => {
  const drained = (causes, overrides) =>
    record(causes, { phase: 'drained', slot: 'held', evictingSince: NOW, ...overrides });
  const byAws = { replacement: { method: 'aws' } };
  test.each([
    ['follows replace', drained([replacing()], DETACHED), {}, NOW, true],
    ['follows replace in a group that launched by itself', drained([replacing()], byAws), {}, NOW, true],
    ['waits for a second look', drained([replacing()], { ...DETACHED, phase: 'draining' }), {}, NOW, false],
    ['waits for a pod that landed late', drained([replacing()], DETACHED), { pods }, NOW, false],
    [
      'waits for a pod that came back in spite of the cordon',
      drained([replacing()], DETACHED),
      { pods: [pod('back', { toleratesCordon: true, createdAt: NOW + 1 })] },
      NOW,
      false,
    ],
    ['waits for volumes', drained([replacing()], DETACHED), { volumes: [{ node: 'node-1', name: 'pv' }] }, NOW, false],
    ['waits while volumes are unknown', drained([replacing()], DETACHED), { volumes: undefined }, NOW, false],
    ['waits while the instance is unknown', drained([replacing()], DETACHED), { instance: undefined }, NOW, false],
    [
      'does not happen without a replacement',
      drained([replacing()], { replacement: { method: 'none' } }),
      {},
      NOW,
      false,
    ],
    ['is left to the group after a hook', drained([replacing('terminate-hook')], byAws), {}, NOW, false],
    ['is left to EC2 after a spot warning', drained([spot], DETACHED), {}, NOW, false],
    [
      'ends a detached instance that only stopped',
      drained([spot], DETACHED),
      { instance: instance({ state: 'stopped' }) },
      NOW,
      true,
    ],
    ['ends a detached instance whose interruption never came', drained([spot], DETACHED), {}, NOW + HOUR, true],
  ])('%s', (_name, stored, seen, now, terminates) => {
    const { record: next, actions } = step(stored, seen, now);
    expect([words(actions).includes('terminate'), next.phase === 'terminating']).toEqual([terminates, terminates]);
  });
});

describe('undoing', () => {
  const rebalance = cause('rebalance-recommendation');
  test.each([
    ['comes when the interruption expires', record([rebalance], { slot: 'held' }), {}, undefined],
    [
      'waits for the last reason',
      record([rebalance, cause('scheduled-maintenance', { expiresAt: NOW + DAY })], { slot: 'held' }),
      {},
      'draining',
    ],
    [
      'does not come for a machine that stopped',
      record([spot]),
      { instance: instance({ state: 'stopped' }) },
      'drained',
    ],
    ['does not come under doubt', record([spot]), { instance: undefined }, 'draining'],
    ['does not come for a detached instance', record([spot], DETACHED), {}, 'draining'],
    ['comes when the detach never went through', record([spot], { replacement: { method: 'detach' } }), {}, undefined],
    ['does not come in a warm pool', record([cause('terminate-hook')]), { group: group('Warmed:Running') }, 'draining'],
    ['comes when the instance is back in service', record([cause('terminate-hook')]), {}, undefined],
  ])('%s', (_name, stored, seen, phase) => {
    expect(step(stored, { pods, ...seen }, NOW + HOUR).record?.phase).toBe(phase);
  });

  test('a deadline that the machine outlived overrides no budget', () => {
    const deletesAt = (now: number) => step(record([spot], DETACHED), { pods }, now).actions[0].orDeleteWithin;
    expect([deletesAt(NOW + 3 * MINUTE), deletesAt(NOW + 5 * MINUTE)]).toEqual([30, undefined]);
  });
});

test.each([
  [false, undefined],
  [{ policies: { maintenance: 'notify' } }, undefined],
  [{ policies: { maintenance: 'cordon' } }, 'cordoned'],
])('maintenance that was recorded under replace follows the settings %j', (interruptions, phase) => {
  const stored = record([{ ...replacing('scheduled-maintenance'), startAt: NOW, deadline: NOW + MINUTE }], {
    phase: 'scheduled',
  });
  expect(decideStep(view(), stored, cluster(interruptions), NOW).record?.phase).toBe(phase);
});

describe('hooks', () => {
  const hooked = (hook = {}, policy = 'drain') =>
    record([cause('terminate-hook', { policy, deadline: NOW + 2 * HOUR })], {
      hooks: [{ ...HOOK, since: NOW, heartbeatAt: NOW, ...hook }],
    });
  const holding = (heartbeatSeconds: number) => ({
    pods,
    group: group('Terminating:Wait', {
      hooks: [{ name: HOOK.name, transition: 'terminate', heartbeatSeconds, limitSeconds: 100 * heartbeatSeconds }],
    }),
  });
  test.each([
    ['no heartbeat is due', hooked(), holding(30), 9_000, ['evict']],
    ['a heartbeat is due at a third of the timeout', hooked(), holding(30), 10_000, ['evict', 'heartbeat']],
    ['a long timeout needs fewer', hooked(), holding(3600), 59_000, ['evict']],
    [
      'an unknown timeout is taken for the shortest',
      hooked(),
      { pods, group: undefined },
      10_000,
      ['evict', 'heartbeat'],
    ],
    ["Auto Scaling's own limit is a deadline too", hooked(), holding(30), 2_970_000, ['evict', 'complete-hook']],
    [
      'an unconfirmed hook moves no pod',
      hooked({ heartbeatAt: undefined }),
      { pods },
      0,
      ['waiting-for-hook', 'heartbeat'],
    ],
    ['a deadline that was missed still holds', hooked(), holding(7200), 3 * HOUR, ['evict', 'complete-hook']],
    [
      'a hook that was over from the start moves no pod',
      hooked({ heartbeatAt: undefined, endedAt: NOW }),
      { pods, group: undefined },
      0,
      ['waiting-for-hook'],
    ],
    ['a hook that is over is left', hooked({ endedAt: NOW }), holding(30), 10_000, ['evict']],
    [
      'a machine that is off is not waited for',
      hooked(),
      { pods, instance: instance({ state: 'stopped' }) },
      0,
      ['mark-out-of-service', 'drained', 'evict', 'complete-hook'],
    ],
    ['the cordon policy holds no instance', hooked({}, 'cordon'), holding(30), 0, ['complete-hook', 'cordon-only']],
  ])('%s', (_name, stored, seen, later, actions) => {
    expect(words(step(stored, seen, NOW + later).actions)).toEqual(actions);
  });
});

describe('pace', () => {
  test('a step does not sleep past a last call', () => {
    expect(step(record([spot], DETACHED), { pods }, NOW + 84_500).record.due).toBe(NOW + 85_000);
  });

  test('maintenance far ahead is left to the passes', () => {
    const far = cause('scheduled-maintenance', { startAt: NOW + DAY, expiresAt: NOW + 2 * DAY });
    const next = step(record([far], { phase: 'scheduled' })).record;
    expect([next.due, isChained(next, NOW)]).toEqual([NOW + DAY, false]);
  });

  test('every chain ends, even when no call ever succeeds, and no node with pods is terminated', () => {
    const causes = fc.uniqueArray(
      fc.record({
        reason: fc.constantFrom(...INTERRUPTION_KINDS),
        policy: fc.constantFrom('cordon', 'drain', 'replace'),
        startAt: fc.constantFrom(undefined, NOW + MINUTE),
      }),
      { minLength: 1, maxLength: 3, selector: ({ reason }) => reason },
    );
    const worlds = fc.record({
      pods: fc.constantFrom([], pods),
      instance: fc.constantFrom(undefined, instance(), instance({ state: 'going-down' })),
      group: fc.constantFrom(undefined, group(), group(null), group('Terminating:Wait')),
    });
    fc.assert(
      fc.property(causes, worlds, (specs, world) => {
        let stored = record(
          specs.map(({ reason, ...rest }) => cause(reason, { ...rest, expiresAt: NOW + 10 * MINUTE })),
          { phase: 'queued' },
        );
        for (let hops = 0, now = NOW; stored && isChained(stored, now); hops += 1) {
          now = stored.due;
          const own = applyRecord(node(), stored);
          const next = step(stored, { ...world, node: own, nodes: [own] }, now);
          if (world.pods.length > 0) expect(words(next.actions)).not.toContain('terminate');
          expect(hops).toBeLessThan(320);
          stored = next.record;
        }
      }),
      { ...SEED, numRuns: 100 },
    );
  });
});

test.each([
  ['an interruption', [spot], undefined],
  [
    'an interruption to a node that was being removed',
    [cause('scale-down', { policy: 'remove' }), spot],
    { floor: 0, pods: [] },
  ],
])('a pause on interruptions evicts nothing for %s', (_name, causes, removal) => {
  const paused = { ...view({ pods }), pauses: [{ since: NOW, covers: 'interruptions' }] };
  const { record: next, actions } = decideStep(paused, record(causes, { removal }), DEFAULTS, NOW);
  expect([next.causes, actions.map(({ reason }) => reason)]).toEqual([[spot], ['paused']]);
});
