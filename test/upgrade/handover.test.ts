import { isDeepStrictEqual } from 'node:util';
import { expect } from 'vitest';
import { test } from '../integration/fixture.ts';
import { KEYS } from '../sandbox/aws/moto.ts';
import type { Cluster } from '../sandbox/cluster.ts';
import { until } from '../sandbox/until.ts';
import { beginWithOldRelease, passUntil, REPLICAS } from './midway.ts';
import { applyRbac, askDoctor } from './rbac.ts';
import { EVERY_WORK, spotDrain, terminateHook, withEveryJob } from './works.ts';

/** The new rights that these configurations may ask for. */
const NEW_AWS_RIGHTS = [
  'arc-zonal-shift:GetManagedResource',
  'autoscaling:LaunchInstances',
  'ec2:DescribeImages',
  'ec2:DescribeInstanceStatus',
  'ec2:DescribeSpotPriceHistory',
  'pricing:GetProducts',
];

test.concurrent.for([
  { under: 'the old RBAC', kinds: EVERY_WORK, configure: withEveryJob, missing: ['list services'] },
  { under: "today's RBAC", kinds: EVERY_WORK, configure: withEveryJob, missing: [] },
  {
    under: 'the old RBAC and the old role',
    kinds: EVERY_WORK,
    configure: withEveryJob,
    missing: ['list services'],
    keepsRole: true,
  },
  {
    under: 'the old RBAC for interruptions alone',
    kinds: [terminateHook, spotDrain],
    configure: () => ({}),
    missing: ['list services', 'list namespaces'],
  },
])(
  "under $under, today's functions finish what the first release began",
  async ({ kinds, configure, missing, keepsRole }, { cluster }) => {
    const { old, works, guards, web, referee } = await beginWithOldRelease(cluster, kinds, configure);
    const draining = await listDraining(cluster);
    expect(draining.length).toBe(works.length);
    // The CLI queues nothing, so the drain that it began may have no message.
    const queued = draining.filter(({ node }) => guards.some((guard) => guard.node === node));
    expect(await countMessages(cluster, old.queues.work)).toBeGreaterThanOrEqual(queued.length);

    // The first release did not tag what it detached, so today's functions have only the Node and the message to go by.
    expect(referee.violations.splice(0).filter((each) => !each.includes('detached with no tag'))).toEqual([]);

    if (missing.length === 0) await applyRbac(cluster);
    if (!keepsRole) cluster.aws.iam.users.delete(KEYS.controller.accessKeyId);
    const today = await cluster.deploy({ stack: { bus: cluster.name, queues: old.queues } });

    // The old messages carry those drains on. The budgets still hold.
    await Promise.all(queued.map((machine) => cluster.takesSteps(machine, 2)));
    const steps = today.pollers.work.deliveries.map(({ body }) => JSON.parse(body));
    for (const { node, step } of queued) expect(steps).toContainEqual(expect.objectContaining({ node, step }));
    await passUntil(cluster, today, 'a pass has seen the old state', async () => true);
    expect(await listDraining(cluster)).toMatchObject(draining.map(({ id }) => ({ id })));
    for (const { node, nodes } of guards) expect(await nodes()).toEqual([node]);

    for (const { lift } of guards) await lift();
    const ending = works.flatMap((work) => work.ending);
    const look = async () => ({
      works: await Promise.all(works.map((work) => work.look())),
      running: ending.filter((machine) => cluster.machines.stateOf(machine) !== 'terminated'),
      faults: await referee.faultsOfState(await listMembers(cluster)),
    });
    const end = { works: works.map((work) => work.end), running: [], faults: [] };
    await passUntil(cluster, today, 'all the work has ended', async () => {
      for (const work of works) await work.carryOn?.(referee);
      return isDeepStrictEqual(await look(), end);
    }).catch(async (error) => {
      expect(await look()).toEqual(end);
      throw error;
    });
    await until('the queues are empty', async () => {
      const counts = await Promise.all(['interruption', 'work'].map((key) => countMessages(cluster, old.queues[key])));
      return counts.every((count) => count === 0);
    });

    expect(await look()).toEqual(end);
    for (const { node, nodes } of guards) expect(await until('it runs', async () => (await nodes())[0])).not.toBe(node);
    expect(await web.fewest()).toBeGreaterThanOrEqual(REPLICAS - 1);
    expect(listEnded(cluster).sort()).toEqual(ending.map(({ id }) => id).sort());
    expect(referee.violations).toEqual([]);
    expect(await countMessages(cluster, old.queues.deadLetter)).toBe(0);
    for (const functions of [old, today]) {
      const deliveries = Object.values(functions.pollers).flatMap((poller) => poller.deliveries);
      expect(deliveries.filter(({ acknowledged }) => !acknowledged)).toEqual([]);
      expect(functions.logs({ status: 'failed' })).toEqual([]);
    }

    // Nothing was refused but what is new.
    const forbidden = cluster.kube.calls.filter(({ status }) => status === 403);
    expect(missing).toEqual(expect.arrayContaining(forbidden.map(({ path }) => `list ${path.split('/').at(-1)}`)));
    const denied = cluster.aws.iam.takeDenials().map((denial) => /perform: (\S+)/.exec(denial)?.[1] ?? denial);
    expect(denied.filter((action) => !(keepsRole && NEW_AWS_RIGHTS.includes(action)))).toEqual([]);
    expect(denied.length > 0).toBe(!!keepsRole);

    expect(await askDoctor(cluster)).toEqual(missing);
    await applyRbac(cluster);
    expect(await askDoctor(cluster)).toEqual([]);
  },
);

/** The machines that are being drained, each with the number of its next step. */
async function listDraining(cluster: Cluster) {
  const all = await Promise.all(cluster.machines.all().map(async (each) => [each, await cluster.record(each)]));
  return all.flatMap(([machine, record]) => (record?.phase === 'draining' ? { ...machine, step: record.step } : []));
}

async function listMembers({ machines }: Cluster) {
  const names = new Set(machines.all().map(({ group }) => group));
  const groups = await Promise.all([...names].map((name) => machines.rawGroup(name)));
  return groups.flatMap((group) => group?.Instances ?? []).map(({ InstanceId }) => InstanceId);
}

/** The instance of each call that ends one. */
function listEnded({ aws }: Cluster) {
  const calls = aws.calls.filter(({ action }) => /^(Terminate|CompleteLifecycle)/.test(action));
  return calls.map(({ input }) => input.InstanceId ?? input['InstanceId.1']);
}

/** Also those that are delayed or in flight. */
async function countMessages({ sandbox }: Cluster, { url }) {
  const AttributeNames = ['', 'Delayed', 'NotVisible'].map((kind) => `ApproximateNumberOfMessages${kind}`);
  const { Attributes } = await sandbox.moto.sqs.getQueueAttributes({ QueueUrl: url, AttributeNames });
  return AttributeNames.reduce((sum, name) => sum + Number(Attributes[name]), 0);
}
