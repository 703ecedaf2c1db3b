import { describe, expect, test } from 'vitest';
import { beginRemoval } from '../../../lib/drain/removal-record.ts';
import { decideStep } from '../../../lib/drain/step.ts';
import { toEntry } from '../../../lib/planner/plan.ts';
import { HOUR, MINUTE, SECOND } from '../../../lib/primitives/time.ts';
import { cause, cluster, group, instance, NOW, node, pod, record, view, words } from '../builders.ts';

const configured = (retirement = {}) => cluster({ policies: { rebalance: 'replace' } }, { scaling: true, retirement });

/** Each way in which Poolkeeper ends a machine itself, as its drain is evicting. */
function draining(way: string, pods = []) {
  const terms = { reason: way, floor: 0, patience: HOUR };
  const replacing = record([cause('rebalance-recommendation', { policy: 'replace', expiresAt: NOW + 9 * HOUR })], {
    slot: 'held',
    replacement: { method: 'detach', requested: true },
  });
  return { ...(way === 'replace' ? replacing : beginRemoval(record([]), pods, terms, NOW)), evictingSince: NOW };
}

/** Takes a step at each of the times, and returns the last one's entries. */
function stepsAt(times: number[], stored, seen = {}, config = configured()) {
  const steps = [];
  for (const time of times) steps.push(decideStep(view(seen), steps.at(-1)?.record ?? stored, config, NOW + time));
  const { actions } = steps.at(-1);
  const ends = steps.some((step) => step.actions.some(({ type }) => type === 'remove' || type === 'terminate'));
  return {
    ends,
    actions,
    blocked: actions.map((each) => toEntry({}, each, 'done')).filter(({ status }) => status === 'blocked'),
  };
}

describe.each(['scale-down', 'decommission', 'replace'])('%s', (way) => {
  test('waits out the grace period on a kubelet that has fallen silent', () => {
    const stopping = pod('job', { graceSeconds: 7200, goneBy: NOW + 2 * HOUR });
    const seen = { pods: [stopping], node: node({ kubelet: 'silent', kubeletSince: NOW }) };
    const endsAt = (time: number) => stepsAt([time, time], draining(way, [stopping]), seen).ends;
    expect([endsAt(849 * SECOND), endsAt(2 * HOUR), endsAt(2 * HOUR + SECOND)]).toEqual([false, false, true]);
  });

  test('waits for a volume that never detaches, but not for ever', () => {
    const seen = { volumes: [{ node: 'node-1', name: 'gone' }] };
    const endsAt = (time: number) => stepsAt([0, time, time], draining(way), seen).ends;
    expect([endsAt(6 * MINUTE), endsAt(7 * MINUTE)]).toEqual([false, true]);
  });

  test('gives load balancers a minute', () => {
    const endsAt = (time: number) => stepsAt([time, time], draining(way), { hasInstanceTargets: true }).ends;
    expect([endsAt(59 * SECOND), endsAt(MINUTE)]).toEqual([false, true]);
  });

  test.each([
    ['another Node names', { nodes: [node(), node({ name: 'renamed' })] }],
    ['is tagged for another cluster', { instance: instance({ clusters: ['other'] }) }],
  ])('ends no instance that %s', (_name, seen) => {
    expect(stepsAt([0, 0], draining(way), seen)).toMatchObject({
      ends: false,
      blocked: [{ reason: 'instance-in-doubt' }],
    });
  });

  test('ends no instance that EC2 does not tell of', () => {
    expect(stepsAt([0, 0], draining(way), { instance: undefined }).ends).toBe(false);
  });
});

describe('a pod that would be lost, or would come back', () => {
  const FORCING = configured({ forceAfter: '5m' });

  test.each([
    ['pod-not-replicated', pod('bare', { controller: undefined })],
    ['pod-would-return', pod('agent', { toleratesCordon: true, safeToEvict: true })],
  ])('is kept as %s until forceAfter, and without that has its node uncordoned', (reason, kept) => {
    const wordsAt = (time: number, way: string, config) =>
      words(stepsAt([time], draining(way, [kept]), { pods: [kept] }, config).actions);
    expect(wordsAt(4 * MINUTE, 'decommission', FORCING)).toEqual([reason]);
    expect(wordsAt(5 * MINUTE, 'decommission', FORCING)).toEqual(['evict']);
    expect(wordsAt(5 * MINUTE, 'decommission', configured())).toEqual(['uncordon']);
    expect(wordsAt(5 * MINUTE, 'scale-down', FORCING)).toEqual(['uncordon']);
  });

  test('is evicted once more as its machine is ended, after forceAfter', () => {
    const [first, next] = ['first', 'next'].map((name) => pod(name, { toleratesCordon: true }));
    const { actions } = stepsAt([5 * MINUTE, 5 * MINUTE], draining('decommission', [first]), { pods: [next] }, FORCING);
    expect(words(actions)).toEqual(['pod-tolerates-cordon', 'evict', 'remove']);
  });

  test.each(['decommission', 'replace'])('blocks a %s once its operator has put it back', (way) => {
    const seen = { pods: [pod('next', { boundBy: 'an-operator', createdAt: NOW + SECOND })] };
    expect(stepsAt([MINUTE, MINUTE], draining(way), seen)).toMatchObject({
      ends: false,
      blocked: [{ reason: 'pod-would-return', target: 'shop/next', fix: expect.any(String) }],
    });
  });
});

test.each([
  [
    'a replacement',
    { ...draining('replace'), evictingSince: undefined, cordonedAt: NOW },
    { group: group(null) },
    15 * MINUTE,
  ],
  ['an instance on standby', draining('decommission'), { group: group('Standby') }, HOUR],
  ['a hook that is never over', record([cause('terminate-hook')]), { group: group('Terminating:Retained') }, HOUR],
])('the wait for %s comes to be blocked', (_name, stored, seen, time) => {
  const blockedAt = (at: number) => stepsAt([0, at], stored, seen).blocked.map(({ fix }) => typeof fix);
  expect([blockedAt(time - 1), blockedAt(time)]).toEqual([[], ['string']]);
});
