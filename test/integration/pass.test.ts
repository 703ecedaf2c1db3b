import { describe } from 'vitest';
import { spotWarning } from '../sandbox/aws/events.ts';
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
    await work.pollOnce();

    expect(work.deliveries.map(({ acknowledged }) => acknowledged)).toEqual(Array(5).fill(true));
    expect(
      deployment
        .logs({ status: 'failed' })
        .map((entry) => entry.cluster)
        .sort(),
    ).toEqual([other.name, 'deleted']);
    expect(cluster.aws.callsTo('DescribeAutoScalingGroups')).not.toEqual([]);
  });

  test('that cannot be queued fails the schedule function', async ({ cluster, expect }) => {
    cluster.aws.inject(isAction('SendMessage'), OUTAGE);
    const deployment = await cluster.deploy(STOPPED);

    await expect(deployment.functions.schedule.invoke({})).rejects.toThrow();
    expect(deployment.output.join()).toContain('sqs:SendMessage failed');
  });
});
