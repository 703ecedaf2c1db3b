import { expect, test } from 'vitest';
import { PricedWorld } from '../priced-world.ts';

const STAYS = { protectedBy: 'karpenter.sh/do-not-disrupt' };

/** The pods fit on the two nodes that stay only if the large one comes back first. */
function setUp(overrides = {}) {
  const scaleDown = { after: '0s', delayAfterScaleUp: '0s', utilization: 0.01 };
  const world = new PricedWorld({ scaleDown, consolidation: { after: '0s' } }).offer('c6i.2xlarge');
  for (const cpu of ['3900m', '5900m']) world.pods(1, { cpu }, { on: world.machine('c6i.2xlarge'), ...STAYS });
  const on = world.machine('c6i.2xlarge');
  for (const cpu of ['1', '1', '4']) world.pods(1, { cpu }, { on, ...overrides });
  return world;
}

test("a move counts on a ReplicaSet's pods coming back largest first", () => {
  const world = setUp();
  expect([world.settle(), world.types.length, world.stranded]).toEqual([true, 2, 0]);
});

test('it does not for pods that are replaced only once they are gone', () => {
  const world = setUp({ controller: 'StatefulSet' });
  expect(world.decide().plan.consolidation).toBeUndefined();
});

test('nor for those that a PodDisruptionBudget lets go only later', () => {
  const world = setUp();
  const [large] = world.snapshot.pods.slice(-1);
  world.snapshot.pods.push({ ...large, name: 'twin', uid: 'twin' });
  world.pods(1, { cpu: '3900m' }, { on: world.machine('c6i.2xlarge'), ...STAYS });
  expect(world.decide().removed).toEqual([large.node]);

  for (const pod of world.snapshot.pods.filter(({ requirements }) => requirements === large.requirements))
    pod.labels = { app: 'large' };
  const selector = [{ key: 'app', operator: 'In', values: ['large'] }];
  world.scalingData.podDisruptionBudgets.push({ namespace: 'shop', name: 'large', selector, allowed: 1 });
  expect(world.decide().plan.consolidation).toBeUndefined();
});

test('nor for a critical pod, which is evicted last and would then preempt another', () => {
  const world = setUp();
  world.snapshot.pods.at(-1).priority = 2_000_000_000;
  expect(world.decide().plan.consolidation).toBeUndefined();
});
