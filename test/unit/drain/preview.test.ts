import { expect, test } from 'vitest';
import { previewEvents } from '../../../lib/planner/drain-preview.ts';
import { cluster, event, group, instance, NOW, node, pod } from '../builders.ts';

const numbers = [1, 2, 3];
const snapshot = {
  version: 1,
  cluster: 'prod',
  takenAt: NOW,
  nodes: numbers.map((n) => node({ name: `node-${n}`, instanceId: `i-${n}` })),
  instances: numbers.map((n) => instance({ id: `i-${n}` })),
  pods: [pod('web')],
  groups: [group('Terminating:Wait')],
  volumes: [],
};
const preview = (events, config = cluster()) =>
  previewEvents(snapshot, events, config, NOW).map(
    ({ node: name, action, reason }) => `${name} ${action === 'hold' ? reason : action}`,
  );

test('a preview spends the budget as the real steps would', () => {
  const wave = numbers.map((n) => event('rebalance-recommendation', { instanceId: `i-${n}` }));
  expect(preview(wave, cluster({ policies: { rebalance: 'drain' } })).sort()).toEqual([
    'node-1 cordon',
    'node-1 evict',
    'node-1 record',
    'node-2 record',
    'node-2 waiting-for-budget',
    'node-3 record',
    'node-3 waiting-for-budget',
  ]);
});

test('a preview of a hook on an empty node goes as far as its completion', () => {
  expect(preview([event('terminate-hook', { instanceId: 'i-2' })])).toEqual([
    'node-2 record',
    'node-2 cordon',
    'node-2 drained',
    'node-2 heartbeat',
    'node-2 complete-hook',
  ]);
});
