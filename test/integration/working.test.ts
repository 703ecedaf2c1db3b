import { describe } from 'vitest';
import { DAY, HOUR, MINUTE } from '../../lib/primitives/time.ts';
import { ACCOUNT } from '../sandbox/aws/moto.ts';
import { Driver } from '../sandbox/driver.ts';
import { SAFE_TO_EVICT } from '../sandbox/kube/workloads.ts';
import { AT_ONCE, managedPool, planned, pool, requesting, rolledPool } from '../sandbox/pools.ts';
import { until } from '../sandbox/until.ts';
import { listNoNodes, test } from './fixture.ts';

describe.concurrent('no machine is ended', () => {
  test('while a pod has its grace period on a kubelet that has fallen silent', async ({ cluster, expect }) => {
    const general = await pool(cluster, 'general', 1);
    const [machine] = general.machines;
    await cluster.workloads.controller('Deployment', 'job', 1, {
      shutdownSeconds: 7200,
      spec: { terminationGracePeriodSeconds: 7200 },
    });
    await pool(cluster, 'other', 1);
    const driver = new Driver(cluster.configure({ scaling: { scaleDown: AT_ONCE }, pools: [general.config] }));
    await driver.until('it is evicted', () => driver.having({ action: 'evict' }).length > 0);

    await cluster.machines.setReady(machine, 'Unknown', 0);
    driver.skip(HOUR);
    await driver.rounds(4);
    expect(cluster.machines.stateOf(machine)).toBe('running');
    driver.skip(HOUR);
    await driver.until('it is ended', () => cluster.machines.stateOf(machine) === 'terminated', 6);
  });

  test.for([20 * MINUTE, DAY])(
    'after an empty listing of Nodes, at the age of %i ms',
    async (age, { cluster, expect }) => {
      const general = await pool(cluster, 'general', 3);
      for (const { id, node } of general.machines) await cluster.workloads.pod(id, node);
      const driver = new Driver(cluster.configure({ scaling: true, pools: [general.config] }));
      listNoNodes(cluster);
      driver.skip(age);
      for (const minutes of [2, 16, 2]) await driver.round().then(() => driver.skip(minutes * MINUTE));

      expect(cluster.aws.writes()).toEqual([]);
      expect(driver.having({ reason: 'nodes-missing', status: 'blocked' })).not.toEqual([]);
    },
  );

  test("on the word of a record that is another node's", async ({ cluster, expect }) => {
    const general = await pool(cluster, 'general', 2);
    const [empty, busy] = general.machines;
    await cluster.workloads.pod('db', busy.node);
    const driver = new Driver(cluster.configure({ scaling: { scaleDown: AT_ONCE }, pools: [general.config] }));
    await driver.pass();
    await cluster.editRecord(empty, (record) => ({ ...record, instanceId: busy.id }));

    await driver.rounds(4);

    expect(general.machines.map((each) => cluster.machines.stateOf(each))).toEqual(['running', 'running']);
    expect(driver.having({ reason: 'record-unreadable', status: 'failed' })[0].detail).toContain(`is about ${busy.id}`);
  });
});

describe.concurrent('a decommission', () => {
  test('names a pod with no controller, exits 1, and evicts it only after forceAfter', async ({ cluster, expect }) => {
    const legacy = await pool(cluster, 'legacy', 1);
    await pool(cluster, 'fresh', 1);
    const [{ node }] = legacy.machines;
    await cluster.workloads.pod('bare', node);
    cluster.configure({ pools: [legacy.config] });
    const named = `${cluster.name}/bare`;

    expect((await cluster.cli(['decommission', 'legacy'], { input: 'no\n' })).stderr).toContain(named);
    const { code, having } = await planned(cluster, 'decommission', 'legacy', '--yes');
    expect([code, having({ status: 'blocked' })]).toMatchObject([1, [{ reason: 'pod-not-replicated', target: named }]]);
    for (const args of [
      ['status'],
      ['explain', 'pool', 'legacy'],
      ['explain', 'node', node],
      ['explain', 'pod', 'bare'],
    ])
      expect((await cluster.cli(args)).stdout).toMatch(/bare blocked.*no controller.*forceAfter/);

    const driver = new Driver(cluster.configure({ pools: [legacy.config], retirement: { forceAfter: '10m' } }));
    await driver.rounds(4);
    expect(await cluster.workloads.running('bare')).toHaveLength(1);
    driver.skip(10 * MINUTE);
    await driver.until('the pool is empty', async () => (await legacy.desired()) === 0);
  });

  test('moves a pod that tolerates everything after forceAfter, and is blocked by it without', async ({
    cluster,
    expect,
  }) => {
    const legacy = await pool(cluster, 'legacy', 1);
    await cluster.workloads.controller('Deployment', 'agent', 1, {
      ...SAFE_TO_EVICT,
      spec: { tolerations: [{ operator: 'Exists' }] },
    });
    const fresh = await pool(cluster, 'fresh', 1);
    // So that the scheduler prefers the node that is to go, every time.
    await cluster.workloads.pod('filler', fresh.machines[0].node, requesting({ cpu: '1500m', memory: '6Gi' }));
    const pools = [{ ...legacy.config, decommission: true }];
    const driver = new Driver(cluster.configure({ pools }));

    for (const _ of [1, 2]) await driver.pass();
    expect(driver.having({ status: 'blocked' })).toMatchObject(
      Array(2).fill({ reason: 'pod-would-return', target: expect.stringContaining('agent') }),
    );

    await cluster.configure({ pools, retirement: { forceAfter: '5m' } }).grant();
    await driver.until('the pool is empty', async () => (await legacy.desired()) === 0);
    await until(
      'it runs elsewhere',
      async () => (await cluster.workloads.running('agent'))[0]?.spec.nodeName === fresh.machines[0].node,
    );
  });

  test('exits 1 where the pods fit nowhere, as does apply', async ({ cluster, expect }) => {
    const blue = await pool(cluster, 'blue', 1);
    await cluster.workloads.controller('Deployment', 'web', 1);
    cluster.configure({ pools: [blue.config] });

    const { code, stdout } = await cluster.cli(['decommission', 'blue', '--yes']);

    expect([code, await blue.desired()]).toEqual([1, 1]);
    expect(stdout).toMatch(/not finished: nodes: 1, instances: 1; the pod fits on no node that stays/);
    expect((await cluster.cli(['apply'])).code).toBe(1);
  });

  test.for([
    ['in observe mode', { mode: 'observe' }, 'pool'],
    ['outside its window', { retirement: { windows: [{ start: '0 0 29 2 *', duration: '1s' }] } }, 'pool'],
    ['of one node outside its window', { retirement: { windows: [{ start: '0 0 29 2 *', duration: '1s' }] } }, 'node'],
  ] as const)('exits 1 %s', async ([, settings, kind], { cluster, expect }) => {
    const blue = await pool(cluster, 'blue', 1);
    cluster.configure({ pools: [blue.config], ...settings });
    const { code, having } = await planned(
      cluster,
      'decommission',
      kind === 'pool' ? 'blue' : blue.machines[0].node,
      '--yes',
    );
    expect([code, having({ reason: 'unfinished' }).length, await blue.desired()]).toEqual([1, 1, 1]);
  });

  test('exits 0 when it is done, whatever is wrong in another pool', async ({ cluster, expect }) => {
    const [blue, green] = [await pool(cluster, 'blue', 1), await pool(cluster, 'green', 1)];
    await cluster.admin.patch(`/api/v1/nodes/${green.machines[0].node}`, {
      metadata: { annotations: { 'poolkeeper.dev/drain': '{"version":2}' } },
    });
    const { code, having } = await planned(
      cluster.configure({ pools: [blue.config] }),
      'decommission',
      'blue',
      '--yes',
    );
    expect([code, having({ status: 'failed' }).length, await blue.desired()]).toEqual([0, 1, 0]);
  });

  test('keeps an empty node group while another node has its role', async ({ cluster, expect }) => {
    const { iam } = cluster.sandbox.moto;
    const names = { RoleName: `${cluster.name}-node`, InstanceProfileName: `${cluster.name}-profile` };
    await iam.createRole({ RoleName: names.RoleName, AssumeRolePolicyDocument: '{}' });
    await iam.createInstanceProfile(names);
    await iam.addRoleToInstanceProfile(names);
    const managed = await managedPool(cluster, 'managed', 0);
    Object.assign(cluster.aws.nodeGroups.get('managed'), {
      nodeRole: `arn:aws:iam::${ACCOUNT}:role/${names.RoleName}`,
    });
    const user = await cluster.machines.standalone(undefined, {
      input: { IamInstanceProfile: { Name: names.InstanceProfileName } },
    });
    cluster.configure({ pools: [{ ...managed.config, delete: true }] });

    const { code, having } = await planned(cluster, 'decommission', 'managed', '--yes');
    expect([code, await managed.exists()]).toEqual([1, true]);
    expect(having({ status: 'blocked' })).toMatchObject([
      { reason: 'role-in-use', detail: expect.stringContaining(user.id) },
    ]);

    await cluster.machines.terminate(user);
    expect([(await planned(cluster, 'decommission', 'managed', '--yes')).code, await managed.exists()]).toEqual([
      0,
      false,
    ]);
  });
});

test.concurrent('a pool whose minimum is its maximum is rolled one node at a time', async ({ cluster, expect }) => {
  const fixed = await rolledPool(cluster, 'fixed', 3, { MinSize: 3, MaxSize: 3 });
  await cluster.workloads.controller('Deployment', 'web', 3);
  await fixed.newVersion();
  const driver = new Driver(cluster.configure({ pools: [{ ...fixed.config, roll: true }] }));

  await driver.until('all are new', async () => {
    const records = await Promise.all(fixed.machines.map((machine) => cluster.record(machine)));
    expect(records.filter(Boolean).length).toBeLessThanOrEqual(1);
    return String(await fixed.versions()) === '2,2,2';
  });

  expect([
    await fixed.desired(),
    ['SetDesiredCapacity', 'LaunchInstances'].flatMap((action) => cluster.aws.callsTo(action)),
  ]).toEqual([3, []]);
});
