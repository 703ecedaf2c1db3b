import { describe } from 'vitest';
import { applyActions } from '../../lib/controllers/execute/drain.ts';
import { listPods } from '../../lib/kube/pods.ts';
import { spotWarning } from '../sandbox/aws/events.ts';
import type { Cluster } from '../sandbox/cluster.ts';
import { Driver } from '../sandbox/driver.ts';
import { DRAIN_MARKS, isAction, isEviction, marksOf, OUTAGE, STOPPED, test } from './fixture.ts';

const AT_ONCE = { spec: { terminationGracePeriodSeconds: 0 } };
const UNDONE = { metadata: { annotations: null }, spec: { unschedulable: null } };
const isFromCache = ({ path, query }) => path === '/api/v1/nodes' && query.get('resourceVersion') === '0';

async function prepareStorm(cluster: Cluster, size: number, capacityRebalance = true) {
  const machines = await cluster.machines.group(size, { capacityRebalance });
  await Promise.all(machines.map(({ id, node }) => cluster.workloads.pod(id, node, AT_ONCE)));
  const driver = new Driver(cluster);
  return {
    machines,
    driver,
    warn: () => driver.receive(...machines.map(({ id }) => spotWarning(id))),
    listPhases: async () =>
      (await Promise.all(machines.map((each) => cluster.record(each)))).map((each) => each?.phase),
  };
}

/** Has the API server's cache of Nodes stand still as of now. */
async function freezeCache({ admin, kube, name }: Cluster) {
  const listing = await admin.get(`/api/v1/nodes?labelSelector=sandbox.poolkeeper.dev/cluster=${name}`);
  kube.inject(isFromCache, { status: 200, body: JSON.stringify(listing) });
}

describe.concurrent('a storm', () => {
  test.for([
    [5, 'aws'],
    [6, 'detach'],
  ] as const)(
    'costs a node %i calls beside its evictions, and leaves it no Event (%s)',
    async ([calls, method], { cluster, expect }) => {
      const { machines, driver, warn, listPhases } = await prepareStorm(cluster, 10, method === 'aws');

      await warn();
      await driver.steps();
      await driver.steps();

      expect(await listPhases()).toEqual(Array(10).fill('drained'));
      expect(cluster.kube.calls.filter(isEviction)).toHaveLength(10);
      // Each of the three batches reads its Nodes and the pauses, and one finds the version of evictions.
      expect(cluster.kube.calls.filter((call) => !isEviction(call))).toHaveLength(10 * calls + 3 * 2 + 1);
      expect(await cluster.nodeEvents(machines[0])).toEqual([]);
      expect(await cluster.record(machines[0])).toMatchObject({
        replacement: { method },
        evictingSince: expect.any(String),
      });
      expect(driver.having({ action: 'drained', status: 'done' })).toHaveLength(10);
    },
  );

  test('is not four warnings, whose nodes get every Event', async ({ cluster, expect }) => {
    const { machines, driver, warn } = await prepareStorm(cluster, 4);

    await warn();
    await driver.steps();
    await driver.steps();

    const reasons = (await cluster.nodeEvents(machines[0])).map(({ reason }) => reason);
    expect(reasons.sort()).toEqual(['Cordoned', 'Drained', 'InterruptionRecorded', 'PodsEvicted']);
  });

  test('leaves the nodes that it only cordons their Events', async ({ cluster, expect }) => {
    cluster.configure({ interruptions: { policies: { spot: 'cordon' } } });
    const { machines, warn } = await prepareStorm(cluster, 5);

    await warn();

    expect((await cluster.nodeEvents(machines[0])).map(({ reason }) => reason)).toContain('Cordoned');
  });

  test('still honours a budget, and says so on the node', async ({ cluster, expect }) => {
    const { machines, driver, warn, listPhases } = await prepareStorm(cluster, 5);
    const lift = await cluster.workloads.guardedPod('guarded', machines[0].node, AT_ONCE);

    await warn();
    await driver.steps();
    expect((await cluster.record(machines[0])).blocked).toMatchObject([{ pod: `${cluster.name}/guarded` }]);
    await driver.steps();
    expect(await cluster.workloads.namesOn(machines[0].node)).toEqual(['guarded']);
    expect((await cluster.nodeEvents(machines[0])).map(({ reason }) => reason)).toContain('EvictionBlocked');

    await lift();
    await driver.steps();
    await driver.steps();
    expect(await listPhases()).toEqual(Array(5).fill('drained'));
  });

  test('leaves a consolidation that outlives it its order of evictions', async ({ cluster, expect }) => {
    const { machines, driver } = await prepareStorm(cluster, 1);
    const [{ id, node }] = machines;
    await cluster.workloads.pod('small', node, AT_ONCE);
    cluster.kube.inject(isEviction, { status: 400, body: '{}' }, 1);

    await driver.invoke(
      async ({ registry }) => {
        const own = await registry.find(cluster.name);
        const evictions = (await listPods(own.kube, node)).map((pod) => ({
          type: 'evict',
          reason: 'consolidation',
          pod,
        }));
        await applyActions(own, { instanceId: id, node: undefined, isStorm: true }, evictions);
      },
      () => {},
    );

    expect(cluster.kube.calls.filter(isEviction)).toHaveLength(1);
    expect(await cluster.workloads.namesOn(node)).toHaveLength(2);
  });

  test('writes its intent to detach before it does', async ({ cluster, expect }) => {
    const { machines, driver, warn } = await prepareStorm(cluster, 5, false);
    const methods = [];
    cluster.aws.inject(isAction('DetachInstances'), async () => {
      for (const machine of machines) methods.push((await cluster.record(machine)).replacement?.method);
    });

    await warn();
    await driver.steps();

    expect(methods).toEqual(Array(5).fill('detach'));
  });

  test('is finished by a pass if its steps are lost', async ({ cluster, expect }) => {
    const { driver, warn, listPhases } = await prepareStorm(cluster, 5);
    await warn();
    await driver.steps();

    const next = new Driver(cluster);
    await next.rounds(3);

    expect(await listPhases()).toEqual(Array(5).fill('drained'));
  });

  test('is drained though the cache of Nodes is behind', async ({ cluster, expect }) => {
    const { driver, warn, listPhases } = await prepareStorm(cluster, 5);
    await freezeCache(cluster);

    await warn();
    await driver.steps();
    await driver.steps();

    expect(await listPhases()).toEqual(Array(5).fill('drained'));
  });

  test("does not take the cache's word that a warning is recorded", async ({ cluster, expect }) => {
    const { machines, driver } = await prepareStorm(cluster, 5);
    const warnings = machines.map(({ id }) => spotWarning(id));
    await driver.receive(...warnings);
    await freezeCache(cluster);
    await cluster.admin.patch(`/api/v1/nodes/${machines[0].node}`, UNDONE);

    await driver.receive(...warnings);

    expect(marksOf(await cluster.node(machines[0]))).toEqual(DRAIN_MARKS);
  });

  test("does not take the cache's word that a drain is still on", async ({ cluster, expect }) => {
    const { machines, driver, warn } = await prepareStorm(cluster, 5);
    await warn();
    await freezeCache(cluster);
    await cluster.admin.patch(`/api/v1/nodes/${machines[0].node}`, UNDONE);

    await driver.steps();

    expect(await cluster.workloads.namesOn(machines[0].node)).toEqual([machines[0].id]);
    expect(await cluster.workloads.namesOn(machines[1].node)).toEqual([]);
  });

  test('keeps the step of a hook that the cache has yet to hear of', async ({ cluster, expect }) => {
    const { machines, driver, warn } = await prepareStorm(cluster, 5);
    await warn();
    await freezeCache(cluster);
    await driver.receive(await cluster.machines.hold(machines[0], 'terminate'));

    for (let count = 0; count < 4; count += 1) await driver.steps();

    expect(await cluster.workloads.namesOn(machines[0].node)).toEqual([]);
    expect(cluster.aws.callsTo('CompleteLifecycleAction')).toHaveLength(1);
  });

  test("does not take the cache's word for which Node a machine has", async ({ cluster, expect }) => {
    const { machines, driver, warn } = await prepareStorm(cluster, 5);
    const old = { ...machines[0] };
    const renamed = { ...old, node: `new-${old.id}` };
    await freezeCache(cluster);
    await cluster.machines.setReady(old, 'Unknown');
    await cluster.machines.join(machines[0], { name: renamed.node });
    await cluster.workloads.pod('live', renamed.node, AT_ONCE);

    await warn();
    await driver.steps();

    expect(marksOf(await cluster.node(old))).toEqual([]);
    expect(await cluster.workloads.namesOn(renamed.node)).toEqual([]);
  });

  test('drains a Node that the cache mistakes for the one that had its name', async ({ cluster, expect }) => {
    const { machines, driver } = await prepareStorm(cluster, 5);
    const warnings = machines.map(({ id }) => spotWarning(id));
    await driver.receive(...warnings);
    await freezeCache(cluster);
    await cluster.admin.delete(`/api/v1/nodes/${machines[0].node}`);
    await cluster.machines.join(machines[0]);
    const next = new Driver(cluster);
    await next.receive(...warnings);

    await next.steps();

    expect(await cluster.workloads.namesOn(machines[0].node)).toEqual([]);
  });

  test('evicts no critical pod before an ordinary one that the cache lacks', async ({ cluster, expect }) => {
    const { machines, driver, warn } = await prepareStorm(cluster, 5);
    const [{ id, node }] = machines;
    await cluster.workloads.pod('critical', node, {
      spec: { ...AT_ONCE.spec, priorityClassName: 'system-node-critical' },
    });
    const listing = await cluster.admin.get(`/api/v1/pods?fieldSelector=spec.nodeName=${node}`);
    const items = listing.items.filter(({ metadata }) => metadata.name !== id);
    const isOfNode = ({ query }) => query.get('resourceVersion') === '0' && query.get('fieldSelector')?.includes(node);
    cluster.kube.inject(isOfNode, { status: 200, body: JSON.stringify({ ...listing, items }) });

    await warn();
    await driver.steps();

    expect(await cluster.workloads.namesOn(node)).toEqual(['critical']);
  });

  test('is not one warning among four whose notice is over', async ({ cluster, expect }) => {
    const { machines, driver } = await prepareStorm(cluster, 5);

    await driver.receive(...machines.map(({ id }, index) => spotWarning(id, { secondsLeft: index ? -3600 : 120 })));

    expect((await cluster.nodeEvents(machines[0])).map(({ reason }) => reason)).toContain('Cordoned');
  });

  test('does not detach an instance that has stopped since its warning', async ({ cluster, expect }) => {
    const { machines, driver, warn } = await prepareStorm(cluster, 5, false);
    await warn();
    // Kubernetes takes most of a minute to miss a kubelet.
    await cluster.sandbox.moto.inTurn(() => cluster.sandbox.moto.ec2.stopInstances({ InstanceIds: [machines[0].id] }));

    await driver.steps();

    expect(await cluster.record(machines[0])).toMatchObject({ off: true, replacement: { method: 'aws' } });
    expect(driver.having({ action: 'detach', status: 'done' })).toHaveLength(4);
  });

  test('reads each Node by itself if their listing fails', async ({ cluster, expect }) => {
    const { warn, listPhases } = await prepareStorm(cluster, 5);
    cluster.kube.inject(isFromCache, OUTAGE);

    await warn();

    expect(await listPhases()).toEqual(Array(5).fill('draining'));
  });

  test('queues by itself a step that SQS has left out of a batch', async ({ cluster, expect }) => {
    const machines = await cluster.machines.group(2);
    const { send, pollers, peek, queues } = await cluster.deploy(STOPPED);
    const Failed = ['0', '1'].map((Id) => ({ Id, SenderFault: false, Code: 'InternalError' }));
    cluster.aws.inject(isAction('SendMessageBatch'), { status: 200, body: JSON.stringify({ Successful: [], Failed }) });
    for (const { id } of machines) await send(spotWarning(id));

    await pollers.interruption.pollOnce();

    expect(cluster.aws.callsTo('SendMessageBatch')).toHaveLength(1);
    expect((await peek(queues.work)).map(({ Body }) => JSON.parse(Body).node).sort()).toEqual(
      machines.map(({ node }) => node).sort(),
    );
  });
});
