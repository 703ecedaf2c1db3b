import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe } from 'vitest';
import { HOUR, MINUTE } from '../../lib/primitives/time.ts';
import { spotWarning } from '../sandbox/aws/events.ts';
import { isAwsWrite } from '../sandbox/aws/front.ts';
import { REGION } from '../sandbox/aws/moto.ts';
import { ec2Error } from '../sandbox/aws/query.ts';
import { isLastingWrite } from '../sandbox/kube/front.ts';
import { MIXED, planned, pool } from '../sandbox/pools.ts';
import { isAction, test } from './fixture.ts';
import { flexiblePool } from './flexible-pool.ts';

const ZONE = `${REGION}a`;

describe.concurrent('a flexible type', () => {
  test('is launched with its tags, counted until it is attached, and rolled only for a new template', async ({
    cluster,
    expect,
  }) => {
    const { ec2 } = cluster.sandbox.moto;
    const { Subnets } = await ec2.describeSubnets({ Filters: [{ Name: 'availability-zone', Values: [ZONE] }] });
    const input = { VPCZoneIdentifier: Subnets[0].SubnetId, AvailabilityZones: undefined };
    const options = { replicas: 2, input, settings: { roll: true }, scaling: { launchTimeout: '2h' } };
    const { driver, group, listLive, ...flexible } = await flexiblePool(cluster, options);
    cluster.aws.capacity.runShort('c6i.xlarge', ZONE, { left: 1 });
    Object.assign(cluster.aws.capacity, { staysPending: true, staysUnlisted: true });

    await driver.pass();
    const launched = listLive();
    expect(launched.map(({ type }) => type).sort()).toEqual(['c6i.xlarge', 'm6i.xlarge']);
    expect(await cluster.machines.tagsOf(launched[0])).toMatchObject({
      'poolkeeper.dev/launched': `poolkeeper/${cluster.name}`,
      'poolkeeper.dev/group': group,
      [`kubernetes.io/cluster/${cluster.name}`]: 'owned',
    });
    expect(JSON.stringify(cluster.aws.callsTo('CreateFleet')[0].input)).toContain(input.VPCZoneIdentifier);

    await driver.round();
    cluster.aws.capacity.unlisted.clear();
    await driver.round();
    expect([listLive().length, await flexible.desired()]).toEqual([2, 0]);

    Object.assign(cluster.aws.capacity, { staysPending: false, staysUnlisted: false });
    await cluster.machines.boot();
    await driver.rounds(2);
    expect((await flexible.members()).sort()).toEqual(launched.map(({ id }) => id).sort());
    expect([await flexible.desired(), await flexible.listIntents()]).toEqual([2, undefined]);
    expect([...driver.having({ reason: 'roll' }), ...driver.having({ status: 'failed' })]).toEqual([]);

    await flexible.newVersion();
    await driver.pass();
    expect(driver.having({ action: 'hold', reason: 'roll', node: undefined })[0]).toMatchObject({ detail: '2 of 2' });
  });

  test('is launched once and attached, whichever call the function dies at', async ({ sandbox, expect }) => {
    const isCall = (call) => (call.action ? isAwsWrite(call) : isLastingWrite(call));
    const runKilled = async (fatal: number) => {
      const cluster = await sandbox.cluster();
      const { driver, listLive, listIntents, members, desired } = await flexiblePool(cluster);
      let calls = 0;
      // The call takes effect, and its caller never hears of it.
      const dies = (call) => isCall(call) && calls++ === fatal && (driver.kill() ?? true);
      for (const front of [cluster.aws, cluster.kube]) front.inject(dies, 'lose-reply');
      const isDone = async () => (await members()).length > 0 && !(await listIntents());
      await driver.until('it is attached', isDone, 8);
      expect([listLive().map(({ id }) => id), await desired()]).toEqual([await members(), 1]);
      expect(cluster.aws.capacity.launched).toHaveLength(1);
      await cluster.stop();
      return calls;
    };
    // Dying at a reading, or before a write has arrived, is dying after the write before it.
    const calls = await runKilled(-1);
    expect(calls).toBeGreaterThan(7);
    for (let fatal = 0; fatal < calls; fatal += 1) await runKilled(fatal);
  });

  test('is not asked for again while a lost answer is not listed, and counts against the maximum', async ({
    cluster,
    expect,
  }) => {
    const { driver, listLive, members } = await flexiblePool(cluster, { replicas: 2, settings: { max: 1 } });
    cluster.aws.capacity.staysUnlisted = true;
    cluster.aws.inject(isAction('CreateFleet'), 'lose-reply', 3);

    await driver.rounds(3);
    expect(driver.having({ action: 'launch' })).toMatchObject([{ status: 'done' }]);
    await cluster.machines.boot();
    await driver.round();

    expect([listLive().length, (await members()).length, cluster.aws.capacity.launched.length]).toEqual([1, 1, 1]);
  });

  test('that cannot be attached is ended if it is no node, and blocked if it is one', async ({ cluster, expect }) => {
    const { driver, listLive, config, group } = await flexiblePool(cluster, { replicas: 2 });
    cluster.machines.joining = false;
    cluster.aws.capacity.staysPending = true;
    await driver.pass();
    await cluster.machines.boot();
    const [joined] = listLive();
    await cluster.machines.join(joined);
    await cluster.machines.updateGroup(group, { MaxSize: 0 });
    cluster.configure({ pools: [{ ...config, instanceTypes: undefined }] });

    await driver.pass();
    expect(driver.having({ action: 'attach' })).toMatchObject(
      Array(2).fill({ detail: expect.stringContaining('maximum of 0') }),
    );
    driver.skip(2 * HOUR);
    await driver.rounds(2);

    expect(listLive()).toEqual([joined]);
    expect(driver.having({ status: 'blocked', reason: 'instance-left-behind' })).toMatchObject(
      Array(2).fill({ node: joined.node, detail: expect.stringContaining('attach-instances') }),
    );
  });

  test('is attached in a pause and then decommissioned with its pool', async ({ cluster, expect }) => {
    const { driver, listLive, config, members } = await flexiblePool(cluster);
    cluster.aws.capacity.staysPending = true;
    await driver.pass();
    await cluster.workloads.clear();
    cluster.configure({ pools: [{ ...config, decommission: true }] });
    await driver.round();
    expect(driver.having({ action: 'emptied' })).toEqual([]);

    await cluster.cli(['pause', '--all']);
    await cluster.machines.boot();
    await driver.round();
    expect([driver.having({ reason: 'paused' }).length > 0, (await members()).length]).toEqual([true, 1]);
    await cluster.cli(['resume', '--all']);

    await driver.until('it is gone', () => listLive().length === 0, 20);
    expect(driver.having({ reason: 'reverted' })).toEqual([]);
  });

  test('is spot if its group is, and is never attached again once it is detached', async ({ cluster, expect }) => {
    const spot = { ...MIXED.MixedInstancesPolicy, InstancesDistribution: { OnDemandPercentageAboveBaseCapacity: 0 } };
    const { driver, listLive, members } = await flexiblePool(cluster, {
      input: { ...MIXED, MixedInstancesPolicy: spot },
    });
    await driver.until('it is attached', async () => (await members()).length === 1, 3);
    const [{ id }] = listLive();
    expect(cluster.aws.callsTo('CreateFleet')[0].input['TargetCapacitySpecification.DefaultTargetCapacityType']).toBe(
      'spot',
    );

    await driver.receive(spotWarning(id));
    await driver.steps();
    await driver.rounds(2);

    expect(driver.having({ action: 'detach', status: 'done' })).toMatchObject([{ instanceId: id }]);
    expect(await members()).not.toContain(id);
    expect(
      cluster.aws.callsTo('AttachInstances').filter(({ input }) => Object.values(input).includes(id)),
    ).toHaveLength(1);
  });

  test('is given up for a while if a fleet is refused, or its instance ends at once', async ({ cluster, expect }) => {
    const { driver, listLive, listIntents } = await flexiblePool(cluster);
    const told = () => driver.having({ reason: 'offering-unavailable', pool: 'flexible' }).at(-1)?.detail;
    cluster.aws.inject(isAction('CreateFleet'), ec2Error('UnauthorizedOperation', 'No iam:PassRole', 403), 1);
    cluster.aws.capacity.staysPending = true;

    await driver.rounds(2);
    expect([told(), await listIntents()]).toEqual([expect.stringContaining('No iam:PassRole'), undefined]);

    driver.skip(30 * MINUTE);
    await driver.pass();
    await cluster.machines.terminate(listLive()[0]);
    await driver.rounds(2);
    expect([told(), cluster.aws.capacity.launched.length]).toEqual([expect.stringContaining('has ended'), 1]);
  });

  test("is offered only if it can stand in for the group's own", async ({ cluster, sandbox, expect }) => {
    const LaunchTemplateName = `${cluster.name}-limited`;
    const UserData = btoa('#!/bin/bash\n/etc/eks/bootstrap.sh prod --kubelet-extra-args --max-pods=58');
    const LaunchTemplateData = { ImageId: 'ami-0123456789abcdef0', InstanceType: 'm5.xlarge', UserData } as const;
    await sandbox.moto.ec2.createLaunchTemplate({ LaunchTemplateName, LaunchTemplateData });
    const legacy = { LaunchTemplate: undefined, LaunchConfigurationName: cluster.name };
    await sandbox.moto.autoScaling.createLaunchConfiguration({ ...legacy, ImageId: 'ami-1', InstanceType: 'm5.large' });
    const pools = [
      await pool(cluster, 'limited', 0, { input: { LaunchTemplate: { LaunchTemplateName, Version: '1' } } }),
      await pool(cluster, 'legacy', 0, { input: legacy }),
    ];
    const instanceTypes = ['m5.large', 'm5.xlarge', 'm5.2xlarge', 'm5.metal', 'm6g.xlarge', 'g4dn.xlarge'];
    cluster.configure({ scaling: true, pools: pools.map(({ config }) => ({ ...config, instanceTypes })) });

    const file = join(sandbox.processes.folder, `${cluster.name}.json`);
    await cluster.cli(['snapshot', '--out', file]);
    const [limited] = JSON.parse(readFileSync(file, 'utf8')).inventory.pools;

    expect(limited.launch.flexibleTypes).toMatchObject([{ name: 'm5.2xlarge', zones: [ZONE] }]);
    expect((await planned(cluster, 'plan')).having({ reason: 'instance-types-ignored' })).toMatchObject([
      { pool: 'legacy', detail: expect.stringContaining('it has a launch configuration') },
    ]);
  });
});
