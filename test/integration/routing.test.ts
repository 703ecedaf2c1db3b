import { describe } from 'vitest';
import { spotWarning } from '../sandbox/aws/events.ts';
import { DRAIN_MARKS, isPatch, marksOf, STOPPED, test } from './fixture.ts';

describe.concurrent('an event finds its node', () => {
  test("in the cluster that the instance's tags name", async ({ cluster, other, expect }) => {
    const [first] = await cluster.machines.group(1);
    const second = await other.machines.standalone({ 'aws:eks:cluster-name': other.name });
    const deployment = await cluster.configure({}, { name: other.name }).deploy(STOPPED);
    await deployment.publish(spotWarning(first.id), spotWarning(second.id));

    await deployment.pollers.interruption.pollOnce();

    expect(cluster.kube.calls.filter(isPatch).map(({ path }) => path)).toEqual([`/api/v1/nodes/${first.node}`]);
    expect(other.kube.calls.filter(isPatch).map(({ path }) => path)).toEqual([`/api/v1/nodes/${second.node}`]);
    expect(marksOf(await other.node(second))).toEqual(DRAIN_MARKS);
  });

  test('while another cluster hangs', async ({ cluster, other, expect }) => {
    const [[healthy], [unreachable]] = [await cluster.machines.group(1), await other.machines.group(1)];
    other.kube.inject(() => true, 'hang');
    const deployment = await cluster.configure({}, { name: other.name }).deploy({ ...STOPPED, timeout: 20 });
    await deployment.publish(spotWarning(unreachable.id), spotWarning(healthy.id));

    await deployment.pollers.interruption.pollOnce();

    expect(deployment.logs().map(({ status }) => status)).toEqual(['done', 'done', 'failed']);

    const acknowledged = deployment.pollers.interruption.deliveries.filter((delivery) => delivery.acknowledged);
    expect(acknowledged).toMatchObject([{ body: expect.stringContaining(healthy.id) }]);
  });

  test('and is acknowledged if the cluster has been deleted', async ({ cluster, expect }) => {
    const [machine] = await cluster.machines.group(1);
    await cluster.sandbox.moto.eks.deleteCluster({ name: cluster.name });
    const deployment = await cluster.deploy(STOPPED);
    await deployment.publish(spotWarning(machine.id));

    await deployment.pollers.interruption.pollOnce();

    expect(deployment.pollers.interruption.deliveries).toMatchObject([{ acknowledged: true }]);
    expect(deployment.logs()).toMatchObject([{ reason: 'cluster-deleted' }]);
  });

  test('by providerID and not by name, with one listing for the batch', async ({ cluster, expect }) => {
    cluster.machines.joining = false;
    const [first, second, squatter] = await cluster.machines.group(3);
    await cluster.machines.join(squatter, { name: first.node });
    await cluster.machines.join(first, { name: `${cluster.name}-first` });
    await cluster.machines.join(second, { name: `${cluster.name}-second` });
    const deployment = await cluster.deploy(STOPPED);
    await deployment.publish(spotWarning(first.id), spotWarning(second.id));

    await deployment.pollers.interruption.pollOnce();

    expect(marksOf(await cluster.node(first))).toEqual(DRAIN_MARKS);
    expect(marksOf(await cluster.node(second))).toEqual(DRAIN_MARKS);
    expect(marksOf(await cluster.node(squatter))).toEqual([]);
    expect(cluster.kube.calls.filter(({ path }) => path === '/api/v1/nodes')).toHaveLength(1);
  });

  test('and leaves it alone if it is Fargate, hybrid or Auto Mode', async ({ cluster, expect }) => {
    cluster.machines.joining = false;
    const machines = await cluster.machines.group(3);
    for (const [index, type] of ['fargate', 'hybrid', 'auto'].entries()) {
      await cluster.machines.join(machines[index], { labels: { 'eks.amazonaws.com/compute-type': type } });
    }
    const deployment = await cluster.deploy(STOPPED);
    await deployment.publish(...machines.map(({ id }) => spotWarning(id)));

    await deployment.pollers.interruption.pollOnce();

    expect(deployment.logs({ reason: 'node-not-managed' })).toHaveLength(3);
    expect(cluster.kube.writes()).toEqual([]);
  });

  test('and only reports on it in observe mode', async ({ cluster, expect }) => {
    const [machine] = await cluster.machines.group(1);
    await cluster.workloads.pod('web', machine.node);
    const deployment = await cluster.configure({ mode: 'observe' }).deploy(STOPPED);
    await deployment.publish(spotWarning(machine.id));

    await deployment.pollers.interruption.pollOnce();

    expect(deployment.logs({ status: 'observed' }).map(({ action }) => action)).toEqual([
      'record',
      'cordon',
      'detach',
      'evict',
    ]);
    expect(cluster.kube.writes()).toEqual([]);
    expect(cluster.aws.calls.filter(({ action }) => !action.startsWith('Describe'))).toEqual([]);
  });

  test('through the replay function, which previews unless told to apply', async ({ cluster, expect }) => {
    const [machine] = await cluster.machines.group(1);
    await cluster.workloads.pod('web', machine.node);
    const { replay } = (await cluster.deploy()).functions;

    const preview = await replay.invoke(spotWarning(machine.id));
    expect(preview).toMatchObject({ version: 1, summary: { planned: 4, done: 0 } });
    expect(cluster.kube.writes()).toEqual([]);
    await expect(replay.invoke({ events: [], aply: true })).rejects.toThrow('aply');

    const applied = await replay.invoke({ events: [{}, spotWarning(machine.id)], apply: true });
    expect(applied.summary).toMatchObject({ done: 2, failed: 1 });
    await cluster.reaches(machine, 'drained');
  });
});
