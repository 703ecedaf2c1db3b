import { describe, expect } from 'vitest';
import { HOUR, MINUTE } from '../../lib/primitives/time.ts';
import type { Cluster } from '../sandbox/cluster.ts';
import { Driver } from '../sandbox/driver.ts';
import { guardedService, managedPool, nextSecond, planned, pool, requesting, rolledPool } from '../sandbox/pools.ts';
import { until } from '../sandbox/until.ts';
import { marksOf, test } from './fixture.ts';

const GPU = 'AcceleratedHardwareReady';
const LONG_AGO = () => Date.now() - HOUR;

const listRunning = ({ machines }: Cluster) => machines.all().filter((each) => machines.stateOf(each) === 'running');
const listWrites = ({ aws }: Cluster) => aws.writes().map(({ action }) => action);

describe.concurrent('repair', () => {
  test.for([
    ['scales up', {}, ['LaunchInstances', 'TerminateInstanceInAutoScalingGroup']],
    ['is at its maximum', { MinSize: 1, MaxSize: 1 }, ['CreateTags', 'DetachInstances', 'TerminateInstances']],
  ] as const)(
    'replaces a broken GPU node first where its pool %s, and only with `repair`',
    async ([, input, writes], { cluster }) => {
      const { machines, workloads } = cluster;
      const gpu = await pool(cluster, 'gpu', 1, { input, node: { resources: { 'nvidia.com/gpu': '1' } } });
      const [broken] = gpu.machines;
      const resources = { limits: { 'nvidia.com/gpu': '1' } };
      await workloads.controller('Deployment', 'train', 1, {
        spec: { containers: [{ name: 'app', image: 'app', resources }] },
      });
      const driver = new Driver(cluster.configure({ pools: [gpu.config] }));
      driver.skip(20 * MINUTE);
      await machines.setCondition(broken, GPU, 'False', LONG_AGO());
      await driver.rounds(2);
      expect([listWrites(cluster), marksOf(await cluster.node(broken))]).toEqual([[], []]);
      expect((await cluster.cli(['status'])).stdout).toMatch(
        /! unhealthy .*AcceleratedHardwareReady has been False.*Nothing is set/s,
      );

      await cluster.configure({ repair: true }).grant();
      const repairing = new Driver(cluster);
      await machines.setCondition(broken, GPU, 'False', repairing.now() - 9 * MINUTE);
      await repairing.pass();
      expect(listWrites(cluster)).toEqual([]);
      expect((await planned(cluster, 'plan')).having({ node: broken.node })).toMatchObject([
        { reason: 'node-unhealthy' },
      ]);

      machines.joining = false;
      repairing.skip(MINUTE);
      await repairing.rounds(3);
      const [, replacement] = machines.all();
      expect((await workloads.running('train')).map(({ spec }) => spec.nodeName)).toEqual([broken.node]);

      await machines.join(replacement);
      await repairing.until('the node is gone', () => machines.stateOf(broken) === 'terminated');
      const [moved] = await until('the pod runs', async () => {
        const pods = await workloads.running('train');
        return pods.length > 0 && pods;
      });
      await repairing.rounds(2);
      expect(moved.spec.nodeName).toBe(replacement.node);
      expect(listWrites(cluster)).toEqual(writes);
      expect(await machines.describeGroup(broken)).toEqual({ desired: 1, members: [replacement.id] });
      expect((await cluster.poolState(gpu.group)).roll).toBeUndefined();
      expect(repairing.having({ status: 'failed' })).toEqual([]);
      expect(repairing.notifications.map(({ work, stage }) => `${work} ${stage}`)).toEqual([
        'repair started',
        'repair finished',
      ]);
      expect(repairing.notifications[0].text).toContain(`${GPU} has been False`);
      expect(repairing.measures).toContainEqual(expect.objectContaining({ name: 'UnhealthyNodes', value: 1 }));
    },
  );

  test("drains a node whose kubelet answers within its pods' budget, for a condition of the user's", async ({
    cluster,
  }) => {
    const { machines, workloads } = cluster;
    const general = await pool(cluster, 'general', 1);
    const [broken] = general.machines;
    const web = await guardedService(cluster, 3);
    const lift = await workloads.guardedPod('lone', broken.node);
    await machines.setCondition(broken, 'KernelDeadlock', 'True', LONG_AGO());
    const driver = new Driver(cluster.configure({ repair: { conditions: { KernelDeadlock: { status: true } } } }));

    await driver.until(
      'an eviction is refused',
      () => driver.having({ reason: 'pod-blocked', target: `${cluster.name}/lone` })[0],
    );
    driver.skip(2 * HOUR);
    await driver.rounds(2);
    expect([machines.stateOf(broken), (await workloads.running('lone')).length]).toEqual(['running', 1]);

    await lift();
    await driver.until('the node is gone', () => machines.stateOf(broken) === 'terminated');
    expect(await web.fewest()).toBe(2);
    expect(driver.having({ action: 'delete-pod' })).toEqual([]);
  });

  test('a bad image that makes every new node unhealthy costs one launch, until the template is mended', async ({
    cluster,
  }) => {
    const { machines } = cluster;
    const general = await rolledPool(cluster, 'general', 3);
    const [broken] = general.machines;
    await nextSecond();
    const driver = new Driver(cluster.configure({ repair: true, pools: [general.config] }));
    await machines.setCondition(broken, GPU, 'False', LONG_AGO());
    machines.conditions = [{ type: GPU, status: 'False', lastTransitionTime: new Date() }];

    await driver.rounds(3);
    driver.skip(10 * MINUTE);
    await driver.until('the replacement is given back', async () => (await general.desired()) === 3);
    for (let days = 0; days < 3; days += 1) {
      driver.skip(24 * HOUR);
      await driver.rounds(2);
    }
    expect(machines.all()).toHaveLength(4);
    expect(listRunning(cluster)).toEqual(general.machines);
    const { code, having } = await planned(cluster, 'plan');
    expect(having({ reason: 'repair-failed', status: 'blocked' })).toMatchObject([
      { pool: 'general', fix: expect.stringMatching(/Mend the image/) },
    ]);
    expect([code, having({ action: 'grow' })]).toEqual([0, []]);
    expect(driver.notifications.filter(({ stage }) => stage === 'failed')).toMatchObject([
      { work: 'repair', pool: 'general' },
    ]);

    machines.conditions = [];
    await general.newVersion();
    await driver.until('the node is replaced', () => machines.stateOf(broken) === 'terminated');
    expect((await general.versions()).sort()).toEqual([1, 1, 2]);
  });

  test('holds, and says so once, while two of three nodes are unhealthy', async ({ cluster }) => {
    const { machines } = cluster;
    const general = await pool(cluster, 'general', 3);
    const [first, second] = general.machines;
    for (const each of [first, second]) await machines.setCondition(each, 'NetworkingReady', 'False', LONG_AGO());
    const driver = new Driver(cluster.configure({ repair: true }));
    await driver.rounds(3);
    expect(listWrites(cluster)).toEqual([]);
    expect(driver.having({ reason: 'too-many-unhealthy', status: 'blocked' })).toHaveLength(3);
    expect(driver.notifications).toMatchObject([
      { work: 'repair', stage: 'noticed', text: expect.stringMatching(/2 of 3 in the pool/) },
    ]);

    const file = `${cluster.configFile}.json`;
    await cluster.cli(['snapshot', '--out', file]);
    const { stdout } = await cluster.cli(['explain', 'node', first.id, '--snapshot', file]);
    expect(stdout).toMatch(/It is unhealthy: NetworkingReady has been False.*2 of 3 in the\s+pool/s);

    await machines.setCondition(second, 'NetworkingReady', 'True');
    await driver.until('the other is replaced', () => machines.stateOf(first) === 'terminated');
    expect(machines.stateOf(second)).toBe('running');
  });

  test("leaves alone a group that EKS repairs and Karpenter's node, and repairs another managed group", async ({
    cluster,
  }) => {
    const { machines, aws } = cluster;
    const [repaired, plain] = [await managedPool(cluster, 'repaired', 1), await managedPool(cluster, 'plain', 1)];
    Object.assign(aws.nodeGroups.get('repaired'), { nodeRepairConfig: { enabled: true } });
    const claimed = await machines.standalone(undefined, { joins: false });
    await machines.join(claimed, { labels: { 'karpenter.sh/nodepool': 'default' } });
    for (const each of [...repaired.machines, ...plain.machines, claimed])
      await machines.setCondition(each, GPU, 'False', LONG_AGO());
    const driver = new Driver(cluster.configure({ repair: { maxUnhealthy: '100%' } }));

    await driver.until('one is replaced', () => machines.stateOf(plain.machines[0]) === 'terminated');
    await driver.rounds(2);
    expect(machines.all()).toHaveLength(4);
    const details = (await planned(cluster, 'plan'))
      .having({ reason: 'not-repaired' })
      .map(({ node, detail }) => [node, detail.split('; ')[1]]);
    expect(Object.fromEntries(details)).toEqual({
      [repaired.machines[0].node]: 'that is for EKS to do',
      [claimed.node]: 'that is for Karpenter to do',
    });
  });

  test('a node that recovers is kept, and the pool returns to its size', async ({ cluster }) => {
    const { machines } = cluster;
    const general = await pool(cluster, 'general', 1);
    const [flaky] = general.machines;
    await cluster.workloads.controller('Deployment', 'web', 1);
    await machines.setCondition(flaky, GPU, 'False', LONG_AGO());
    const driver = new Driver(cluster.configure({ repair: true }));
    await driver.pass();
    expect(await general.desired()).toBe(2);

    await machines.setCondition(flaky, GPU, 'True');
    await driver.until('it is back at its size', async () => (await general.desired()) === 1);
    await driver.rounds(2);
    expect(await general.members()).toEqual([flaky.id]);
    expect((await cluster.node(flaky)).spec.taints).toBeUndefined();
  });

  test('a detached node keeps its pods while its replacement is unhealthy, and during a pause', async ({ cluster }) => {
    const { machines, workloads } = cluster;
    const general = await pool(cluster, 'general', 1, { input: { MaxSize: 1 } });
    const [broken] = general.machines;
    await workloads.controller('Deployment', 'web', 1);
    await machines.setCondition(broken, GPU, 'False', LONG_AGO());
    machines.conditions = [{ type: GPU, status: 'False', lastTransitionTime: new Date() }];
    await nextSecond();
    const driver = new Driver(cluster.configure({ repair: true }));
    await driver.rounds(2);
    driver.skip(HOUR);
    await driver.rounds(3);
    expect(machines.all()).toHaveLength(2);
    expect(driver.having({ reason: 'repair-failed', status: 'blocked' })).not.toEqual([]);
    expect(driver.having({ reason: 'waiting-for-replacement', status: 'blocked', node: broken.node })).not.toEqual([]);

    await cluster.cli(['pause', '--disruptions']);
    await machines.setCondition(machines.all()[1], GPU, 'True');
    await driver.rounds(3);
    expect(driver.having({ action: 'evict' })).toEqual([]);
    expect(marksOf(await cluster.node(broken))).toContain('cordon');

    await cluster.cli(['resume']);
    await driver.until('the node is gone', () => machines.stateOf(broken) === 'terminated');
    expect(listRunning(cluster)).toHaveLength(1);
  });

  const OUTAGES = {
    'too-many-unhealthy': async ({ machines }: Cluster) => {
      const others = machines.all().slice(1, 3);
      for (const each of others) await machines.setReady(each, 'Unknown', 0);
      return () => Promise.all(others.map((each) => machines.setReady(each, 'True', 0)));
    },
    'zonal-shift': async ({ aws }: Cluster, driver: Driver) => {
      await aws.zonalShifts.start('us-east-1b', { length: 5 * HOUR });
      await driver.pass();
      return () => driver.skip(5 * HOUR);
    },
  };
  test.for([
    ['repair', 'too-many-unhealthy'],
    ['repair', 'zonal-shift'],
    ['statusCheck: replace', 'too-many-unhealthy'],
    ['statusCheck: replace', 'zonal-shift'],
  ])(
    'a node that `%s` has detached outlasts %s, though its kubelet falls silent',
    async ([by, reason], { cluster }) => {
      const { machines, workloads, aws } = cluster;
      const [broken] = (await pool(cluster, 'general', 3, { input: { MaxSize: 3 } })).machines;
      await workloads.guardedPod('lone', broken.node);
      const settings = by === 'repair' ? { repair: true } : { interruptions: { policies: { statusCheck: 'replace' } } };
      const driver = new Driver(cluster.configure(settings));
      driver.skip(2 * HOUR);
      if (by === 'repair') await machines.setCondition(broken, GPU, 'False', LONG_AGO());
      else aws.statuses.fail(broken.id, 'system', driver.now() - 5 * MINUTE);
      await driver.until('an eviction is refused', () => driver.having({ reason: 'pod-blocked' })[0]);

      const end = await OUTAGES[reason](cluster, driver);
      await machines.setReady(broken, 'Unknown', 0);
      await driver.rounds(4);
      expect(machines.stateOf(broken)).toBe('running');
      expect(driver.having({ reason, node: broken.node })).not.toEqual([]);

      await end();
      await driver.until('the node is gone', () => machines.stateOf(broken) === 'terminated');
      expect(listRunning(cluster)).toHaveLength(3);
    },
  );

  test('a pool keeps its extra node once repair is switched off, and that is told', async ({ cluster }) => {
    const general = await pool(cluster, 'general', 1);
    await cluster.machines.setCondition(general.machines[0], GPU, 'False', LONG_AGO());
    const driver = new Driver(cluster.configure({ repair: true, pools: [general.config] }));
    await driver.pass();
    cluster.configure({ pools: [general.config] });
    await driver.rounds(3);
    expect(listWrites(cluster)).toEqual(['LaunchInstances']);
    expect(driver.notifications).toMatchObject([{ stage: 'cancelled', text: expect.stringMatching(/stays 1 above/) }]);
  });

  test("a dead machine is ended, then marked out of service, and its StatefulSet's pod runs elsewhere", async ({
    sandbox,
  }) => {
    const own = await sandbox.startWithPodCollector();
    try {
      const cluster = await own.cluster('collected');
      const { machines, workloads } = cluster;
      const general = await pool(cluster, 'general', 1);
      const [dead] = general.machines;
      await workloads.controller('StatefulSet', 'db', 1, requesting({ cpu: '1' }));
      await workloads.budget('db', { minAvailable: 1 });
      const driver = new Driver(await cluster.configure({ repair: true }).grant());
      const seen = [];
      cluster.aws.witness = async ({ action }) => {
        if (!action.startsWith('Terminate')) return;
        seen.push(marksOf(await cluster.node(dead)));
        cluster.aws.instanceStates.set(dead.id, 'shutting-down');
      };
      await machines.setReady(dead, 'Unknown', 0);
      machines.keepsNodes = true;
      driver.skip(31 * MINUTE);

      await driver.until('it is ended', () => machines.stateOf(dead) === 'terminated');
      await driver.rounds(2);
      expect(seen).toEqual([expect.not.arrayContaining(['out-of-service'])]);
      expect(marksOf(await cluster.node(dead))).not.toContain('out-of-service');
      expect((await workloads.get('db-0')).spec.nodeName).toBe(dead.node);

      cluster.aws.instanceStates.clear();
      await driver.until('it is out of service', async () =>
        marksOf(await cluster.node(dead)).includes('out-of-service'),
      );
      const [, replacement] = machines.all();
      await until(
        'the pod runs elsewhere',
        async () => (await workloads.running('db'))[0]?.spec.nodeName === replacement.node,
      );
      expect(await general.desired()).toBe(1);
      await cluster.stop();
    } finally {
      await own.stop();
    }
  });
});
