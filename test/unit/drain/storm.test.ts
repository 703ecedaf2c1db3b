import { expect, test } from 'vitest';
import { computeStormDue, findStorm } from '../../../lib/drain/storm.ts';
import { SECOND } from '../../../lib/primitives/time.ts';
import { cause, event, instance, NOW, pod, record } from '../builders.ts';

const SPOT = cause('spot-interruption');
const arrive = (count: number, reason, deadline = NOW + SECOND) =>
  Array.from({ length: count }, () => ({ instance: instance(), events: [{ ...event(reason), deadline }] }));

test.for([
  ['five spot warnings', arrive(5, 'spot-interruption'), 5],
  ['four', arrive(4, 'spot-interruption'), 0],
  ['five whose notice is over', arrive(5, 'spot-interruption', NOW), 0],
  ['ten hooks', arrive(10, 'terminate-hook'), 0],
  ['five warnings among rebalances', [...arrive(5, 'spot-interruption'), ...arrive(5, 'rebalance-recommendation')], 5],
])('the storm in %s', ([, arrivals, size]) => {
  expect(findStorm(arrivals, NOW)).toHaveLength(size);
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
