import { describe } from 'vitest';
import { spotWarning } from '../sandbox/aws/events.ts';
import type { Cluster } from '../sandbox/cluster.ts';
import { Driver } from '../sandbox/driver.ts';
import {
  burst,
  discoveryTags,
  guardedService,
  managedPool,
  planned,
  pool,
  requesting,
  rolledPool,
} from '../sandbox/pools.ts';
import { OUTAGE, test } from './fixture.ts';

const [BLUE, GREEN] = ['general-20270104093012', 'general-20270301101500'];
const GENERAL = { name: 'general', nodeGroup: 'general-*', min: 2, max: 4 };
const KEPT = { scaleDown: false };
const ownPool = (cluster: Cluster, name: string, size: number, tags = {}) =>
  pool(cluster, name, size, { tags: { ...discoveryTags(cluster), ...tags } });

describe.concurrent('a pool that is matched', () => {
  test('moves from a blue group to a green one, with no change of configuration', async ({ cluster, expect }) => {
    const blue = await managedPool(cluster, BLUE, 2);
    const web = await guardedService(cluster, 3, requesting({ cpu: '600m' }));
    const driver = new Driver(
      await cluster.configure({ scaling: KEPT, pools: [{ ...GENERAL, delete: true }] }).grant(),
    );
    await driver.rounds(2);

    const green = await managedPool(cluster, GREEN, 0);
    await driver.rounds(2);
    expect([await blue.desired(), await green.desired()]).toEqual([2, 0]);

    await burst(cluster, 'batch', 2);
    await driver.until('the new pods run', async () => (await cluster.workloads.running('batch')).length === 2);
    expect([await blue.desired(), (await green.desired()) > 0]).toEqual([2, true]);
    const { pools } = (await cluster.cli(['status', '-o', 'json'])).json().clusters[0];
    expect(pools).toMatchObject([{ name: 'general', min: 2, max: 4, desired: 2 + (await green.desired()) }]);
    expect((await cluster.cli(['decommission', 'general', '--yes'])).stderr).toMatch(new RegExp(`${BLUE}.*${GREEN}`));

    await planned(cluster, 'decommission', BLUE, '--yes', '--timeout', '1s');
    await driver.until('blue is gone', async () => !(await blue.exists()), 200);
    await driver.until('all pods run', async () => (await cluster.workloads.running('batch')).length === 2);

    const greens = cluster.machines.all().filter(({ group }) => group === green.group);
    expect(greens.map(({ node }) => node)).toEqual(expect.arrayContaining([...(await web.nodes())]));
    expect([await web.fewest(), await green.exists()]).toEqual([2, true]);
    expect(driver.having({ status: 'failed' })).toEqual([]);
  });

  test('makes up its minimum in the new group once Terraform deletes the old', async ({ cluster, expect }) => {
    const [blue, green] = [await managedPool(cluster, BLUE, 2), await managedPool(cluster, GREEN, 0)];
    const driver = new Driver(cluster.configure({ scaling: KEPT, pools: [GENERAL] }));
    cluster.aws.nodeGroups.set(BLUE, { ...cluster.aws.nodeGroups.get(BLUE), status: 'DELETING' });

    await driver.rounds(3);

    expect([await blue.desired(), await green.desired()]).toEqual([2, 2]);
  });

  test('is found by its tags, for a pass and for an event', async ({ cluster, other, expect }) => {
    const tagged = await ownPool(cluster, 'a', 1, { team: 'data' });
    const managed = await managedPool(cluster, 'b', 1, { team: 'web' });
    const strangers = await ownPool(other, 'c', 0, { team: 'data' });
    const pools = ['data', 'web'].map((team) => ({ name: team, tags: { team }, min: 2 }));
    const driver = new Driver(cluster.configure({ scaling: KEPT, pools }));

    await driver.rounds(2);
    expect(await Promise.all([tagged, managed, strangers].map((each) => each.desired()))).toEqual([2, 2, 0]);

    await driver.receive(...[tagged, managed].map(({ machines }) => spotWarning(machines[0].id)));
    const cordons = driver.having({ action: 'cordon' }).map((entry) => entry.pool);
    expect(cordons.toSorted()).toEqual(['data', 'web']);
  });

  test('is not sized while the tags of one of its groups cannot be read', async ({ cluster, expect }) => {
    await managedPool(cluster, BLUE, 3, { team: 'web' });
    const green = await managedPool(cluster, GREEN, 0, { team: 'web' });
    const driver = new Driver(
      cluster.configure({ scaling: KEPT, pools: [{ name: 'web', tags: { team: 'web' }, min: 3 }] }),
    );
    cluster.aws.inject(
      (call) => call.action === 'DescribeNodegroup' && JSON.stringify(call.input).includes(BLUE),
      OUTAGE,
    );

    await driver.pass();

    expect([await green.desired(), driver.having({ pool: 'web', reason: 'call-failed' }).length]).toEqual([0, 1]);
  });

  test('launches flexible types into a group that did not exist when it was configured', async ({
    cluster,
    expect,
  }) => {
    const pools = [{ name: 'general', autoScalingGroup: `${cluster.name}-general-*`, instanceTypes: ['c6i.xlarge'] }];
    const driver = new Driver(cluster.configure({ scaling: KEPT, pools }));
    await driver.pass();
    expect(driver.having({ pool: 'general', status: 'blocked' })).not.toEqual([]);

    const green = await rolledPool(cluster, GREEN, 0);
    const Tags = Object.entries(discoveryTags(cluster)).map(([Key, Value]) => ({
      Key,
      Value,
      ResourceId: green.group,
      ResourceType: 'auto-scaling-group',
      PropagateAtLaunch: false,
    }));
    await cluster.sandbox.moto.autoScaling.createOrUpdateTags({ Tags });
    cluster.machines.sizes.set('c6i.xlarge', { cpu: '4' });
    await burst(cluster, 'web', 1, requesting({ cpu: '3' }));

    await driver.until('it has joined the group', async () => (await green.members()).length === 1);
    expect(driver.having({ status: 'failed' })).toEqual([]);
  });

  test('stands still with another that matches the same group, and no third does', async ({ cluster, expect }) => {
    const [shared, own] = [await ownPool(cluster, 'web-1', 0, { team: 'web' }), await ownPool(cluster, 'web-2', 0)];
    const other = await ownPool(cluster, 'jobs-1', 0);
    const pools = [
      { name: 'web', autoScalingGroup: `${cluster.name}-web-*`, min: 1 },
      { name: 'team', tags: { team: 'web' }, min: 1 },
      { name: 'jobs', autoScalingGroup: `${cluster.name}-jobs-*`, min: 1 },
    ];
    const driver = new Driver(cluster.configure({ scaling: KEPT, pools }));

    await driver.rounds(2);

    expect(await Promise.all([shared, own, other].map((each) => each.desired()))).toEqual([0, 0, 1]);
    const blocked = (await planned(cluster, 'plan')).having({ status: 'blocked' });
    expect(new Set(blocked.map((entry) => entry.pool))).toEqual(new Set(['web', 'team']));
    for (const { detail } of blocked) expect(detail).toContain(shared.group);
    expect(await cluster.cli(['doctor'])).toMatchObject({ code: 1, stdout: expect.stringContaining(shared.group) });
  });
});
