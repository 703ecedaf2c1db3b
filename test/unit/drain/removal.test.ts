import { expect, test } from 'vitest';
import { beginRemoval } from '../../../lib/drain/removal-record.ts';
import { decideStep } from '../../../lib/drain/step.ts';
import { HOUR, MINUTE, SECOND } from '../../../lib/primitives/time.ts';
import { cause, cluster, group, HOOK, instance, NOW, node, pod, record, view, words } from '../builders.ts';

const SCALED = cluster({}, { scaling: true });
const WEB = pod('web');
const begun = beginRemoval(
  record([], { pool: 'general' }),
  [WEB],
  { reason: 'scale-down', floor: 1, patience: SCALED.scaling.scaleDown.evictionTimeout },
  NOW,
);
const drained = { ...begun, phase: 'drained', evictingSince: NOW } as const;
const called = (removal = {}) => ({
  ...drained,
  phase: 'terminating',
  removal: { ...begun.removal, calledAt: NOW, ...removal },
});
const step = (stored, seen = {}, now = NOW, config = SCALED) =>
  decideStep(view({ group: group('InService', { desired: 2 }), ...seen }), stored, config, now);

test('pods are evicted, the node is seen empty twice, and only then is it marked and removed', () => {
  expect(words(step(begun, { pods: [WEB] }).actions)).toEqual(['evict']);
  expect(words(step(begun).actions)).toEqual(['drained']);
  expect(step(drained)).toMatchObject({
    record: { phase: 'terminating', removal: { calledAt: NOW } },
    actions: [{ type: 'remove' }],
  });
});

test.each([
  ['drain-failed', { pods: [WEB, pod('late')] }, NOW, SCALED],
  ['do-not-disrupt', { pods: [{ ...WEB, protectedBy: 'a mark' }] }, NOW, SCALED],
  ['do-not-disrupt', { node: node({ protectedBy: 'a mark' }) }, NOW, SCALED],
  ['at-minimum', { group: group() }, NOW, SCALED],
  ['drain-failed', { volumes: [{ node: 'node-1', name: 'data' }] }, NOW + HOUR, SCALED],
  ['node-needed', {}, NOW, cluster()],
  [
    'node-needed',
    {},
    NOW,
    cluster({}, { scaling: true, pools: [{ name: 'general', nodeGroup: 'a', scaling: false }] }),
  ],
])('it is called off as %s (case %#)', (reason, seen, now, config) => {
  expect(step(begun, seen, now, config)).toMatchObject({ record: undefined, actions: [{ type: 'uncordon', reason }] });
});

test('refusals are borne for as long as other evictions go through', () => {
  const refused = { ...begun, evictingSince: NOW, blocked: [{ pod: 'shop/web', by: 'a budget' }] };
  const progressing = { ...refused, removal: { ...begun.removal, evictedAt: NOW + MINUTE } };
  const after = (stored) => words(step(stored, { pods: [WEB] }, NOW + 2 * MINUTE).actions);
  expect([after(refused), after(progressing)]).toEqual([['uncordon'], ['evict']]);
});

test.each([
  ['the group cannot be read', drained, { group: undefined }, NOW, 'waiting-for-instance'],
  ['a volume is attached', drained, { volumes: [{ node: 'node-1', name: 'data' }] }, NOW, 'waiting-for-volumes'],
  ['a controller asks for time', drained, { node: node({ delayedBy: 'a mark' }) }, NOW + MINUTE, 'waiting-for-release'],
  ['that time is up', drained, { node: node({ delayedBy: 'a mark' }) }, NOW + 2 * MINUTE, 'remove'],
  ['a call may still land', called(), {}, NOW + 29 * SECOND, 'waiting-for-instance'],
  ['a call has landed', called(), { group: group('Terminating') }, NOW + HOUR, 'waiting-for-instance'],
  ['a call was accepted', called({ accepted: true }), {}, NOW + MINUTE, 'waiting-for-instance'],
  ['a call has done nothing', called(), {}, NOW + 30 * SECOND, 'remove'],
  [
    'it has done nothing, and the pool may not scale down by now',
    called(),
    { group: group() },
    NOW + MINUTE,
    'uncordon',
  ],
  [
    'the instance is back from a warm pool',
    called({ accepted: true }),
    { instance: instance({ launchedAt: NOW + MINUTE }) },
    NOW + 2 * MINUTE,
    'uncordon',
  ],
])('when %s', (_when, stored, seen, now, expected) => {
  expect(words(step(stored, seen, now).actions)).toEqual([expected]);
});

test('an interruption takes the drain over, and the machine is replaced and not removed', () => {
  const { record: next, actions } = step(
    { ...begun, causes: [...begun.causes, cause('spot-interruption')] },
    { pods: [WEB] },
  );
  expect([next.removal, words(actions)]).toEqual([undefined, ['detach', 'evict']]);
});

test('our own hook, which the removal sets off, is completed without another call', () => {
  const stored = called({ accepted: true });
  const hooked = { ...stored, causes: [...stored.causes, cause('terminate-hook')], hooks: [{ ...HOOK, since: NOW }] };
  expect(words(step(hooked, { group: group('Terminating:Wait') }).actions)).toEqual([
    'complete-hook',
    'waiting-for-instance',
  ]);
});

test('maintenance that is weeks away outlasts a scale-down that is called off', () => {
  const later = cause('scheduled-maintenance', { startAt: NOW + 300 * HOUR, expiresAt: NOW + 301 * HOUR });
  const { record: next } = step({ ...begun, causes: [later, ...begun.causes] }, { pods: [pod('late')] });
  expect(next).toMatchObject({ phase: 'scheduled', causes: [later], removal: undefined });
});
