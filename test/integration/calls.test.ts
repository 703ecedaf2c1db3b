import { describe } from 'vitest';
import { spotWarning } from '../sandbox/aws/events.ts';
import type { Cluster } from '../sandbox/cluster.ts';
import { until } from '../sandbox/until.ts';
import { STOPPED, test } from './fixture.ts';

/** The calls of one batch of three warnings, on nodes of two pods each, until the nodes are drained. */
async function callsToDrain(cluster: Cluster, size: number) {
  const doomed = (await cluster.machines.group(size, { capacityRebalance: true })).slice(0, 3);
  for (const { id, node } of doomed)
    for (const name of ['a', 'b'])
      await cluster.workloads.pod(`${id}-${name}`, node, { spec: { terminationGracePeriodSeconds: 0 } });
  const { send, pollers, logs, peek, queues } = await cluster.deploy(STOPPED);
  for (const { id } of doomed) await send(spotWarning(id));
  await pollers.interruption.pollOnce();
  while (logs({ action: 'drained' }).length < doomed.length) {
    await until('the steps are due together', async () => (await peek(queues.work)).length === doomed.length);
    await pollers.work.pollOnce();
  }
  const isWholeListing = ({ query }) => query.has('limit') && !query.get('fieldSelector')?.includes('spec.nodeName=');
  return {
    kube: cluster.kube.calls.length,
    aws: cluster.aws.calls.length,
    whole: cluster.kube.calls.filter(isWholeListing).length,
  };
}

describe.concurrent('a drain', () => {
  test('makes the same calls in a cluster of any size', async ({ cluster, other, expect }) => {
    const [small, large] = await Promise.all([callsToDrain(cluster, 3), callsToDrain(other, 12)]);

    // Kubernetes: for each node 12 and its evictions, for each of the three batches the pauses, and discovery once.
    // AWS: for each node two steps queued, and the first steps together; the instances and the group once, and each function's credentials.
    expect(small).toEqual({ kube: 3 * (12 + 2) + 3 + 1, aws: 3 * 2 + 1 + 1 + 1 + 2, whole: 0 });
    expect(large).toEqual(small);
  });

  test.for([
    ['replaced by AWS', true, 1],
    ['detached', false, 2],
  ] as const)(
    'looks again at a drained node from the cache, unless it may have to end it (%s)',
    async ([, capacityRebalance, consistent], { cluster, expect }) => {
      const [machine] = await cluster.machines.group(1, { capacityRebalance });
      const { send } = await cluster.deploy();

      await send(spotWarning(machine.id));
      await cluster.reaches(machine, 'drained');
      const listings = () => cluster.kube.calls.filter(({ path }) => path === '/api/v1/pods');
      await until('the node has been looked at again', () => listings().length >= 3);

      expect(
        listings()
          .slice(0, 3)
          .filter(({ query }) => !query.has('resourceVersion')),
      ).toHaveLength(consistent);
    },
  );

  test("does not take a cache's word that the node is empty", async ({ cluster, expect }) => {
    const [machine] = await cluster.machines.group(1);
    await cluster.workloads.pod('web', machine.node);
    const stale = { status: 200, body: JSON.stringify({ items: [], metadata: {} }) };
    cluster.kube.inject(({ query }) => query.get('resourceVersion') === '0', stale);
    const { send, logged, logs } = await cluster.deploy();

    await send(spotWarning(machine.id));
    await logged({ action: 'drained' });

    expect(
      logs({ status: 'done' })
        .map(({ action }) => action)
        .slice(-2),
    ).toEqual(['evict', 'drained']);
    expect(await cluster.workloads.namesOn(machine.node)).toEqual([]);
  });
});
