import { describe } from 'vitest';
import { flat, lifecycleAction, spotWarning, viaSns } from '../sandbox/aws/events.ts';
import type { Cluster } from '../sandbox/cluster.ts';
import type { Machine } from '../sandbox/machines.ts';
import { until } from '../sandbox/until.ts';
import { DRAIN_MARKS, isAction, marksOf, test } from './fixture.ts';

const COMPLETE = 'CompleteLifecycleAction';
const HEARTBEAT = 'RecordLifecycleActionHeartbeat';
const ATTACHMENTS = '/apis/storage.k8s.io/v1/volumeattachments';

function released(cluster: Cluster, { id }: Machine) {
  return until(`no hook holds ${id}`, () => cluster.aws.lifecycle.holding(id).length === 0);
}

function attach({ admin, name: cluster }: Cluster, { node }: Machine, volume: string) {
  const name = `${cluster}-${volume}`;
  return admin.create(ATTACHMENTS, {
    metadata: { name },
    spec: { attacher: 'ebs', nodeName: node, source: { persistentVolumeName: name } },
  });
}

describe.concurrent('a terminate hook', () => {
  test('gets heartbeats during the drain, and CONTINUE once the pods are gone', async ({ cluster, expect }) => {
    const [machine] = await cluster.machines.group(1);
    const release = await cluster.workloads.guardedPod('db', machine.node, { shutdownSeconds: 3 });
    let podsAtCompletion: string[] | undefined;
    cluster.aws.inject(isAction(COMPLETE), async () => {
      podsAtCompletion = await cluster.workloads.namesOn(machine.node);
    });
    const deployment = await cluster.deploy();

    await deployment.publish(await cluster.machines.hold(machine, 'terminate', { timeout: 30 }));
    await until('a second heartbeat is sent', () => cluster.aws.callsTo(HEARTBEAT).length >= 2);
    expect(cluster.aws.callsTo(COMPLETE)).toEqual([]);
    await release();
    await released(cluster, machine);

    expect(podsAtCompletion).toEqual([]);
    expect(cluster.aws.callsTo(COMPLETE)).toMatchObject([{ input: { LifecycleActionResult: 'CONTINUE' } }]);
    expect(cluster.aws.callsTo('DetachInstances')).toEqual([]);
  });

  test("waits for volumes to detach, but not for a DaemonSet's", async ({ cluster, expect }) => {
    const [machine] = await cluster.machines.group(1);
    await cluster.admin.create(`${cluster.workloads.core}/persistentvolumeclaims`, {
      metadata: { name: 'logs' },
      spec: {
        accessModes: ['ReadWriteOnce'],
        resources: { requests: { storage: '1Gi' } },
        volumeName: `${cluster.name}-logs`,
      },
    });
    const volumes = [{ name: 'logs', persistentVolumeClaim: { claimName: 'logs' } }];
    await cluster.workloads.controller('DaemonSet', 'agent', 1, { spec: { nodeName: machine.node, volumes } });
    await attach(cluster, machine, 'logs');
    await attach(cluster, machine, 'data');
    const deployment = await cluster.deploy();

    await deployment.send(flat(await cluster.machines.hold(machine, 'terminate')));
    expect(await deployment.logged({ reason: 'waiting-for-volumes' })).toMatchObject({
      detail: `${cluster.name}-data`,
    });
    await cluster.takesSteps(machine, 1);
    expect(cluster.aws.callsTo(COMPLETE)).toEqual([]);
    await cluster.admin.delete(`${ATTACHMENTS}/${cluster.name}-data`);

    await released(cluster, machine);
  });

  test('is completed at its deadline, whatever is left', async ({ cluster, expect }) => {
    const [machine] = await cluster.machines.group(1);
    await cluster.workloads.guardedPod('db', machine.node);
    const deployment = await cluster
      .configure({ interruptions: { hookDeadline: '6s', deleteBlockedPods: false } })
      .deploy();

    const event = await cluster.machines.hold(machine, 'terminate');
    await deployment.send(viaSns(flat(event)));

    expect(await deployment.logged({ action: 'complete-hook' })).toMatchObject({
      status: 'done',
      reason: 'deadline-reached',
    });
    expect(cluster.aws.callsTo(COMPLETE)[0].at).toBeGreaterThanOrEqual(Date.parse(event.time) + 6000);
    expect(cluster.machines.stateOf(machine)).toBe('terminated');
  });

  test('joins other events in one drain, and only our hooks are completed', async ({ cluster, expect }) => {
    const [machine] = await cluster.machines.group(1);
    await cluster.workloads.guardedPod('db', machine.node, { spec: { terminationGracePeriodSeconds: 110 } });
    const deployment = await cluster.deploy();
    for (const hook of ['poolkeeper-a', 'Terminate-LC-Hook', 'poolkeeper-b']) {
      await deployment.publish(await cluster.machines.hold(machine, 'terminate', { hook }));
    }
    await deployment.logged({ status: 'blocked' });

    await deployment.publish(spotWarning(machine.id, { secondsLeft: 100 }));

    await until('our hooks are completed', () => deployment.logs({ action: 'complete-hook' }).length === 2);
    expect(cluster.aws.lifecycle.holding(machine.id)).toEqual(['Terminate-LC-Hook']);
    expect(cluster.aws.calls.filter(({ input }) => input.LifecycleHookName === 'Terminate-LC-Hook')).toEqual([]);
    expect(deployment.logs({ action: 'cordon' })).toHaveLength(1);
    expect(deployment.logs({ action: 'delete-pod' })).toHaveLength(1);
  });

  test('waits for a Node to join, and then drains it', async ({ cluster, expect }) => {
    cluster.machines.joining = false;
    const [machine] = await cluster.machines.group(1);
    const deployment = await cluster.deploy();

    await deployment.publish(await cluster.machines.hold(machine, 'terminate'));
    await deployment.logged({ reason: 'waiting-for-node' });
    expect(cluster.aws.callsTo(HEARTBEAT)).not.toEqual([]);
    expect(cluster.aws.callsTo(COMPLETE)).toEqual([]);
    await cluster.machines.join(machine);

    await released(cluster, machine);
    expect(deployment.logs({ action: 'drained' })).toMatchObject([{ node: machine.node }]);
  });

  test('is completed when no Node has joined in time', async ({ cluster, expect }) => {
    cluster.machines.joining = false;
    const deployment = await cluster.configure({ interruptions: { joinTimeout: '8s' } }).deploy();
    const before = Date.now();
    const [machine] = await cluster.machines.group(1);

    await deployment.publish(await cluster.machines.hold(machine, 'terminate'));

    expect(await deployment.logged({ action: 'complete-hook' })).toMatchObject({ status: 'done', reason: 'no-node' });
    expect(cluster.aws.callsTo(COMPLETE)[0].at).toBeGreaterThanOrEqual(before + 7000);
  });

  test('that ended long ago does not touch a node that is in service', async ({ cluster, expect }) => {
    const [machine] = await cluster.machines.group(1);
    await cluster.workloads.pod('web', machine.node);
    const deployment = await cluster.deploy();
    const event = lifecycleAction('terminate', machine.id, { AutoScalingGroupName: machine.group });

    await deployment.publish({ ...event, time: new Date(Date.now() - 600_000).toISOString() });
    await deployment.logged({ action: 'uncordon' });

    expect(marksOf(await cluster.node(machine))).toEqual([]);
    expect(await cluster.workloads.running('web')).toHaveLength(1);
  });

  test('into a warm pool keeps the node cordoned until it is back in service', async ({ cluster, expect }) => {
    const [machine] = await cluster.machines.group(1);
    const deployment = await cluster.deploy();
    const event = await cluster.machines.hold(machine, 'terminate', {
      Origin: 'AutoScalingGroup',
      Destination: 'WarmPool',
    });

    await deployment.publish({ ...event, time: new Date(Date.now() - 600_000).toISOString() });
    await deployment.logged({ action: 'complete-hook' });
    await cluster.cli(['apply']);
    expect(marksOf(await cluster.node(machine))).toEqual(DRAIN_MARKS);

    await deployment.publish(
      await cluster.machines.hold(machine, 'launch', { Origin: 'WarmPool', Destination: 'AutoScalingGroup' }),
    );
    await released(cluster, machine);
    await cluster.cli(['apply']);
    await cluster.reaches(machine, undefined);
    expect(marksOf(await cluster.node(machine))).toEqual([]);
  });
});

describe.concurrent('a launch hook', () => {
  test('is completed when its Node is Ready, and not before', async ({ cluster, expect }) => {
    cluster.machines.joining = false;
    const [machine] = await cluster.machines.group(1);
    const deployment = await cluster.deploy();

    await deployment.publish(await cluster.machines.hold(machine, 'launch'));
    await deployment.logged({ reason: 'waiting-for-node' });
    await cluster.machines.join(machine, { ready: 'False' });
    await deployment.logged({ reason: 'waiting-for-node', node: machine.node });
    expect(cluster.aws.callsTo(COMPLETE)).toEqual([]);
    await cluster.machines.setReady(machine, 'True');

    await released(cluster, machine);
    expect(marksOf(await cluster.node(machine))).toEqual([]);
  });

  test('is completed at once where a warm pool means that no Node will come', async ({ cluster, expect }) => {
    cluster.machines.joining = false;
    const [entering, ending, foreign] = await cluster.machines.group(3);
    const deployment = await cluster.deploy();

    await deployment.publish(
      await cluster.machines.hold(foreign, 'launch', {
        hook: 'Launch-LC-Hook',
        Origin: 'EC2',
        Destination: 'WarmPool',
      }),
      await cluster.machines.hold(entering, 'launch', { Origin: 'EC2', Destination: 'WarmPool' }),
      await cluster.machines.hold(ending, 'terminate', { Origin: 'WarmPool', Destination: 'EC2' }),
    );

    await Promise.all([
      released(cluster, entering),
      released(cluster, ending),
      deployment.logged({ reason: 'hook-not-ours' }),
    ]);
    expect(deployment.logs({ reason: 'waiting-for-node' })).toEqual([]);
    expect(cluster.aws.lifecycle.holding(foreign.id)).toEqual(['Launch-LC-Hook']);
  });
});
