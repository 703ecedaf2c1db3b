import { describe } from 'vitest';
import { spotWarning } from '../sandbox/aws/events.ts';
import { awsError, listIn } from '../sandbox/aws/lifecycle.ts';
import type { Cluster } from '../sandbox/cluster.ts';
import { Driver } from '../sandbox/driver.ts';
import { until } from '../sandbox/until.ts';
import { isAction, isPatch, marksOf, test } from './fixture.ts';

/** Warns every machine of a new group, in one batch. Their first steps are queued. */
async function warn(cluster: Cluster, count: number) {
  const machines = await cluster.machines.group(count);
  cluster.machines.joining = false;
  const driver = new Driver(cluster);
  await driver.receive(...machines.map(({ id }) => spotWarning(id)));
  return { machines, driver };
}

const sizesOf = ({ aws }: Cluster, action: string, prefix: string) =>
  aws.callsTo(action).map(({ input }) => listIn(input, prefix).length);

async function stillIn(cluster: Cluster, machines) {
  const { members } = await cluster.machines.describeGroup(machines[0]);
  return machines.filter(({ id }) => members.includes(id));
}

describe.concurrent('a batch of steps', () => {
  test('leaves DescribeInstances to the warnings while Auto Scaling throttles', async ({ cluster, expect }) => {
    const { machines, driver } = await warn(cluster, 5);
    await Promise.all(machines.map(({ id, node }) => cluster.workloads.pod(id, node)));
    cluster.aws.inject(isAction('DescribeAutoScalingGroups'), awsError('Throttling', 'Rate exceeded'));

    for (let count = 0; count < 3; count += 1) await driver.steps();

    expect(driver.having({ action: 'evict', status: 'done' })).toHaveLength(5);
    expect(cluster.aws.callsTo('DescribeInstances')).toHaveLength(1);
  });

  test('tags and detaches twenty instances a call', async ({ cluster, expect }) => {
    const { machines, driver } = await warn(cluster, 21);

    await driver.steps();

    expect(await stillIn(cluster, machines)).toEqual([]);
    const sizes = sizesOf(cluster, 'DetachInstances', 'InstanceIds.');
    // A busy machine can be so slow to write a record that its detach misses the others' call.
    expect(sizes.length).toBeLessThan(5);
    expect(Math.max(...sizes)).toBeLessThanOrEqual(20);
    expect(cluster.aws.callsTo('CreateTags')).toHaveLength(sizes.length);
    expect(driver.having({ action: 'detach', status: 'done' })).toHaveLength(21);
  });

  test('detaches the others when one instance is refused or cannot be tagged', async ({ cluster, expect }) => {
    const { machines, driver } = await warn(cluster, 4);
    const [held, untaggable] = machines;
    const isOfUntaggable = ({ action, input }) =>
      action === 'CreateTags' && Object.values(input).includes(untaggable.id);
    cluster.aws.inject(isOfUntaggable, awsError('UnauthorizedOperation', 'no', 403));
    cluster.aws.inject(
      isAction('DetachInstances'),
      async () => cluster.aws.lifecycle.states.set(held.id, 'Pending'),
      1,
    );

    await driver.steps();

    expect(await stillIn(cluster, machines)).toEqual([held, untaggable]);
    const records = await Promise.all(machines.map((machine) => cluster.record(machine)));
    expect(records.map(({ replacement }) => replacement.requested)).toEqual([undefined, undefined, true, true]);
  });

  test('does not take word that one instance has left its group for word of all', async ({ cluster, expect }) => {
    const { machines, driver } = await warn(cluster, 2);
    const [{ id, group }] = machines;
    const { moto } = cluster.sandbox;
    const detach = { AutoScalingGroupName: group, InstanceIds: [id], ShouldDecrementDesiredCapacity: false };
    cluster.aws.inject(
      isAction('DetachInstances'),
      () => moto.inTurn(() => moto.autoScaling.detachInstances(detach)),
      1,
    );

    await driver.steps();

    expect(await stillIn(cluster, machines)).toEqual([]);
    expect(driver.having({ status: 'failed' })).toEqual([]);
  });

  test('does not wait for a Node that is slow to take its record', async ({ cluster, expect }) => {
    const { machines, driver } = await warn(cluster, 2);
    const [slow] = machines;
    let detachedMeanwhile: unknown;
    const holdBack = async () => {
      detachedMeanwhile = await until('the other is detached', () => driver.having({ action: 'detach' })[0]);
    };
    cluster.kube.inject((call) => isPatch(call) && call.path.endsWith(slow.node), holdBack, 1);

    await driver.steps();

    expect(detachedMeanwhile).toMatchObject({ instanceId: machines[1].id, status: 'done' });
    expect(await stillIn(cluster, machines)).toEqual([]);
  });

  test('names a Node in a tag only if it is not named as its instance is', async ({ cluster, expect }) => {
    const [plain, renamed] = await cluster.machines.group(2);
    await cluster.admin.delete(`/api/v1/nodes/${renamed.node}`);
    await cluster.machines.join({ ...renamed, node: `${cluster.name}-renamed` });
    const driver = new Driver(cluster);

    await driver.receive(spotWarning(plain.id), spotWarning(renamed.id));
    await driver.steps();

    const tags = await Promise.all([plain, renamed].map((machine) => cluster.machines.tagsOf(machine)));
    expect(tags.map((each) => [each['poolkeeper.dev/detached'], each['poolkeeper.dev/node']])).toEqual([
      [`poolkeeper/${cluster.name}`, undefined],
      [`poolkeeper/${cluster.name}`, `${cluster.name}-renamed`],
    ]);
  });
});

describe.concurrent('a drain', () => {
  test('calls no AWS while it waits for pods, and still notices its machine stop', async ({ cluster, expect }) => {
    const [machine] = await cluster.machines.group(1, { capacityRebalance: true });
    await cluster.workloads.guardedPod('db', machine.node);
    await cluster.workloads.pod('web', machine.node, { shutdownSeconds: 600 });
    const driver = new Driver(cluster);
    await driver.receive(spotWarning(machine.id));
    await driver.steps();
    const calls = cluster.aws.calls.length;

    for (let count = 0; count < 3; count += 1) await driver.steps();

    expect(driver.having({ reason: 'pod-blocked' })).toHaveLength(4);
    expect(cluster.aws.calls.slice(calls)).toEqual([]);

    await cluster.machines.stop(machine);
    await driver.steps();
    expect(marksOf(await cluster.node(machine))).toContain('out-of-service');
  });

  test('evicts while every bucket is empty, and replaces once they refill', async ({ cluster, expect }) => {
    const { machines, driver } = await warn(cluster, 1);
    await cluster.workloads.pod('web', machines[0].node, { shutdownSeconds: 600 });
    cluster.aws.rateLimits.leaveOnly(0);

    await driver.steps();

    expect(driver.having({ action: 'evict', status: 'done' })).toHaveLength(1);
    expect(driver.having({ status: 'failed' })).toMatchObject([{ detail: expect.stringContaining('Throttling') }]);

    cluster.aws.rateLimits.leaveOnly(1);
    driver.skip(5000);
    await driver.steps();
    expect(await stillIn(cluster, machines)).toEqual([]);
  });
});
