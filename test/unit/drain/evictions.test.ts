import fc from 'fast-check';
import { expect, test } from 'vitest';
import { decideEvictions } from '../../../lib/drain/evictions.ts';
import { NOW, pod, SEED } from '../builders.ts';

const TERMS = {
  reason: 'spot-interruption',
  kubelet: 'ready',
  deadline: undefined,
  deleteBlockedPods: true,
  findHold: () => undefined,
  hasReturned: ({ name }) => name === 'successor',
};
const decide = (pods, terms = {}) => decideEvictions(pods, { ...TERMS, ...terms }, NOW);
const evictions = (pods, terms = {}) => decide(pods, terms).actions.filter(({ type }) => type === 'evict');

const web = pod('web');
const dns = pod('dns', { priority: 2_000_000_000 });
const cni = pod('cni', { priority: 2_000_001_000 });
const leaving = (since: number) => pod('leaving', { goneBy: NOW - since });

test.each([
  ['ordinary pods go first', [cni, dns, web], {}, ['web'], false],
  ['a tier waits until the one before is gone', [dns, leaving(0)], {}, [], false],
  ['node-critical pods go last', [cni, dns], {}, ['dns'], false],
  ['a stuck pod holds nothing up', [dns, leaving(61_000)], {}, ['dns'], false],
  ['a last call comes before its tier', [cni, web], { deadline: NOW + 35_000 }, ['cni', 'web'], false],
  ['tiers mean nothing to a dead kubelet', [cni, web], { kubelet: 'silent' }, ['cni', 'web'], false],
  ['a silent kubelet gets the grace period', [leaving(-30_000)], { kubelet: 'silent' }, [], false],
  ['a silent kubelet gets no more than that', [leaving(1)], { kubelet: 'silent' }, [], true],
  ['a machine that is off is not waited for', [leaving(-30_000)], { kubelet: 'off' }, [], true],
  ['an unready kubelet gets the grace period', [leaving(-1)], { kubelet: 'unready' }, [], false],
  ['an unready kubelet gets no more than that', [leaving(1)], { kubelet: 'unready' }, [], true],
  [
    "the node's own pods stay",
    [pod('a', { kind: 'daemon' }), pod('b', { kind: 'mirror' }), pod('c', { finished: true })],
    {},
    [],
    true,
  ],
  ['a pod that tolerates the cordon is evicted', [pod('a', { toleratesCordon: true })], {}, ['a'], false],
  ['its successor is not', [pod('successor', { toleratesCordon: true })], {}, [], true],
])('%s', (_name, pods, terms, evicted, empty) => {
  expect(evictions(pods, terms).map((action) => action.pod.name)).toEqual(evicted);
  expect(decide(pods, terms).empty).toBe(empty);
});

test.each([
  [30, 36, undefined, undefined],
  [30, 35, undefined, 30],
  [30, 12, 12, 12],
  [600, 120, 120, 120],
  [30, 0.5, 1, 1],
  [0, 4, undefined, 1],
  [30, -5, undefined, 30],
])(
  'a grace of %is with %ds left is evicted with %s and deleted with %s',
  (graceSeconds, left, evictWith, deleteWith) => {
    const [eviction] = evictions([pod('web', { graceSeconds })], { deadline: NOW + left * 1000 });
    expect([eviction.graceSeconds, eviction.orDeleteWithin]).toEqual([evictWith, deleteWith]);
  },
);

test('the next last call is that of the pod with the longest grace period', () => {
  expect(decide([web, pod('db', { graceSeconds: 60 })], { deadline: NOW + 120_000 }).nextLastCall).toBe(NOW + 55_000);
});

test('a stuck pod is reported with its finalizers', () => {
  expect(decide([{ ...leaving(61_000), finalizers: ['example.com/backup'] }]).actions).toMatchObject([
    { reason: 'pod-stuck', detail: 'finalizers: example.com/backup' },
  ]);
});

test('only workloads go, and a budget is overridden only at a last call, never with grace 0', () => {
  const pods = fc.array(
    fc.record({
      kind: fc.constantFrom('ordinary', 'daemon', 'mirror'),
      priority: fc.constantFrom(0, 2_000_000_000, 2_000_001_000),
      graceSeconds: fc.nat(200),
    }),
  );
  const terms = fc.record({
    deadline: fc.option(fc.integer({ min: NOW - 60_000, max: NOW + 300_000 }), { nil: undefined }),
    holdsUntil: fc.integer({ min: NOW - 60_000, max: NOW + 60_000 }),
    deleteBlockedPods: fc.boolean(),
    kubelet: fc.constantFrom('ready', 'unready', 'silent'),
  });
  fc.assert(
    fc.property(pods, terms, (specs, given) => {
      const all = specs.map((spec, index) => pod(`pod-${index}`, spec));
      const evicted = evictions(all, given);
      const isLastCall = ({ graceSeconds }) =>
        given.deadline !== undefined && NOW >= given.holdsUntil && given.deadline - NOW <= (graceSeconds + 5) * 1000;
      for (const each of all) {
        const eviction = evicted.find((action) => action.pod === each);
        if (each.kind !== 'ordinary') expect(eviction).toBeUndefined();
        else expect(eviction?.orDeleteWithin !== undefined).toBe(given.deleteBlockedPods && isLastCall(each));
        expect([eviction?.orDeleteWithin, eviction?.graceSeconds]).not.toContain(0);
      }
    }),
    SEED,
  );
});
