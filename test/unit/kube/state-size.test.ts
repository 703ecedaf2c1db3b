import { expect, test } from 'vitest';
import { encodePoolState, readPoolState } from '../../../lib/cluster/formats/pool-state.ts';
import { toStateKey } from '../../../lib/kube/state.ts';
import { fitState, isOverLimit, measureState, STATE_LIMIT } from '../../../lib/kube/state-size.ts';
import { NOW } from '../builders.ts';

const template = {
  labels: { big: 'x'.repeat(100_000) },
  zoneLabels: [],
  taints: [],
  capacity: {},
  allocatable: {},
  attachLimits: {},
};
const learned = { definition: 'first', template };
const keyed = (names: string, state: object) =>
  Object.fromEntries([...names].map((name) => [toStateKey(name), encodePoolState({ version: 1, ...state })]));
const keysOf = (names: string) => new Set([...names].map(toStateKey));

test('the templates of pools that are gone are dropped first, no more than it takes, and nothing else', () => {
  const data = {
    ...keyed('abcd', { learned, writtenAt: NOW - 1 }),
    ...keyed('wxy', { learned, writtenAt: NOW, scaledUpAt: NOW }),
  };
  const fitted = { ...data, ...fitState(data, keyed('ef', { learned }), keysOf('abcdef')) };
  const states = [...'abcdefwxy'].map((name) => readPoolState(fitted[toStateKey(name)], name));
  expect(states.map((state) => Number('learned' in state)).join('')).toBe('111111001');
  expect(states.at(-3).scaledUpAt).toBe(NOW);
  expect(measureState(fitted)).toBeLessThanOrEqual(STATE_LIMIT);
});

test("open work, pauses, newer formats and others' keys are never dropped", () => {
  const kept = {
    ...keyed('a', { sleep: { min: 0, reverts: 0 } }),
    [toStateKey('b')]: '{"version":2}',
    pauses: '{"version":1}',
    theirs: 'x'.repeat(STATE_LIMIT),
  };
  const data = { ...kept, ...keyed('c', { scaledUpAt: NOW }) };
  expect(fitState(data, {}, keysOf(''))).toEqual({ [toStateKey('c')]: null });
  expect([isOverLimit(data, keysOf('')), isOverLimit(keyed('abcdefghij', { learned }), keysOf(''))]).toEqual([
    true,
    false,
  ]);
});
