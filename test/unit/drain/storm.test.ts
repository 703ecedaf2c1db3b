import { expect, test } from 'vitest';
import { applyRecord } from '../../../lib/drain/marks.ts';
import { decideStep } from '../../../lib/drain/step.ts';
import { computeStormDue, findStorm, mayWriteLater, resumeRecord } from '../../../lib/drain/storm.ts';
import { MINUTE, SECOND } from '../../../lib/primitives/time.ts';
import { cause, cluster, event, group, HOOK, instance, NOW, node, pod, record, view } from '../builders.ts';

const SPOT = cause('spot-interruption');
const arrive = (count: number, reason) =>
  Array.from({ length: count }, () => ({ instance: instance(), events: [event(reason)] }));

test.for([
  ['five spot warnings', arrive(5, 'spot-interruption'), 5],
  ['four', arrive(4, 'spot-interruption'), 0],
  ['ten hooks', arrive(10, 'terminate-hook'), 0],
  ['five warnings among rebalances', [...arrive(5, 'spot-interruption'), ...arrive(5, 'rebalance-recommendation')], 5],
])('the storm in %s', ([, arrivals, size]) => {
  expect(findStorm(arrivals)).toHaveLength(size);
});

test.for([
  ['first evictions', {}, true],
  ['evictions that are tried again', { stored: { evictingSince: NOW } }, false],
  ['no pods', { seen: { pods: [] } }, false],
  ['a detachment', { seen: { group: group() } }, false],
  ['a hook', { stored: { hooks: [{ ...HOOK, since: NOW, heartbeatAt: NOW }] } }, false],
  ['a last call', { now: NOW + 100 * SECOND }, false],
  ['a deadline that is past', { now: NOW + 3 * MINUTE }, false],
  ['a machine that is off', { seen: { instance: instance({ state: 'stopped' }) } }, false],
  ['a cordon that someone has removed', { edit: { unschedulable: false } }, false],
  ['a cause that may pass', { stored: { causes: [cause('rebalance-recommendation')], slot: 'held' } }, false],
])('whether a step with %s may leave its write to the next', ([, { stored, seen, edit, now = NOW }, expected]) => {
  const before = record([SPOT], stored);
  const marked = { ...applyRecord(node(), before), ...edit };
  const own = view({
    node: marked,
    pods: [pod('web')],
    group: group('InService', { capacityRebalance: true }),
    ...seen,
  });
  const step = decideStep(own, before, cluster({ policies: { rebalance: 'drain' } }), now);

  expect(mayWriteLater(marked, before, step, now)).toBe(expected);
});

test.for([
  ['the same drain', {}, true],
  ['another instance under the same name', { instanceId: 'i-2' }, false],
  ['an earlier drain', { cordonedAt: NOW - MINUTE }, false],
])('whether the unwritten record of %s is taken up', ([, changes, expected]) => {
  const stored = record([SPOT], { cordonedAt: NOW });
  const unwritten = { ...stored, step: 2, ...changes };

  expect(resumeRecord(stored, unwritten)).toBe(expected ? unwritten : stored);
});

test.for([
  ['all are told to stop', ['done', 'done'], NOW, 5],
  ['one is refused', ['done', 'blocked'], NOW, 2],
  ['one waits for its tier', ['done'], NOW, 2],
  ['the deadline is near', ['done', 'done'], NOW + 117 * SECOND, 2],
])('the seconds until the next look at pods of which %s', ([, results, now, seconds]) => {
  const pods = [pod('a'), pod('b')];
  const outcomes = results.map((result, index) => ({ action: { type: 'evict', pod: pods[index] }, result }));

  expect(computeStormDue(record([SPOT], { due: now + 2 * SECOND }), pods, outcomes, now)).toBe(now + seconds * SECOND);
});
