import fc from 'fast-check';
import { expect, test } from 'vitest';
import { applyRecord } from '../../../lib/drain/marks.ts';
import { cause, node, record, SEED } from '../builders.ts';

const EXCLUDE = 'node.kubernetes.io/exclude-from-external-load-balancers';
const OUT_OF_SERVICE = 'node.kubernetes.io/out-of-service';
const DRAINING = 'poolkeeper.dev/draining';
const inPhase = (overrides) => record([cause('spot-interruption')], overrides);

test.each([
  ['scheduled', true, false, [], false],
  ['queued', false, false, [], false],
  ['cordoned', true, true, [DRAINING], false],
  ['draining', false, true, [DRAINING], true],
  ['drained', true, true, [DRAINING, OUT_OF_SERVICE], true],
])('the marks of a %s node whose machine is off: %s', (phase, off, unschedulable, taints, excluded) => {
  const marked = applyRecord(node(), inPhase({ phase, off }));
  expect([marked.unschedulable, marked.taints.map(({ key }) => key), EXCLUDE in marked.labels]).toEqual([
    unschedulable,
    taints,
    excluded,
  ]);
  expect(marked.labels['poolkeeper.dev/drain']).toBe(phase);
});

test("whatever phases a node goes through, it is uncordoned as it was, others' marks included", () => {
  const nodes = fc.record({
    unschedulable: fc.boolean(),
    labels: fc.constantFrom({}, { team: 'a' }, { [EXCLUDE]: 'karpenter' }, { [EXCLUDE]: '' }),
    taints: fc.subarray([
      { key: 'gpu', effect: 'NoSchedule', unknownField: 1 },
      { key: OUT_OF_SERVICE, value: 'nodeshutdown', effect: 'NoExecute' },
    ]),
  });
  const phases = fc.array(
    fc.record({ phase: fc.constantFrom('scheduled', 'queued', 'cordoned', 'draining', 'drained'), off: fc.boolean() }),
  );
  fc.assert(
    fc.property(nodes, phases, (own, steps) => {
      const marked = steps.reduce((current, step) => applyRecord(current, inPhase(step)), node(own));
      expect(applyRecord(marked, undefined)).toEqual(node(own));
    }),
    SEED,
  );
});
