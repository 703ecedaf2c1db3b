import { expect, test } from 'vitest';
import { buildRbacManifests } from '../../../infra/rbac.ts';
import { cluster } from '../builders.ts';

const all = (policy: string) => ({
  policies: Object.fromEntries(Object.keys(cluster().interruptions.policies).map((kind) => [kind, policy])),
});

const WEB = {
  name: 'web',
  target: { apiVersion: 'apps/v1', kind: 'Deployment', namespace: 'shop', name: 'web' },
  max: 3,
};
const OBSERVING = { interruptions: 'observe', scaling: 'observe', retirement: 'observe', workloads: 'observe' };
const only = (job: string) =>
  cluster({}, { scaling: true, workloads: [WEB], mode: { ...OBSERVING, [job]: 'enforce' } });

const PAUSES = ['configmaps', 'configmaps'];
const HOME = ['configmaps', 'leases', 'configmaps', 'leases'];

test.each([
  ['the defaults', cluster(), ['nodes', 'pods/eviction', 'pods', 'nodeclaims', 'events', ...PAUSES]],
  [
    'no deletions',
    cluster({ deleteBlockedPods: false }),
    ['nodes', 'pods/eviction', 'nodeclaims', 'events', ...PAUSES],
  ],
  [
    'no warnings',
    cluster({ policies: { spot: 'notify', capacityReservation: 'ignore' } }),
    ['nodes', 'pods/eviction', 'pods', 'events', ...PAUSES],
  ],
  ['cordons', cluster(all('cordon')), ['nodes', 'events', ...PAUSES]],
  ['notify', cluster(all('notify')), ['events', ...PAUSES]],
  ['interruptions off', cluster(false), PAUSES],
  [
    'only scale-ups',
    cluster(false, { scaling: { scaleDown: false }, retirement: false }),
    ['nodes', 'events', ...HOME],
  ],
  [
    'retirement',
    cluster(false, { retirement: true }),
    ['nodes', 'pods/eviction', 'nodeclaims', 'nodepools', 'events', ...HOME],
  ],
  [
    'deletion and force',
    cluster(false, { orphans: { delete: true }, retirement: { forceAfter: '1h' } }),
    ['nodes', 'pods/eviction', 'pods', 'nodeclaims', 'nodepools', 'nodepools', 'ec2nodeclasses', 'events', ...HOME],
  ],
  [
    'sleep',
    cluster(false, { sleep: [{ start: '0 20 * * *', duration: '1h' }] }),
    ['nodes', 'pods/eviction', 'pods', 'nodeclaims', 'nodepools', 'events', ...HOME],
  ],
  ['no job but workloads enforcing', only('workloads'), ['horizontalpodautoscalers', 'deployments/scale', ...PAUSES]],
  [
    'no job but interruptions enforcing',
    only('interruptions'),
    ['nodes', 'pods/eviction', 'pods', 'nodeclaims', 'events', ...PAUSES],
  ],
  ['no job but scaling enforcing', only('scaling'), ['nodes', 'pods/eviction', 'events', ...HOME]],
  [
    'no job but retirement enforcing',
    only('retirement'),
    ['nodes', 'pods/eviction', 'nodeclaims', 'nodepools', 'events', ...HOME],
  ],
  ['observed scaling', cluster({}, { mode: 'observe', scaling: true }), []],
  ['observe mode', cluster({}, { mode: 'observe' }), []],
])('what may be written with %s', (_name, config, expected) => {
  const rules = buildRbacManifests('poolkeeper', [config]).flatMap((manifest) => manifest.rules ?? []);
  const writing = rules.filter(({ verbs }) => verbs.some((verb) => !['get', 'list'].includes(verb)));
  expect(writing.map(({ resources }) => resources[0])).toEqual(expected);
});
