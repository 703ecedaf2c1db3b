import { setTimeout as sleep } from 'node:timers/promises';
import { describe } from 'vitest';
import { reservationWarning, spotWarning, stateChange } from '../sandbox/aws/events.ts';
import { awsError } from '../sandbox/aws/lifecycle.ts';
import { Driver } from '../sandbox/driver.ts';
import { until } from '../sandbox/until.ts';
import { DRAIN_MARKS, isAction, isDelete, isEviction, isPatch, marksOf, STOPPED, test } from './fixture.ts';

describe.concurrent('a spot warning', () => {
  test('moves a Deployment off the node without breaking its budget, and tells of it', async ({ cluster, expect }) => {
    const [doomed, spare] = await cluster.machines.group(2);
    await cluster.workloads.controller('Deployment', 'web', 4, { startupSeconds: 1 });
    await cluster.workloads.budget('web', { maxUnavailable: 1 });
    const leaving = await cluster.workloads.namesOn(doomed.node);
    const deployment = await cluster
      .configure({ pools: [{ name: 'general', autoScalingGroup: doomed.group }] })
      .deploy();

    await deployment.publish(spotWarning(doomed.id));
    let fewest = 4;
    await until('the node is drained', async () => {
      fewest = Math.min(fewest, (await cluster.workloads.running('web')).length);
      return deployment.logs({ action: 'drained' }).length > 0;
    });

    expect(leaving.length).toBeGreaterThan(1);
    expect(fewest).toBeGreaterThanOrEqual(3);
    await until('all pods run again', async () => (await cluster.workloads.running('web')).length === 4);
    expect(await cluster.workloads.namesOn(doomed.node)).toEqual([]);
    expect(marksOf(await cluster.node(doomed))).toEqual(DRAIN_MARKS);
    expect(marksOf(await cluster.node(spare))).toEqual([]);
    expect(cluster.machines.stateOf(doomed)).toBe('running');

    await until('the last Event is written', async () =>
      (await cluster.nodeEvents(doomed)).some(({ reason }) => reason === 'Drained'),
    );
    const reasons = (await cluster.nodeEvents(doomed)).map(({ reason }) => reason);
    expect(reasons).toEqual(expect.arrayContaining(['Cordoned', 'ReplacementRequested', 'PodsEvicted']));
    const about = {
      cluster: cluster.name,
      pool: 'general',
      node: doomed.node,
      instanceId: doomed.id,
      reason: 'spot-interruption',
    };
    expect(deployment.logs({ action: 'cordon' })).toMatchObject([{ ...about, level: 'INFO', status: 'done' }]);
    const evicted = deployment.metrics().filter((line) => line.PodsEvicted);
    expect(evicted.reduce((sum, line) => sum + line.PodsEvicted, 0)).toBe(leaving.length);
    expect(evicted[0]).toMatchObject({ Cluster: cluster.name, Pool: 'general', Reason: 'spot-interruption' });
    expect(evicted[0]._aws.CloudWatchMetrics[0].Dimensions).toEqual([['service', 'Cluster', 'Pool', 'Reason']]);
    expect(deployment.output.filter((line) => !line.startsWith('{') || line.includes('k8s-aws-v1'))).toEqual([]);
  });

  test('marks every node of a batch, in one write each, before any pod is touched', async ({ cluster, expect }) => {
    const machines = await cluster.machines.group(3);
    for (const [index, { node }] of machines.entries()) await cluster.workloads.pod(`pod-${index}`, node);
    const deployment = await cluster.deploy(STOPPED);
    await deployment.publish(...machines.map(({ id }) => spotWarning(id)));

    cluster.kube.inject(isPatch, () => sleep(200), 1);

    await deployment.pollers.interruption.pollOnce();

    const [firstStep] = cluster.aws.callsTo('SendMessageBatch');
    expect(firstStep.at).toBeGreaterThanOrEqual(cluster.kube.calls.find(isPatch).at + 200);
    for (const machine of machines) expect(marksOf(await cluster.node(machine))).toEqual(DRAIN_MARKS);
    expect(cluster.kube.calls.filter(isPatch)).toHaveLength(3);
    expect(cluster.kube.calls.filter(isEviction)).toEqual([]);
    expect(cluster.aws.callsTo('DescribeInstances')).toHaveLength(1);
  });

  test('gets one replacement, however often it is delivered', async ({ cluster, expect }) => {
    const [doomed] = await cluster.machines.group(2);
    await cluster.workloads.guardedPod('db', doomed.node);
    const deployment = await cluster.deploy({ pollers: { interruption: 2, work: 2 } });
    const warning = spotWarning(doomed.id);

    await Promise.all([deployment.send(warning), deployment.send(warning), deployment.publish(warning)]);
    await deployment.logged({ action: 'detach' });
    await deployment.send(warning);
    await cluster.takesSteps(doomed, 2);

    const group = await cluster.machines.describeGroup(doomed);
    expect(group.desired).toBe(2);
    expect(group.members).toHaveLength(2);
    expect(group.members).not.toContain(doomed.id);
    expect(cluster.machines.all()).toHaveLength(3);
    expect(cluster.aws.callsTo('DetachInstances')).toHaveLength(1);
    expect(await cluster.record(doomed)).toMatchObject({
      group: doomed.group,
      causes: [{ reason: 'spot-interruption' }],
    });
  });

  test('gets one replacement when the reply to the request is lost', async ({ cluster, expect }) => {
    const [doomed] = await cluster.machines.group(1);
    cluster.aws.inject(isAction('DetachInstances'), 'lose-reply', 1);
    const deployment = await cluster.deploy();

    await deployment.publish(reservationWarning(doomed.id));
    await until('the request is recorded', async () => (await cluster.record(doomed))?.replacement?.requested);

    expect(cluster.machines.all()).toHaveLength(2);
    expect(deployment.logs({ action: 'detach', status: 'failed' })).toEqual([]);
  });

  test('drains while Auto Scaling is failing, and asks again once it is back', async ({ cluster, expect }) => {
    const [doomed] = await cluster.machines.group(1);
    await cluster.workloads.pod('web', doomed.node);
    await cluster.workloads.guardedPod('db', doomed.node);
    const mend = cluster.aws.inject(isAction('DescribeAutoScalingGroups'), awsError('Throttling', 'Rate exceeded'));
    const deployment = await cluster.deploy();

    await deployment.publish(spotWarning(doomed.id));
    await until('the free pod is gone', async () => !(await cluster.workloads.get('web')));
    expect(cluster.machines.all()).toHaveLength(1);
    mend();

    await deployment.logged({ action: 'detach', status: 'done' });
    expect(cluster.machines.all()).toHaveLength(2);
  });

  test.for([
    ['Capacity Rebalancing', { capacityRebalance: true }],
    ['a managed node group', { tags: { 'eks:nodegroup-name': 'managed' } }],
  ])('leaves the replacement to %s', async ([, options], { cluster, expect }) => {
    const [doomed] = await cluster.machines.group(1, options);
    const deployment = await cluster.deploy();

    await deployment.publish(spotWarning(doomed.id));
    await deployment.logged({ action: 'drained' });

    expect(await cluster.machines.describeGroup(doomed)).toEqual({ desired: 1, members: [doomed.id] });
    expect(deployment.logs({ reason: 'replaced-by-aws' })).toHaveLength(1);
  });

  test('ends in termination when the detached instance only stops', async ({ cluster, expect }) => {
    const [doomed] = await cluster.machines.group(1);
    const deployment = await cluster.deploy();
    await deployment.publish(spotWarning(doomed.id, { action: 'stop' }));
    await deployment.logged({ action: 'detach' });

    await cluster.machines.stop(doomed);
    await deployment.publish(stateChange(doomed.id, 'stopped'));

    await deployment.logged({ action: 'terminate', status: 'done' });
    expect(cluster.machines.stateOf(doomed)).toBe('terminated');
  });

  test('deletes a blocked pod in time for its grace period, and no other', async ({ cluster, expect }) => {
    const [doomed] = await cluster.machines.group(1);
    const slow = (terminationGracePeriodSeconds: number) => ({
      shutdownSeconds: 600,
      spec: { terminationGracePeriodSeconds },
    });
    await cluster.workloads.guardedPod('patient', doomed.node, slow(1));
    await cluster.workloads.guardedPod('db', doomed.node, slow(95));
    await cluster.workloads.guardedPod('endless', doomed.node, slow(3600));
    const deployment = await cluster.deploy();

    await deployment.publish(spotWarning(doomed.id));
    await deployment.logged({ action: 'delete-pod', target: `${cluster.name}/db` });

    const deadline = Date.parse((await cluster.record(doomed)).causes[0].deadline);
    const deletion = cluster.kube.calls.find((call) => isDelete(call) && call.path.endsWith('/db'));
    expect(deletion.at).toBeGreaterThanOrEqual(deadline - 100_000);
    const [patient, db, endless] = await Promise.all(
      ['patient', 'db', 'endless'].map((name) => cluster.workloads.get(name)),
    );
    expect(deletion.body.preconditions.uid).toBe(db.metadata.uid);
    expect(db.metadata.deletionGracePeriodSeconds).toBeGreaterThan(1);
    expect(endless.metadata.deletionGracePeriodSeconds).toBeLessThanOrEqual(120);
    expect(patient.metadata.deletionTimestamp).toBeUndefined();
  });

  test('deletes a pod at its last call when evictions fail outright', async ({ cluster, expect }) => {
    const [doomed] = await cluster.machines.group(1);
    await cluster.workloads.pod('web', doomed.node, { spec: { terminationGracePeriodSeconds: 600 } });
    cluster.kube.inject(isEviction, { status: 429, body: 'Too many requests' });
    const deployment = await cluster.deploy();

    await deployment.publish(spotWarning(doomed.id, { secondsLeft: 60 }));
    await cluster.reaches(doomed, 'drained');

    expect(cluster.kube.calls.filter(isEviction)).toHaveLength(1);
    expect(await cluster.workloads.get('web')).toBeUndefined();
  });

  test('names a detached instance whose Node someone has deleted', async ({ cluster, expect }) => {
    const [doomed] = await cluster.machines.group(1);
    await cluster.workloads.guardedPod('db', doomed.node);
    const deployment = await cluster.deploy();
    await deployment.publish(spotWarning(doomed.id));
    await deployment.logged({ action: 'detach' });

    await cluster.admin.delete(`/api/v1/nodes/${doomed.node}`);

    expect(await deployment.logged({ reason: 'instance-left-behind' })).toMatchObject({
      status: 'held',
      instanceId: doomed.id,
    });
  });

  test.for([
    ['before the next step', 0],
    ['after a step has found it gone', 2],
  ])('drains a Node again that is deleted and registers anew %s', async ([, steps], { cluster, expect }) => {
    const [machine] = await cluster.machines.group(1, { capacityRebalance: true });
    const lift = await cluster.workloads.guardedPod('web', machine.node, {
      spec: { terminationGracePeriodSeconds: 0 },
    });
    const driver = new Driver(cluster);
    await driver.receive(spotWarning(machine.id));
    await driver.steps();
    const { causes } = await cluster.record(machine);

    await cluster.admin.delete(`/api/v1/nodes/${machine.node}`);
    for (let count = 0; count < steps; count += 1) await driver.steps();
    await cluster.machines.join(machine);
    await lift();
    for (let count = 0; count < 4; count += 1) await driver.steps();

    expect(await cluster.record(machine)).toMatchObject({ phase: 'drained', causes });
    expect(await cluster.workloads.namesOn(machine.node)).toEqual([]);
    expect(driver.notifications.map(({ stage }) => stage)).toEqual(['started', 'failed', 'started', 'finished']);
  });

  test("leaves alone another machine that has taken its Node's name", async ({ cluster, expect }) => {
    const [machine] = await cluster.machines.group(1, { capacityRebalance: true });
    const successor = await cluster.machines.standalone(undefined, { joins: false });
    const driver = new Driver(cluster);
    await driver.receive(spotWarning(machine.id));

    await cluster.admin.delete(`/api/v1/nodes/${machine.node}`);
    await cluster.machines.join(successor, { name: machine.node });
    await cluster.workloads.pod('web', machine.node);
    for (let count = 0; count < 3; count += 1) await driver.steps();

    expect(marksOf(await cluster.node(machine))).toEqual([]);
    expect(cluster.kube.calls.filter(isEviction)).toEqual([]);
    expect(driver.notifications.map(({ stage }) => stage)).toEqual(['started', 'failed']);
  });

  test('deletes nothing when that is switched off', async ({ cluster, expect }) => {
    const [doomed] = await cluster.machines.group(1);
    await cluster.workloads.guardedPod('db', doomed.node);
    const deployment = await cluster.configure({ interruptions: { deleteBlockedPods: false } }).deploy();

    await deployment.publish(spotWarning(doomed.id, { secondsLeft: 10 }));
    await deployment.logged({ status: 'blocked' });
    await cluster.takesSteps(doomed, 2);

    expect(await cluster.workloads.running('db')).toHaveLength(1);
  });
});
