import { describe } from 'vitest';
import { MAX_DELIVERIES } from '../../lib/lambda/retries.ts';
import { rebalanceRecommendation, spotWarning, viaSns } from '../sandbox/aws/events.ts';
import { awsError } from '../sandbox/aws/lifecycle.ts';
import { until } from '../sandbox/until.ts';
import { DRAIN_MARKS, isAction, isEviction, isPatch, marksOf, OUTAGE, STOPPED, test } from './fixture.ts';

describe.concurrent('a message', () => {
  test('that is malformed is dead-lettered whole with its cause, and holds up no other', async ({
    cluster,
    expect,
  }) => {
    const [machine] = await cluster.machines.group(1);
    const deployment = await cluster.deploy(STOPPED);
    const bodies = ['{"cut off', JSON.stringify({ ...spotWarning(machine.id), detail: {} }), '{"hello":"wörld"}'];
    for (const body of bodies)
      await deployment.send(body, undefined, { team: { DataType: 'String', StringValue: 'infra' } });
    await deployment.publish(spotWarning(machine.id));
    await deployment.send('{"version":2,"type":"step"}', deployment.queues.work);

    await deployment.pollers.work.pollOnce();
    await deployment.pollers.interruption.pollOnce();

    expect(marksOf(await cluster.node(machine))).toEqual(DRAIN_MARKS);
    expect(deployment.pollers.interruption.deliveries.map(({ acknowledged }) => acknowledged)).toEqual([
      true,
      true,
      true,
      true,
    ]);
    const letters = await deployment.peek(deployment.queues.deadLetter);
    const causes = letters.map(({ Body, MessageAttributes }) => [
      Body,
      MessageAttributes['poolkeeper.cause'].StringValue,
    ]);
    expect(Object.fromEntries(causes)).toEqual({
      [bodies[0]]: expect.stringContaining('not JSON'),
      [bodies[1]]: expect.stringContaining('instance-id'),
      [bodies[2]]: expect.stringContaining('not an EventBridge event'),
      '{"version":2,"type":"step"}': expect.stringContaining('format version 2'),
    });
    expect(letters.filter(({ MessageAttributes }) => MessageAttributes.team?.StringValue === 'infra')).toHaveLength(3);
  });

  test('that is malformed is kept while the dead-letter queue fails', async ({ cluster, expect }) => {
    const deployment = await cluster.deploy(STOPPED);
    cluster.aws.inject(isAction('SendMessage'), OUTAGE);
    await deployment.send('nonsense');

    await deployment.pollers.interruption.pollOnce();

    expect(deployment.pollers.interruption.deliveries).toEqual([{ body: 'nonsense', acknowledged: false }]);
  });

  test('that asks nothing of us is acknowledged and counted', async ({ cluster, expect }) => {
    const [ours] = await cluster.machines.group(1);
    const untagged = await cluster.machines.standalone({});
    const anothers = await cluster.machines.standalone({ 'kubernetes.io/cluster/elsewhere': 'owned' });
    const deployment = await cluster.configure({ interruptions: { policies: { spot: 'ignore' } } }).deploy(STOPPED);
    await deployment.publish(
      ...[ours.id, untagged.id, anothers.id, 'i-0123456789abcdef0'].map((id) => spotWarning(id)),
    );
    await deployment.send({ Event: 'autoscaling:TEST_NOTIFICATION' });
    await deployment.send(viaSns({ Event: 'autoscaling:TEST_NOTIFICATION' }));

    await deployment.pollers.interruption.pollOnce();

    expect(deployment.pollers.interruption.deliveries.filter(({ acknowledged }) => acknowledged)).toHaveLength(6);
    const counts = deployment.metrics().map(({ Reason, EventsSkipped }) => [Reason, EventsSkipped]);
    expect(Object.fromEntries(counts)).toEqual({ 'not-our-instance': 3, 'test-notification': 2, 'policy-ignore': 1 });
    expect(deployment.totals()).toMatchObject([{ service: 'poolkeeper', EventsSkipped: 6 }]);
    expect(cluster.kube.writes()).toEqual([]);
    expect(await deployment.peek(deployment.queues.deadLetter)).toEqual([]);
  });

  test('about a rebalance only notifies, by default', async ({ cluster, expect }) => {
    const [machine] = await cluster.machines.group(1);
    const deployment = await cluster.deploy(STOPPED);
    await deployment.publish(rebalanceRecommendation(machine.id));

    await deployment.pollers.interruption.pollOnce();

    expect(await cluster.nodeEvents(machine)).toMatchObject([{ type: 'Warning', reason: 'InterruptionNotice' }]);
    expect(marksOf(await cluster.node(machine))).toEqual([]);
  });

  test.for([
    [
      'EC2 cannot be asked',
      ({ aws }) => aws.inject(isAction('DescribeInstances'), awsError('UnauthorizedOperation', 'no')),
    ],
    ['the Node cannot be written', ({ kube }) => kube.inject(isPatch, OUTAGE)],
    ['its first step cannot be queued', ({ aws }) => aws.inject(isAction('SendMessage'), OUTAGE)],
  ])(
    'is not acknowledged while %s, and returns long before its visibility ends',
    async ([, spoil], { cluster, expect }) => {
      const [machine] = await cluster.machines.group(1);
      await cluster.workloads.pod('web', machine.node);
      const mend = spoil(cluster);
      const deployment = await cluster.deploy({ timeout: 900 });
      const { deliveries } = deployment.pollers.interruption;

      await deployment.publish(spotWarning(machine.id));
      await until('it has failed once', () => deliveries[0]);
      mend();
      await cluster.reaches(machine, 'drained');

      expect(deliveries[0].acknowledged).toBe(false);
      expect(cluster.aws.callsTo('ChangeMessageVisibility')[0].input.VisibilityTimeout).toBe(1);
      expect(await cluster.workloads.namesOn(machine.node)).toEqual([]);
    },
  );

  test('that keeps failing is dead-lettered with its cause', async ({ cluster, expect }) => {
    const [machine] = await cluster.machines.group(1);
    cluster.kube.inject(isPatch, OUTAGE);
    const deployment = await cluster.deploy(STOPPED);
    const body = JSON.stringify(spotWarning(machine.id));
    await deployment.send(body);
    for (let delivery = 1; delivery < MAX_DELIVERIES; delivery += 1)
      await deployment.peek(deployment.queues.interruption);

    await until('it is delivered', () => deployment.pollers.interruption.pollOnce());

    expect(await deployment.peek(deployment.queues.deadLetter)).toMatchObject([
      { Body: body, MessageAttributes: { 'poolkeeper.cause': { StringValue: expect.stringContaining(OUTAGE.body) } } },
    ]);
  });

  test('for a Node with a newer record leaves it untouched, and is dead-lettered', async ({ cluster, expect }) => {
    const [machine] = await cluster.machines.group(1);
    const before = await cluster.admin.patch(`/api/v1/nodes/${machine.node}`, {
      metadata: { annotations: { 'poolkeeper.dev/drain': '{"version":2}' } },
    });
    const deployment = await cluster.deploy();

    await deployment.publish(spotWarning(machine.id));

    expect((await deployment.logged({ action: 'dead-letter' })).detail).toContain('format version 2');
    expect(await cluster.node(machine)).toEqual(before);
  });

  test('whose function is killed in mid-step comes back, and the drain goes on', async ({ cluster, expect }) => {
    const [machine] = await cluster.machines.group(1);
    await cluster.workloads.pod('web', machine.node);
    cluster.kube.inject(isEviction, 'hang', 1);
    const deployment = await cluster.deploy({ timeout: 12 });

    await deployment.publish(spotWarning(machine.id));
    await until('the step hangs', () => cluster.kube.calls.some(isEviction));
    deployment.functions.reconcile.kill();
    await cluster.reaches(machine, 'drained');

    expect(deployment.pollers.work.deliveries[0].acknowledged).toBe(false);
    expect(await cluster.workloads.namesOn(machine.node)).toEqual([]);
    expect(cluster.machines.all()).toHaveLength(2);
  });

  test('with a step that was overtaken or copied adds no second chain', async ({ cluster, expect }) => {
    const [machine] = await cluster.machines.group(1);
    await cluster.workloads.guardedPod('db', machine.node);
    const deployment = await cluster.deploy(STOPPED);
    await deployment.publish(spotWarning(machine.id));
    await deployment.pollers.interruption.pollOnce();
    const step = { version: 1, type: 'step', cluster: cluster.name, node: machine.node };
    for (const number of [0, 1, 1, 7]) await deployment.send({ ...step, step: number }, deployment.queues.work);
    const sentBefore = cluster.aws.callsTo('SendMessage').length;

    await deployment.pollers.work.pollOnce();

    expect((await cluster.record(machine)).step).toBe(2);
    expect(cluster.kube.calls.filter(isEviction)).toHaveLength(1);
    expect(cluster.aws.callsTo('SendMessage').length - sentBefore).toBe(1);
  });
});
