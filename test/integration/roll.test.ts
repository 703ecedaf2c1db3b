import { describe } from 'vitest';
import { MINUTE } from '../../lib/primitives/time.ts';
import { awsError } from '../sandbox/aws/lifecycle.ts';
import { Driver } from '../sandbox/driver.ts';
import { AT_ONCE, burst, guardedService, planned, rolledPool } from '../sandbox/pools.ts';
import { isAction, marksOf, test } from './fixture.ts';

describe.concurrent('rolling', () => {
  test('brings a group to a new version, a new node first, and ends at its size', async ({ cluster, expect }) => {
    const general = await rolledPool(cluster, 'general', 2, { MinSize: 2 });
    const web = await guardedService(cluster, 3);
    const driver = new Driver(cluster.configure({ pools: [{ ...general.config, roll: { maxUnavailable: 1 } }] }));
    expect((await planned(cluster, 'plan')).entries).toMatchObject([{ reason: 'up-to-date' }]);

    await general.newVersion();
    expect((await planned(cluster, 'plan')).having({ action: 'grow' })).toMatchObject([
      { reason: 'roll', size: { from: 2, to: 3 } },
    ]);
    await driver.until('the roll is over', async () => (await general.versions()).join() === '2,2', 200);
    await driver.rounds(2);

    const calls = cluster.aws.writes().map(({ input }) => input.RequestedCapacity ?? 'terminate');
    expect(calls).toEqual(['1', 'terminate', '1', 'terminate']);
    expect([await general.desired(), await web.fewest()]).toEqual([2, 2]);
    expect((await cluster.poolState(general.group)).roll).toBeUndefined();
  });

  test('stops when the new nodes do not join, and keeps the old ones', async ({ cluster, expect }) => {
    const general = await rolledPool(cluster, 'general', 2);
    await general.newVersion();
    cluster.machines.joining = false;
    const driver = new Driver(cluster.configure({ pools: [{ ...general.config, roll: true }] }));

    await driver.rounds(2);
    expect(await general.desired()).toBe(3);
    driver.skip(15 * MINUTE);
    await driver.until('the new instance is gone', async () => (await general.desired()) === 2);
    driver.skip(60 * MINUTE);
    await driver.rounds(2);

    expect(await general.members()).toEqual(general.machines.map(({ id }) => id));
    expect(driver.having({ reason: 'roll-failed' }).at(-1)).toMatchObject({
      status: 'blocked',
      detail: expect.stringContaining('did not join'),
    });
    expect((await cluster.node(general.machines[0])).spec.taints).toBeUndefined();
  });

  test('a pool that may be in a refresh scales up, and loses no node', async ({ cluster, expect }) => {
    const [rolled, scaled] = [await rolledPool(cluster, 'rolled', 1), await rolledPool(cluster, 'scaled', 1)];
    await rolled.newVersion();
    const pools = [{ ...rolled.config, roll: true, scaling: false }, scaled.config];
    const driver = new Driver(cluster.configure({ scaling: { scaleDown: AT_ONCE }, pools }));
    cluster.aws.inject(isAction('DescribeInstanceRefreshes'), awsError('AccessDenied', 'Not allowed'));

    await driver.rounds(3);
    expect(cluster.aws.writes()).toEqual([]);
    expect(driver.having({ action: 'cordon' })).toEqual([]);
    expect(driver.having({ pool: 'scaled', status: 'failed' })[0].detail).toContain('DescribeInstanceRefreshes');

    await burst(cluster, 'web', 4);
    await driver.until('the pool has scaled up', async () => (await scaled.desired()) > 1);
  });

  test('rolls and scale-downs hold during an update or a refresh', async ({ cluster, expect }) => {
    const [rolled, scaled] = [await rolledPool(cluster, 'rolled', 1), await rolledPool(cluster, 'scaled', 1)];
    await rolled.newVersion();
    const pools = [{ ...rolled.config, roll: true, scaling: false }, scaled.config];
    const driver = new Driver(cluster.configure({ scaling: { scaleDown: AT_ONCE }, pools }));
    const { aws } = cluster;

    aws.clusterStatus = 'UPDATING';
    await driver.rounds(2);
    aws.clusterStatus = 'ACTIVE';
    for (const { group } of [rolled, scaled]) aws.launches.refreshing.add(group);
    await driver.rounds(2);
    expect(aws.writes()).toEqual([]);

    aws.launches.refreshing.clear();
    await driver.pass();
    await driver.pass();
    const [old] = rolled.machines;
    expect(marksOf(await cluster.node(old))).toContain('cordon');
    aws.clusterStatus = 'UPDATING';
    await driver.pass();
    expect(driver.having({ action: 'uncordon' }).map(({ reason }) => reason)).toEqual(['cluster-busy', 'cluster-busy']);
  });
});
