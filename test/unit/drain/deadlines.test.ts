import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { isChained } from '../../../lib/drain/pace.ts';
import { decideStep } from '../../../lib/drain/step.ts';
import { decideIntake } from '../../../lib/interruption/intake.ts';
import { DAY, HOUR, MINUTE, SECOND } from '../../../lib/primitives/time.ts';
import { cluster, event, group, HOOK, instance, NOW, node, pod, SEED, view, words } from '../builders.ts';

const held = (heartbeatSeconds = 300) =>
  group('Terminating:Wait', {
    hooks: [{ name: HOOK.name, transition: 'terminate', heartbeatSeconds, limitSeconds: 100 * heartbeatSeconds }],
  });

/** The step that is taken some time after the events, of a drain that has been evicting since then. */
function stepAfter(time: number, events, seen = {}, interruptions = {}, stored = {}) {
  const config = cluster(interruptions);
  const { record } = decideIntake({ instance: instance(), events }, node(), config, NOW);
  const hooks = record.hooks.map((hook) => ({ ...hook, heartbeatAt: NOW }));
  const evicting = { ...record, hooks, evictingSince: NOW, replacement: { method: 'aws' }, ...stored };
  return decideStep(view({ group: held(), ...seen }), evicting, config, NOW + time);
}

const evictionIn = ({ actions }) => actions.find(({ type }) => type === 'evict');
const [spot, hook] = [event('spot-interruption'), event('terminate-hook')];
const slow = (graceSeconds: number, more = {}) => ({ pods: [pod('web', { graceSeconds, ...more })] });

describe('a refused eviction is followed by a deletion', () => {
  const start = NOW + HOUR;
  const maintenance = event('scheduled-maintenance', {
    time: NOW - 14 * DAY,
    deadline: start,
    maintenance: { id: 'arn', start, closed: false },
  });
  const waited = (time: number) => ({ phase: 'draining', slot: 'held', cordonedAt: NOW + time });

  test.each([
    ['a spot warning', [spot], slow(30), {}, {}, 85 * SECOND, 30],
    ['a spot warning and a long grace period', [spot], slow(120), {}, {}, MINUTE, 60],
    ['a hook', [hook], slow(1800), {}, {}, 30 * MINUTE, 1800],
    ['a hook and an hour of grace', [hook], slow(3600), {}, {}, 30 * MINUTE, 3600],
    ["a hook that reaches Auto Scaling's limit", [hook], { ...slow(3600), group: held(30) }, {}, {}, 30 * MINUTE, 1170],
    ['a hook with a deadline', [hook], slow(1800), { hookDeadline: '30m' }, {}, 15 * MINUTE, 900],
    ['a hook and a spot warning', [hook, spot], slow(600), {}, {}, MINUTE, 60],
    ['maintenance', [maintenance], slow(7200), {}, waited(0), 30 * MINUTE, 1800],
    ['maintenance that waited its turn', [maintenance], slow(7200), {}, waited(46 * MINUTE), 53 * MINUTE, 420],
  ])('for %s', (_name, events, seen, interruptions, stored, time, grace) => {
    const deletionAt = (at: number) => evictionIn(stepAfter(at, events, seen, interruptions, stored)).orDeleteWithin;
    expect([deletionAt(time - 1), deletionAt(time)]).toEqual([undefined, grace]);
  });

  test('never in the first half of a notice, whatever the grace period, and always before its end', () => {
    fc.assert(
      fc.property(fc.nat(10_000), fc.integer({ min: 20, max: 7200 }), fc.nat(999), (grace, seconds, share) => {
        const warning = event('capacity-reservation-interruption', { deadline: NOW + seconds * SECOND });
        const deletionAt = (time: number) => evictionIn(stepAfter(time, [warning], slow(grace))).orDeleteWithin;
        expect(deletionAt((seconds * share) / 2)).toBeUndefined();
        expect(deletionAt((seconds - 5) * SECOND)).toBeGreaterThan(0);
      }),
      SEED,
    );
  });
});

describe('a terminate hook', () => {
  const MARK = 'cluster-autoscaler.kubernetes.io/safe-to-evict=false';

  test.each([
    ['pod', slow(3600, { protectedBy: MARK })],
    ['node', { ...slow(3600), node: node({ protectedBy: MARK }) }],
    ['namespace', { ...slow(3600), namespaces: [{ name: 'shop', labels: {}, protectedBy: MARK }] }],
  ])("heeds a %s's do-not-disrupt for half an hour, and then gives the whole grace period", (_what, seen) => {
    expect(words(stepAfter(29 * MINUTE, [hook], seen).actions)).toEqual(['do-not-disrupt', 'heartbeat']);
    const last = stepAfter(30 * MINUTE, [hook], seen);
    expect(words(last.actions)).toEqual(['evict', 'heartbeat']);
    expect(evictionIn(last)).toMatchObject({ graceSeconds: undefined, orDeleteWithin: 3600 });
  });

  test.each([
    ['beside a spot warning', [hook, spot], {}, 0],
    ["if it is another's", [event('terminate-hook', { hook: { ...HOOK, name: 'Terminate-LC-Hook' } })], {}, 0],
    ["past the first half of the user's deadline", [hook], { hookDeadline: '10m' }, 5 * MINUTE],
  ])('does not heed it %s', (_name, events, interruptions, time) => {
    expect(evictionIn(stepAfter(time, events, slow(3600, { protectedBy: MARK }), interruptions))).toBeDefined();
  });

  test('gives budgets their half hour after a pause that has outlasted it', () => {
    const deletesAt = (time: number) =>
      evictionIn(stepAfter(time, [hook], slow(30), {}, { cordonedAt: NOW + HOUR })).orDeleteWithin;
    expect([deletesAt(89 * MINUTE), deletesAt(90 * MINUTE)]).toEqual([undefined, 30]);
  });

  test('is kept alive, by a chain of steps, while a pod has its grace period', () => {
    const stopping = slow(3600, { goneBy: NOW + 90 * MINUTE });
    const { actions, record } = stepAfter(89 * MINUTE, [hook], stopping);
    expect([words(actions), isChained(record, NOW + 89 * MINUTE)]).toEqual([['waiting-for-pods', 'heartbeat'], true]);
  });

  test("is completed at the user's deadline, whatever is left", () => {
    const stopping = slow(3600, { goneBy: NOW + 90 * MINUTE });
    expect(words(stepAfter(10 * MINUTE, [hook], stopping, { hookDeadline: '10m' }).actions)).toContain('complete-hook');
  });

  const silent = (time: number) => node({ kubelet: 'silent', kubeletSince: NOW - time });
  test.each([
    ['for ten minutes', { node: silent(10 * MINUTE) }, 'complete-hook'],
    ['for a minute', { node: silent(MINUTE) }, 'heartbeat'],
    ['under an old name', { node: silent(HOUR), nodes: [silent(HOUR), node({ name: 'renamed' })] }, 'heartbeat'],
  ])('on a kubelet that has been silent %s leads to %s', (_name, seen, word) => {
    expect(words(stepAfter(MINUTE, [hook], { ...slow(30), ...seen }).actions)).toEqual(['evict', word]);
  });

  test.each([
    ['by its controller', { boundBy: 'an-operator' }, ['pod-tolerates-cordon', 'evict', 'complete-hook']],
    ['by the scheduler', {}, ['evict']],
    ['by hand', { boundBy: 'kubectl', controller: undefined }, ['evict']],
  ])('meets a pod that was put on the cordoned node %s', (_name, more, expected) => {
    const seen = slow(30, { createdAt: NOW + SECOND, ...more });
    expect(words(stepAfter(5 * SECOND, [hook], seen, {}, { phase: 'drained' }).actions)).toEqual(expected);
  });

  test.each([
    [59, true, {}, false],
    [60, true, {}, true],
    [1, false, {}, true],
    [1, true, { loadBalancerDelay: '0s' }, true],
    [20, true, { hookDeadline: '20s' }, true],
  ])(
    'after %is, with instance targets %s and %j, is completed: %s',
    (seconds, hasInstanceTargets, settings, isDone) => {
      const { actions } = stepAfter(seconds * SECOND, [hook], { hasInstanceTargets }, settings, { phase: 'drained' });
      expect(words(actions).includes('complete-hook')).toBe(isDone);
    },
  );
});
