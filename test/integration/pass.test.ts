import { describe } from 'vitest';
import { spotWarning } from '../sandbox/aws/events.ts';
import { Driver } from '../sandbox/driver.ts';
import { managedPool, pool } from '../sandbox/pools.ts';
import { until } from '../sandbox/until.ts';
import { isAction, marksOf, OUTAGE, STOPPED, test } from './fixture.ts';

describe.concurrent('a pass', () => {
  test('resumes a drain whose step was lost, once that is overdue', async ({ cluster, expect }) => {
    const [machine] = await cluster.machines.group(1);
    await cluster.workloads.pod('web', machine.node);
    const deployment = await cluster.deploy(STOPPED);
    await deployment.publish(spotWarning(machine.id));
    await deployment.pollers.interruption.pollOnce();
    await cluster.sandbox.moto.sqs.purgeQueue({ QueueUrl: deployment.queues.work.url });
    const setDue = (time: number) => cluster.editRecord(machine, (record) => ({ ...record, due: new Date(time) }));

    await setDue(Date.now());
    await deployment.functions.schedule.invoke({});
    await deployment.pollers.work.pollOnce();
    expect(await deployment.peek(deployment.queues.work)).toEqual([]);

    await setDue(Date.now() - 30_000);
    await deployment.functions.schedule.invoke({});
    deployment.pollers.work.start();
    await cluster.reaches(machine, 'drained');
    expect(await cluster.workloads.namesOn(machine.node)).toEqual([]);
  });

  test('finds the instances that our hooks hold when no event came', async ({ cluster, expect }) => {
    const [leaving, launching, foreign, idle] = await cluster.machines.group(4);
    await cluster.workloads.pod('web', leaving.node);
    cluster.machines.joining = false;
    const [warming] = await cluster.machines.group(1, { name: `${cluster.name}-warm` });
    await cluster.sandbox.moto.autoScaling.putWarmPool({ AutoScalingGroupName: warming.group });
    await cluster.machines.hold(leaving, 'terminate');
    await cluster.machines.hold(launching, 'launch');
    await cluster.machines.hold(foreign, 'launch', { hook: 'theirs' });
    await cluster.machines.hold(warming, 'launch', { Destination: 'WarmPool' });
    const deployment = await cluster.deploy();

    await deployment.functions.schedule.invoke({});
    await until('our hooks are completed', () => deployment.logs({ action: 'complete-hook' }).length === 3);

    const holding = [leaving, launching, warming, foreign].map(({ id }) => cluster.aws.lifecycle.holding(id));
    expect(holding).toEqual([[], [], [], ['theirs']]);
    expect(deployment.logs({ action: 'evict' })).toMatchObject([{ target: `${cluster.name}/web` }]);
    expect(marksOf(await cluster.node(idle))).toEqual([]);
  });

  test('removes the marks of a drain that an operator called off, and leaves a newer record alone', async ({
    cluster,
    expect,
  }) => {
    const [calledOff, newer] = await cluster.machines.group(2);
    const deployment = await cluster.deploy(STOPPED);
    await deployment.publish(spotWarning(calledOff.id), spotWarning(newer.id));
    await deployment.pollers.interruption.pollOnce();
    const annotate = ({ node }, value) =>
      cluster.admin.patch(`/api/v1/nodes/${node}`, { metadata: { annotations: { 'poolkeeper.dev/drain': value } } });
    await annotate(calledOff, null);
    const before = await annotate(newer, '{"version":2}');

    await deployment.functions.schedule.invoke({});
    await deployment.pollers.work.pollOnce();

    expect(marksOf(await cluster.node(calledOff))).toEqual(['cordon']);
    expect(await cluster.node(newer)).toEqual(before);
    expect(deployment.logs({ reason: 'record-unreadable' })).not.toEqual([]);
  });

  test('is acknowledged when it fails or is old, and one cluster spoils no other', async ({
    cluster,
    other,
    expect,
  }) => {
    other.kube.inject(() => true, OUTAGE);
    const deployment = await cluster.configure({}, { name: other.name }, { name: 'deleted' }).deploy(STOPPED);
    const { work } = deployment.pollers;
    const pass = { version: 1, type: 'pass', cluster: cluster.name, time: new Date(Date.now() - 61_000) };
    await deployment.send(pass, deployment.queues.work);
    await deployment.send({ ...pass, cluster: 'forgotten' }, deployment.queues.work);
    await work.pollOnce();
    expect(cluster.kube.calls).toEqual([]);

    expect(await deployment.functions.schedule.invoke({})).toEqual({ queued: 3 });
    while (await work.pollOnce());

    expect(work.deliveries.map(({ acknowledged }) => acknowledged)).toEqual(Array(2 + 3 + 2 + 1).fill(true));
    expect(
      deployment
        .logs({ status: 'failed' })
        .map((entry) => entry.cluster)
        .sort(),
    ).toEqual([other.name, 'deleted']);
    expect(cluster.aws.callsTo('DescribeAutoScalingGroups')).not.toEqual([]);
  });

  test('is not lost when the function dies of the pass over another cluster', async ({ cluster, other, expect }) => {
    const own = await Promise.all([cluster, other].map((each) => pool(each, 'general', 0)));
    const [first, second] = own.map(({ config }) => ({ scaling: true, pools: [{ ...config, min: 1 }] }));
    const deployment = await cluster.configure(first, { name: other.name, ...second }).deploy(STOPPED);
    const { work } = deployment.pollers;
    for (const { name } of [cluster, other])
      await deployment.send({ version: 1, type: 'pass', cluster: name, time: new Date() }, deployment.queues.work);
    cluster.kube.inject(
      ({ path }) => path === '/api/v1/pods',
      async () => deployment.functions.reconcile.kill(),
    );

    await work.pollOnce();
    expect([work.deliveries.map(({ acknowledged }) => acknowledged), other.kube.calls]).toEqual([[false, false], []]);
    await work.pollOnce();

    expect([await own[0].desired(), await own[1].desired()]).toEqual([0, 1]);
  });

  test('acts on the pools that it has read in time, and says that it was cut short', async ({ cluster, expect }) => {
    const [slow, quick] = [await managedPool(cluster, 'slow', 0), await pool(cluster, 'quick', 0)];
    cluster.configure({ scaling: true, pools: [slow.config, { ...quick.config, min: 1 }] });
    cluster.aws.inject(isAction('DescribeNodegroup'), 'hang');
    const deployment = await cluster.deploy({ ...STOPPED, timeout: 20 });

    await deployment.functions.schedule.invoke({});
    await deployment.pollers.work.pollOnce();

    expect(await quick.desired()).toBe(1);
    expect(deployment.logs({ reason: 'pass-cut-short' })).toMatchObject([
      { status: 'blocked', detail: 'pools to read: 1' },
    ]);
    expect(deployment.metrics()).toContainEqual(
      expect.objectContaining({ Reason: 'pass-cut-short', ScalingBlocked: 1 }),
    );
  });

  test('over more pools than it can read is refused before it reads any', async ({ cluster, expect }) => {
    const pools = Array.from({ length: 501 }, (_, index) => ({ name: `pool-${index}`, nodeGroup: `pool-${index}` }));
    const driver = new Driver(cluster.configure({ scaling: true, pools }));

    await driver.pass();

    expect(driver.having({ status: 'failed' })).toMatchObject([
      { detail: expect.stringContaining('501 pools to size, and 500') },
    ]);
    expect(cluster.aws.callsTo('DescribeNodegroup')).toEqual([]);
  });

  test('that cannot be queued fails the schedule function', async ({ cluster, expect }) => {
    cluster.aws.inject(isAction('SendMessage'), OUTAGE);
    const deployment = await cluster.deploy(STOPPED);

    await expect(deployment.functions.schedule.invoke({})).rejects.toThrow();
    expect(deployment.output.join()).toContain('sqs:SendMessage failed');
  });
});
