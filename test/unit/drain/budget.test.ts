import fc from 'fast-check';
import { expect, test } from 'vitest';
import { findRecord } from '../../../lib/cluster/formats/drain-record.ts';
import { countSlots } from '../../../lib/drain/budget.ts';
import { applyRecord } from '../../../lib/drain/marks.ts';
import { decideStep } from '../../../lib/drain/step.ts';
import { cause, cluster, NOW, node, record, SEED, settings, view } from '../builders.ts';

const DRAIN = { policies: { rebalance: 'drain' } };
const machines = (count: number, overrides = {}) =>
  Array.from({ length: count }, (_, index) => node({ name: `node-${index}`, ...overrides }));
const queued = (overrides = {}) => record([cause('rebalance-recommendation', overrides)], { phase: 'queued' });

test.each([
  [1, 0, '10%', 1],
  [29, 0, '10%', 2],
  [3, 100, '10%', 1],
  [10, 0, '50%', 5],
  [10, 0, 3, 3],
])('%i machines and %i Fargate nodes under a budget of %s allow %i', (ec2, fargate, budget, allowed) => {
  expect(countSlots([...machines(ec2), ...machines(fargate, { compute: 'fargate' })], settings({ budget }))).toBe(
    allowed,
  );
});

test('a slot is not taken for an interruption that is about to expire', () => {
  const slotWith = (left: number) =>
    decideStep(view(), queued({ expiresAt: NOW + left }), cluster(DRAIN), NOW).record.slot;
  expect([slotWith(600_000), slotWith(60_000)]).toEqual(['claimed', undefined]);
});

test('however steps interleave, the budget is never exceeded, and in the end it is used', () => {
  const COUNT = 5;
  // A move is one node's next act: its event arrives, it lists the cluster, or it writes what it decided from that.
  const moves = fc.array(fc.nat(COUNT - 1), { minLength: 30, maxLength: 80 });
  const eventTimes = fc.array(fc.nat(3), { minLength: COUNT, maxLength: COUNT });
  const limits = [1, 2].map((budget) => cluster({ ...DRAIN, budget }));
  fc.assert(
    fc.property(moves, eventTimes, fc.constantFrom(...limits), (order, ages, limit) => {
      const nodes = machines(COUNT);
      const decided = new Map();
      const move = (index: number) => {
        const own = nodes[index];
        if (!own.drain) nodes[index] = applyRecord(own, queued({ since: NOW - ages[index] }));
        else if (!decided.has(index))
          decided.set(index, decideStep(view({ node: own, nodes }), findRecord(own), limit, NOW).record);
        else {
          nodes[index] = applyRecord(own, decided.get(index));
          decided.delete(index);
        }
      };
      const cordoned = () => nodes.filter(({ unschedulable }) => unschedulable).length;
      const fairEnding = Array.from({ length: COUNT * 14 }, (_, turn) => turn % COUNT);
      for (const index of [...order, ...fairEnding]) {
        move(index);
        expect(cordoned()).toBeLessThanOrEqual(limit.interruptions.budget.nodes);
      }
      expect(cordoned()).toBe(limit.interruptions.budget.nodes);
    }),
    SEED,
  );
});
