import { describe } from 'vitest';
import { executeUnattached } from '../../lib/controllers/execute/unattached.ts';
import { ClusterObserver } from '../../lib/controllers/observe/observer.ts';
import { reconcileCluster } from '../../lib/controllers/pass.ts';
import { HOUR, MINUTE } from '../../lib/primitives/time.ts';
import { awsError } from '../sandbox/aws/lifecycle.ts';
import { REGION } from '../sandbox/aws/moto.ts';
import { ec2Error } from '../sandbox/aws/query.ts';
import { burst, requesting } from '../sandbox/pools.ts';
import { isAction, test } from './fixture.ts';
import { flexiblePool } from './flexible-pool.ts';

describe.concurrent('an instance that has left its group', () => {
  test('is not attached again by a pass that saw it before', async ({ cluster, sandbox, expect }) => {
    const { driver, group, members } = await flexiblePool(cluster);
    const { ec2, autoScaling } = sandbox.moto;
    cluster.aws.capacity.staysPending = true;
    await driver.pass();
    await cluster.machines.boot();

    await driver.invoke(async (run) => {
      const [own] = run.registry.listNamed();
      const stale = await new ClusterObserver(own, run.now()).takeSnapshot();
      await driver.pass();
      const InstanceIds = await members();
      await ec2.createTags({ Resources: InstanceIds, Tags: [{ Key: 'poolkeeper.dev/detached', Value: 'any' }] });
      await autoScaling.detachInstances({
        AutoScalingGroupName: group,
        InstanceIds,
        ShouldDecrementDesiredCapacity: true,
      });
      await executeUnattached(run, own, stale, { tellsAll: false, retries: 0 });
    }, Boolean);

    expect(await members()).toEqual([]);
    expect(cluster.aws.callsTo('AttachInstances')).toHaveLength(1);
  });

  test('is not terminated if its owner took it out', async ({ cluster, sandbox, expect }) => {
    const { driver, group, members, listLive } = await flexiblePool(cluster);
    cluster.machines.joining = false;
    await driver.rounds(3);
    await cluster.workloads.clear();
    const InstanceIds = await members();
    const detachment = { AutoScalingGroupName: group, InstanceIds, ShouldDecrementDesiredCapacity: true };
    await sandbox.moto.autoScaling.detachInstances(detachment);

    driver.skip(2 * HOUR);
    await driver.pass();

    expect([listLive().map(({ id }) => id), await members()]).toEqual([InstanceIds, []]);
    expect(driver.having({ status: 'blocked' })).toMatchObject([{ detail: expect.stringContaining('delete-tags') }]);
  });
});

describe.concurrent('flexible types are held back', () => {
  test('for as long as one cannot be attached', async ({ cluster, expect }) => {
    const { driver, listLive, members } = await flexiblePool(cluster);
    const allow = cluster.aws.inject(isAction('AttachInstances'), awsError('AccessDenied', 'Not authorized', 403));
    await driver.pass();
    driver.skip(5 * MINUTE);
    await burst(cluster, 'more', 1, requesting({ cpu: '3' }));

    await driver.pass();
    expect(listLive()).toHaveLength(1);

    allow();
    await driver.until('both are attached', async () => (await members()).length === 2, 4);
  });

  test('after a fleet has failed, while the group goes on launching', async ({ cluster, expect }) => {
    const { driver, listLive } = await flexiblePool(cluster);
    cluster.aws.capacity.runShort('c6i.xlarge', `${REGION}a`, { code: 'InvalidParameterCombination' });
    await driver.pass();
    await burst(cluster, 'small', 1);

    await driver.pass();

    expect([listLive().map(({ type }) => type), driver.having({ action: 'back-off' })]).toEqual([['m5.large'], []]);
  });

  test('after a repeat is refused, which queues no pass that would make it again', async ({ cluster, expect }) => {
    const { driver, listIntents } = await flexiblePool(cluster);
    cluster.aws.inject(isAction('CreateFleet'), 'drop', 3);
    cluster.aws.inject(isAction('CreateFleet'), ec2Error('UnauthorizedOperation', 'No iam:PassRole', 403));
    await driver.round();

    const queued = [];
    await driver.invoke(
      (run) => reconcileCluster(run, run.registry.listNamed()[0], 'all'),
      (followup) => queued.push(followup),
    );

    expect(driver.having({ action: 'launch' })).toMatchObject([{ status: 'failed' }]);
    expect([queued, (await listIntents()).length]).toEqual([[], 1]);
  });
});
