import { describe } from 'vitest';
import { toStateKey } from '../../lib/kube/state.ts';
import { formatTime, HOUR, MINUTE } from '../../lib/primitives/time.ts';
import { rebalanceRecommendation, spotWarning } from '../sandbox/aws/events.ts';
import type { Cluster } from '../sandbox/cluster.ts';
import { Driver } from '../sandbox/driver.ts';
import { planned, pool } from '../sandbox/pools.ts';
import { until } from '../sandbox/until.ts';
import { isAction, OUTAGE, test } from './fixture.ts';

const DETACHED = 'poolkeeper.dev/detached';
const REPLACING = { interruptions: { policies: { rebalance: 'replace' } } };

/** A machine that is detached, and whose drain a budget blocks. */
async function detached(cluster: Cluster) {
  const [machine] = await cluster.machines.group(1);
  await cluster.workloads.guardedPod('db', machine.node);
  const driver = new Driver(cluster.configure(REPLACING));
  await driver.receive(rebalanceRecommendation(machine.id));
  await driver.until('its drain is blocked', () => driver.having({ reason: 'pod-blocked' }).length > 0);
  return { machine, driver };
}

describe.concurrent('a detached instance', () => {
  test('whose Node is deleted is found, reported, and ended once nothing runs on it', async ({ cluster, expect }) => {
    const { machine, driver } = await detached(cluster);
    driver.skip(2 * HOUR);
    await driver.rounds(2);
    await cluster.admin.delete(`/api/v1/nodes/${machine.node}`);

    for (const _ of [1, 2]) await driver.pass().then(() => driver.skip(HOUR));
    expect(cluster.machines.stateOf(machine)).toBe('running');
    for (const args of [['status'], ['explain', 'node', machine.id], ['plan']])
      expect((await cluster.cli(args)).stdout).toMatch(new RegExp(`${machine.id}.*/db may still be running`, 's'));

    await cluster.admin.delete(`${cluster.workloads.core}/pods/db`, { gracePeriodSeconds: 0 });
    await driver.rounds(2);
    expect(cluster.machines.stateOf(machine)).toBe('running');
    driver.skip(15 * MINUTE);
    await driver.pass();
    expect(cluster.machines.stateOf(machine)).toBe('terminated');
  });

  test('is blocked in observe mode, with the command that ends it', async ({ cluster, expect }) => {
    const { machine, driver } = await detached(cluster);
    await cluster.configure({ ...REPLACING, mode: 'observe' }).grant();
    const command = `aws ec2 terminate-instances --instance-ids ${machine.id}`;

    await driver.pass();

    expect(driver.having({ reason: 'marks-left-behind' })).toMatchObject([
      { status: 'blocked', detail: expect.stringContaining(command) },
    ]);
    expect((await cluster.cli(['status'])).stdout).toMatch(new RegExp(`blocked .*${command}`));
  });

  test("keeps its pool's decommission from reporting success", async ({ cluster, expect }) => {
    const { machine } = await detached(cluster);
    // The detached node's own drain takes one of these.
    cluster.configure({ ...REPLACING, retirement: { budget: 2 } });
    const { code, having } = await planned(cluster, 'decommission', machine.group, '--yes', '--timeout', '12s');
    expect([code, having({ action: 'emptied' }), cluster.machines.stateOf(machine)]).toEqual([1, [], 'running']);
    expect(cluster.aws.callsTo('TerminateInstanceInAutoScalingGroup')).toHaveLength(1);
  });

  test('keeps release from reporting success', async ({ cluster, expect }) => {
    const { machine } = await detached(cluster);
    for (const _ of [1, 2]) {
      const { code, having } = await planned(cluster, 'release', '--yes');
      expect([code, having({ status: 'blocked' })]).toMatchObject([
        1,
        [{ instanceId: machine.id, reason: 'instance-left-behind' }],
      ]);
    }
  });

  test('is not detached until it is tagged, and loses the tag if it never leaves', async ({ cluster, expect }) => {
    const [machine] = await cluster.machines.group(1);
    await cluster.workloads.pod('web', machine.node);
    const mend = cluster.aws.inject(isAction('CreateTags'), { ...OUTAGE, status: 403 });
    const driver = new Driver(cluster);
    await driver.receive(spotWarning(machine.id));
    await driver.round();
    expect([cluster.aws.callsTo('DetachInstances'), await cluster.workloads.running('web')]).toEqual([[], []]);

    mend();
    cluster.aws.inject(isAction('DetachInstances'), { ...OUTAGE, status: 403 });
    await driver.rounds(2);
    expect(await cluster.machines.tagsOf(machine)).toMatchObject({ [DETACHED]: `poolkeeper/${cluster.name}` });

    driver.skip(2 * HOUR);
    await driver.rounds(2);
    expect(
      Object.keys(await cluster.machines.tagsOf(machine)).filter((key) => key.startsWith('poolkeeper.dev')),
    ).toEqual([]);
  });

  test('keeps its tag when it is detached in the middle of a pass', async ({ cluster, expect }) => {
    const general = await pool(cluster, 'general', 1);
    const [machine] = general.machines;
    await cluster.workloads.guardedPod('db', machine.node);
    const driver = new Driver(cluster.configure({ ...REPLACING, scaling: true, pools: [general.config] }));
    const filtersBy = (name: string) => (call) => Object.values(call.input).includes(name);
    // The pass has seen the Node untouched, the instance in its group and no tag. Only its last reading is newer.
    const detach = async () => {
      await until('the search is answered', () => cluster.aws.calls.find(filtersBy(`tag:${DETACHED}`))?.status);
      await driver.receive(rebalanceRecommendation(machine.id));
      await until('it is detached', () => driver.steps().then(() => driver.having({ action: 'detach' })[0]));
    };
    cluster.aws.inject(filtersBy('instance-id'), detach, 1);

    await driver.pass();

    expect(await general.members()).not.toContain(machine.id);
    expect(await cluster.machines.tagsOf(machine)).toHaveProperty([DETACHED]);
  });
});

describe.concurrent('when a setting is removed', () => {
  test('the next pass takes the timers off the nodes', async ({ cluster, expect }) => {
    const general = await pool(cluster, 'general', 1);
    const taints = async () => (await cluster.node(general.machines[0])).spec.taints;
    const driver = new Driver(cluster.configure({ scaling: true, pools: [general.config] }));
    await driver.pass();
    expect(await taints()).toHaveLength(1);

    await cluster.configure().grant();
    await driver.pass();

    expect([await taints(), driver.having({ status: 'failed' })]).toEqual([undefined, []]);
  });

  test('protection from scale-in is lifted, or shown where the right is gone', async ({ cluster, expect }) => {
    const general = await pool(cluster, 'general', 1);
    const [{ id }] = general.machines;
    const { autoScaling, inTurn } = cluster.sandbox.moto;
    await inTurn(() =>
      autoScaling.setInstanceProtection({
        AutoScalingGroupName: general.group,
        InstanceIds: [id],
        ProtectedFromScaleIn: true,
      }),
    );
    const shield = { since: formatTime(Date.now() - HOUR), members: 'only', ids: [id] };
    const data = { [toStateKey(general.group)]: JSON.stringify({ version: 1, shield }) };
    await cluster.admin.create(`${cluster.workloads.core}/configmaps`, {
      metadata: { name: 'poolkeeper-state' },
      data,
    });

    const { code, having } = await planned(cluster, 'apply');
    expect([code, having({ status: 'blocked' })]).toMatchObject([
      1,
      [{ detail: expect.stringContaining('--no-protected-from-scale-in') }],
    ]);

    await new Driver(cluster.configure({ pools: [general.config] })).pass();
    expect((await cluster.machines.rawGroup(general.group)).Instances).toMatchObject([{ ProtectedFromScaleIn: false }]);
  });

  test('a sleeping pool is shown where the right is gone, and otherwise woken', async ({ cluster, expect }) => {
    const night = await pool(cluster, 'night', 1, { input: { MinSize: 1 } });
    const before = await night.described();
    const signals = [{ window: { start: '* * * * *', duration: '2h', max: 0 } }];
    const driver = new Driver(cluster.configure({ retirement: false, pools: [{ ...night.config, signals }] }));
    await driver.until('it sleeps', async () => (await night.desired()) === 0);

    cluster.configure({ retirement: false, pools: [night.config] });
    await driver.pass();
    expect(driver.having({ status: 'blocked' })).toMatchObject([
      { pool: 'night', detail: expect.stringContaining('--min-size 1') },
    ]);

    cluster.configure({ pools: [night.config] });
    await driver.rounds(3);
    expect([await night.described(), await night.desired()]).toEqual([before, 1]);
  });
});
