import { describe } from 'vitest';
import { spotWarning, stateChange } from '../sandbox/aws/events.ts';
import { until } from '../sandbox/until.ts';
import { DRAIN_MARKS, isEviction, marksOf, test } from './fixture.ts';

describe.concurrent('a drain', () => {
  test('ends properly after more steps than Lambda would chain by default', async ({ cluster, expect }) => {
    const [doomed] = await cluster.machines.group(1);
    const release = await cluster.workloads.guardedPod('db', doomed.node, {
      spec: { terminationGracePeriodSeconds: 1 },
    });
    const deployment = await cluster.deploy();

    await deployment.publish(spotWarning(doomed.id));
    await cluster.takesSteps(doomed, 17);
    await release();
    await cluster.reaches(doomed, 'drained');

    expect(await cluster.workloads.namesOn(doomed.node)).toEqual([]);
    expect(deployment.logs({ action: 'delete-pod' })).toEqual([]);
    expect(deployment.logs({ reason: 'stale-work' })).toEqual([]);
    const blocked = (await cluster.nodeEvents(doomed)).filter(({ reason }) => reason === 'EvictionBlocked');
    expect(blocked).toMatchObject([
      { type: 'Warning', message: expect.stringMatching(/\/db .*disruption budget db needs 1/) },
    ]);
  });

  test('evicts critical pods last, and leaves DaemonSet and mirror pods', async ({ cluster, expect }) => {
    const [doomed] = await cluster.machines.group(1, { capacityRebalance: true });
    const { workloads } = cluster;
    await workloads.controller('DaemonSet', 'agent', 1);
    await workloads.pod('static', doomed.node, {
      metadata: { annotations: { 'kubernetes.io/config.mirror': 'hash' } },
    });
    await workloads.pod('cni', doomed.node, { spec: { priorityClassName: 'system-node-critical' } });
    await workloads.pod('dns', doomed.node, { spec: { priorityClassName: 'system-cluster-critical' } });
    await workloads.pod('web', doomed.node, { shutdownSeconds: 4 });
    const presentAtEviction: string[][] = [];
    cluster.kube.inject(isEviction, async () => presentAtEviction.push(await workloads.namesOn(doomed.node)));
    const deployment = await cluster.deploy();

    await deployment.publish(spotWarning(doomed.id));
    await cluster.reaches(doomed, 'drained');

    expect(cluster.kube.calls.filter(isEviction).map(({ body }) => body.metadata.name)).toEqual(['web', 'dns', 'cni']);
    expect(presentAtEviction.map((names) => names.length)).toEqual([5, 4, 3]);
    expect(await workloads.namesOn(doomed.node)).toEqual([expect.stringMatching(/^agent-/), 'static']);
  });

  test('evicts a pod that lands on the node after it began', async ({ cluster, expect }) => {
    const [doomed] = await cluster.machines.group(1);
    const release = await cluster.workloads.guardedPod('db', doomed.node);
    const deployment = await cluster.deploy();
    await deployment.publish(spotWarning(doomed.id));
    await deployment.logged({ status: 'blocked' });

    await cluster.admin.create(`${cluster.workloads.core}/pods`, {
      metadata: { name: 'late' },
      spec: { nodeName: doomed.node, containers: [{ name: 'app', image: 'app' }] },
    });
    await release();
    await cluster.reaches(doomed, 'drained');

    expect(await cluster.workloads.namesOn(doomed.node)).toEqual([]);
  });

  test("spares the pod that has taken an evicted pod's name", async ({ cluster, expect }) => {
    const [doomed, spare] = await cluster.machines.group(2);
    await cluster.workloads.pod('db-0', doomed.node);
    const moveToSpare = async () => {
      await cluster.admin.delete(`${cluster.workloads.core}/pods/db-0`, { gracePeriodSeconds: 0 });
      await cluster.workloads.pod('db-0', spare.node);
    };
    cluster.kube.inject(isEviction, moveToSpare, 1);
    const deployment = await cluster.deploy();

    await deployment.publish(spotWarning(doomed.id));
    await cluster.reaches(doomed, 'drained');

    expect(await cluster.workloads.running('db-0')).toMatchObject([{ spec: { nodeName: spare.node } }]);
    expect(deployment.logs({ action: 'evict', status: 'failed' })).toEqual([]);
  });

  test('names each blocked pod and what blocks it, and evicts the others', async ({ cluster, expect }) => {
    const [doomed] = await cluster.machines.group(1);
    await cluster.workloads.pod('web', doomed.node);
    await cluster.workloads.guardedPod('db', doomed.node);
    await cluster.workloads.guardedPod('twice', doomed.node);
    await cluster.workloads.budget('twice', { maxUnavailable: 1 }, 'second');
    const deployment = await cluster.deploy();

    await deployment.publish(spotWarning(doomed.id));
    const blocked = await until('refusals are recorded', async () => (await cluster.record(doomed))?.blocked);

    expect(blocked).toEqual([
      { pod: `${cluster.name}/db`, by: expect.stringContaining('disruption budget db') },
      { pod: `${cluster.name}/twice`, by: expect.stringContaining('more than one PodDisruptionBudget') },
    ]);
    expect(await deployment.logged({ target: `${cluster.name}/db` })).toMatchObject({
      level: 'WARN',
      reason: 'pod-blocked',
    });
    await until('the free pod is gone', async () => !(await cluster.workloads.get('web')));
  });

  test('does not chase a pod that tolerates the cordon for ever', async ({ cluster, expect }) => {
    const [doomed] = await cluster.machines.group(1, { capacityRebalance: true });
    await cluster.workloads.controller('Deployment', 'stubborn', 1, {
      spec: { tolerations: [{ operator: 'Exists' }] },
    });
    const [first] = await cluster.workloads.namesOn(doomed.node);
    const deployment = await cluster.deploy();

    await deployment.publish(spotWarning(doomed.id));
    await cluster.reaches(doomed, 'drained');

    expect(await cluster.workloads.get(first)).toBeUndefined();
    await deployment.logged({ reason: 'pod-tolerates-cordon' });
  });

  test('waits out the grace period on a dead kubelet, and calls no running machine out of service', async ({
    cluster,
    expect,
  }) => {
    const [doomed] = await cluster.machines.group(1);
    await cluster.workloads.pod('web', doomed.node, { spec: { terminationGracePeriodSeconds: 6 } });
    await cluster.machines.setReady(doomed, 'Unknown');
    const deployment = await cluster.deploy();

    await deployment.publish(stateChange(doomed.id, 'stopped'));
    await cluster.reaches(doomed, 'drained');

    const { deletionTimestamp } = (await cluster.workloads.get('web')).metadata;
    expect(Date.parse((await cluster.record(doomed)).drainedAt)).toBeGreaterThan(Date.parse(deletionTimestamp));
    expect(marksOf(await cluster.node(doomed))).toEqual(DRAIN_MARKS);
  });

  test('marks a machine out of service once it is off, and uncordons it when it runs again', async ({
    cluster,
    expect,
  }) => {
    const machine = await cluster.machines.standalone();
    await cluster.workloads.guardedPod('db', machine.node);
    const deployment = await cluster.deploy();

    await cluster.machines.stop(machine);
    cluster.aws.instanceStates.set(machine.id, 'stopping');
    await deployment.publish(stateChange(machine.id, 'stopping'));
    await deployment.logged({ action: 'drained' });
    expect(marksOf(await cluster.node(machine))).toEqual(DRAIN_MARKS);
    expect((await cluster.workloads.get('db')).metadata.deletionGracePeriodSeconds).toBe(30);

    cluster.aws.instanceStates.clear();
    await deployment.publish(stateChange(machine.id, 'stopped'));
    await deployment.logged({ action: 'mark-out-of-service' });
    expect(marksOf(await cluster.node(machine))).toContain('out-of-service');

    await cluster.machines.start(machine);
    await cluster.cli(['apply']);
    await cluster.reaches(machine, undefined);
    expect(marksOf(await cluster.node(machine))).toEqual([]);
  });
});
