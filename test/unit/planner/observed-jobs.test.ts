import { expect, test } from 'vitest';
import { previewAll } from '../../../lib/planner/preview.ts';
import { World } from '../world.ts';

/** A pool to decommission, whose pod needs a node of the other, and a pending pod. */
function handOver(mode: object) {
  const world = new World({ discover: true }, { mode, orphans: { after: '0s' } })
    .pool('legacy', { config: { decommission: true }, group: { max: 2 } })
    .pool('general');
  world.node('legacy', { name: 'empty', unschedulable: true });
  world.pods(1, { cpu: '4' }, { on: world.node('legacy', { name: 'busy' }) });
  world.pods(1, { cpu: '4' });
  const list = (status: string) =>
    previewAll(world.snapshot, world.config, world.now)
      .filter((entry) => entry.status === status && ['grow', 'cordon'].includes(entry.action))
      .map(({ action, node, size }) => `${action} ${node ?? size.to}`);
  return { world, list };
}

test.each([
  [{ interruptions: 'observe' }, ['grow 1', 'cordon empty'], []],
  [{ scaling: 'observe' }, ['cordon empty'], ['grow 1']],
  [{ retirement: 'observe' }, ['grow 1'], ['cordon empty']],
  [{ scaling: 'observe', retirement: 'observe' }, [], ['grow 1', 'cordon empty']],
])('with %j, a pass does %j and only reports %j', (mode, planned, observed) => {
  const { list } = handOver(mode);
  expect([list('planned'), list('observed')]).toEqual([planned, observed]);
});

test('a discovered pool is no orphan while scaling observes', () => {
  const { world } = handOver({ scaling: 'observe' });
  const tags = { 'k8s.io/cluster-autoscaler/enabled': 'true', 'k8s.io/cluster-autoscaler/prod': 'owned' };
  world.pool('found', { listed: false, group: { tags }, resource: { owner: 'poolkeeper' } });
  world.pool('lost', { listed: false, resource: { owner: 'poolkeeper' } });
  expect([world.decide().about('found'), world.decide().about('lost')]).toEqual([[], ['emptied']]);
});

test('what would block a job that observes is not blocked', () => {
  const { world } = handOver({ retirement: 'observe' });
  world.pods(1, {}, { on: 'busy', protectedBy: 'a mark' });
  const entries = previewAll(world.snapshot, world.config, world.now);
  expect(entries.filter(({ reason }) => reason === 'do-not-disrupt').map(({ status }) => status)).toEqual(['held']);
});
