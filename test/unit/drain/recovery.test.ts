import { expect, test } from 'vitest';
import { applyRecord } from '../../../lib/drain/marks.ts';
import { findMissedHooks } from '../../../lib/drain/recovery.ts';
import { cause, group, HOOK, NOW, node, record, settings } from '../builders.ts';

const hooks = [
  { name: HOOK.name, transition: 'terminate' },
  { name: 'poolkeeper-join', transition: 'launch' },
  { name: 'theirs', transition: 'terminate' },
];
const recorded = applyRecord(node(), record([cause('terminate-hook')], { hooks: [{ ...HOOK, since: NOW }] }));

test.each([
  ['InService', [], {}, []],
  ['Terminating:Wait', [], {}, [[HOOK.name, false]]],
  ['Terminating:Proceed', [], {}, []],
  ['Terminating:Wait', [recorded], {}, []],
  ['Terminating:Wait', [], { policies: { terminateHook: 'ignore' } }, []],
  ['Pending:Wait', [], {}, [['poolkeeper-join', false]]],
  ['Warmed:Pending:Wait', [], {}, [['poolkeeper-join', true]]],
])('the missed hooks of a member that is %s (case %#)', (lifecycle, nodes, interruptions, expected) => {
  const missed = findMissedHooks([group(lifecycle, { hooks })], nodes, settings(interruptions), NOW);
  expect(missed.map(({ hook, warm }) => [hook.name, warm])).toEqual(expected);
});
