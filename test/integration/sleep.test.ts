import { DateTime } from 'luxon';
import { describe } from 'vitest';
import { HOUR, MINUTE } from '../../lib/primitives/time.ts';
import { Driver } from '../sandbox/driver.ts';
import { installKarpenter, karpenterPool } from '../sandbox/karpenter.ts';
import { discoveryTags, guardedService, managedPool, planned, pool, requesting } from '../sandbox/pools.ts';
import { isAction, OUTAGE, test } from './fixture.ts';

const timeZone = 'Europe/Berlin';

/** A sleep that began an hour ago and has two to go. Commands go by the real clock. */
function night() {
  const start = DateTime.now().setZone(timeZone).startOf('minute').minus(HOUR);
  return {
    sleep: [{ start: `${start.minute} ${start.hour} * * *`, duration: '3h', timeZone }],
    morning: start.plus(3 * HOUR).toFormat('HH:mm'),
  };
}

describe.concurrent('a cluster', () => {
  test('goes to sleep though two functions die before they lower its minimum', async ({ cluster, expect }) => {
    const dev = await pool(cluster, 'dev', 1, { input: { MinSize: 1 } });
    const driver = new Driver(await cluster.configure({ sleep: night().sleep, pools: [dev.config] }).grant());
    const die = async () => {
      driver.kill();
      return OUTAGE;
    };
    cluster.aws.inject(isAction('UpdateAutoScalingGroup'), die, 2);

    await driver.until('it is at zero', async () => (await dev.desired()) === 0, 20);

    expect(driver.having({ reason: 'reverted' })).toEqual([]);
  });

  test('sleeps past a budget, and wakes as it was though nothing ran in the morning', async ({
    cluster,
    other,
    expect,
  }) => {
    const general = await managedPool(cluster, 'general', 2);
    const unlisted = await pool(cluster, 'unlisted', 1);
    const stranger = await pool(other, 'stranger', 1, { input: { MinSize: 1 } });
    await guardedService(cluster, 3);
    const describeAll = () => Promise.all([general, unlisted, stranger].map((each) => each.described()));
    const sizes = () => Promise.all([general.desired(), unlisted.desired()]);
    const before = await describeAll();
    const { sleep, morning } = night();
    const driver = new Driver(await cluster.configure({ sleep, pools: [general.config] }).grant());

    await driver.until('nothing is left', async () => (await sizes()).join() === '0,0', 200);
    await driver.rounds(2);
    expect([await cluster.workloads.running('web'), await stranger.desired()]).toEqual([[], 1]);
    expect((await cluster.cli(['status'])).stdout).toMatch(new RegExp(`asleep until (\\w+ )?${morning} ${timeZone}\n`));

    driver.skip(9 * HOUR);
    await driver.until('the service is back', async () => (await cluster.workloads.running('web')).length === 3);
    await driver.rounds(2);
    expect([await sizes(), await describeAll()]).toEqual([[2, 1], before]);
    expect(driver.having({ status: 'failed' })).toEqual([]);
  });

  test('keeps the node of a do-not-disrupt pod, and says so', async ({ cluster, expect }) => {
    const general = await pool(cluster, 'general', 2, { input: { MinSize: 2 } });
    const [kept] = general.machines;
    const metadata = { annotations: { 'karpenter.sh/do-not-disrupt': 'true' } };
    await cluster.workloads.pod('training', kept.node, { metadata });
    const driver = new Driver(cluster.configure({ sleep: night().sleep, pools: [general.config] }));

    await driver.rounds(4);
    driver.skip(30 * MINUTE);
    await driver.rounds(2);

    expect(await general.members()).toEqual([kept.id]);
    expect((await cluster.cli(['status', '--nodes'])).stdout).toMatch(
      /asleep until .*, but for 1 node.*stays: \S+\/training: .*do-not-disrupt/s,
    );
    await cluster.admin.delete(`${cluster.workloads.core}/pods/training`);
    await driver.until('it has gone too', async () => (await general.desired()) === 0);
  });

  test('is woken early for this sleep alone, and that can be taken back', async ({ cluster, expect }) => {
    const general = await pool(cluster, 'general', 2, { input: { MinSize: 1 } });
    const driver = new Driver(await cluster.configure({ sleep: night().sleep, pools: [general.config] }).grant());
    const reaches = (size: number) => driver.until(`it has ${size}`, async () => (await general.desired()) === size);
    await reaches(0);

    expect((await planned(cluster, 'wake', '--note', 'a late release')).code).toBe(0);
    await reaches(2);
    expect((await cluster.cli(['status'])).stdout).toMatch(/kept awake, .*until .*: a late release/);

    await planned(cluster, 'wake', '--cancel');
    await reaches(0);
    await planned(cluster, 'wake');
    await reaches(2);
    driver.skip(24 * HOUR - 30 * MINUTE);
    await reaches(0);
  });

  test('wakes at its size and with a new minimum after Terraform has run in the night', async ({ cluster, expect }) => {
    const [untagged, raised] = [await pool(cluster, 'a', 3), await pool(cluster, 'b', 3, { input: { MinSize: 1 } })];
    const driver = new Driver(cluster.configure({ sleep: night().sleep }));
    const sizes = () => Promise.all([untagged.desired(), raised.desired()]);
    await driver.until('nothing is left', async () => (await sizes()).join() === '0,0');
    const tag = { ResourceId: untagged.group, ResourceType: 'auto-scaling-group', Key: 'poolkeeper.dev/awake' };
    await cluster.sandbox.moto.autoScaling.deleteTags({ Tags: [tag] });
    await cluster.machines.updateGroup(raised.group, { MinSize: 2, DesiredCapacity: 2 });
    await driver.rounds(4);

    driver.skip(3 * HOUR);
    await driver.rounds(4);

    expect([await sizes(), (await raised.described()).min]).toEqual([[3, 3], 2]);
    expect((await cluster.poolState(untagged.group)).sleep).toBeUndefined();
  });

  test.for([
    ['a name', 'general-'],
    ['a pattern', 'genral-*'],
  ])('retires no main pool that %s has missed, asleep or awake', async ([, nodeGroup], { cluster, expect }) => {
    const main = await managedPool(cluster, 'general-20270104093012', 3, { 'poolkeeper.dev/owner': 'poolkeeper' });
    const system = await pool(cluster, 'system', 1);
    const pools = [system.config, { name: 'general', nodeGroup }];
    const driver = new Driver(
      cluster.configure({ orphans: { delete: true, after: '1m' }, sleep: night().sleep, pools }),
    );

    await driver.rounds(10);
    expect(await main.desired()).toBe(0);
    cluster.machines.joining = false;
    driver.skip(3 * HOUR);
    await driver.rounds(10);

    expect([await main.exists(), await main.desired()]).toEqual([true, 3]);
    const reason = nodeGroup.endsWith('*') ? 'orphans-in-doubt' : 'needs-confirmation';
    expect(driver.having({ reason, status: 'blocked' })).not.toEqual([]);
  });

  test.for(['sytem', 'sytem-*'])(
    'names %s, which is to stay awake, as not found',
    async (nodeGroup, { cluster, expect }) => {
      const system = await managedPool(cluster, 'system-20270104093012', 1);
      const pools = [{ name: 'system', nodeGroup, sleep: false }];
      const driver = new Driver(cluster.configure({ sleep: night().sleep, pools }));

      await driver.rounds(3);

      expect(await system.desired()).toBe(1);
      expect(await cluster.cli(['doctor'])).toMatchObject({ code: 1, stdout: expect.stringContaining(nodeGroup) });
    },
  );

  test('is woken by release though the tag is gone, and a group that is made again starts afresh', async ({
    cluster,
    expect,
  }) => {
    const [untagged, remade] = [await pool(cluster, 'a', 3, { input: { MinSize: 2 } }), await pool(cluster, 'b', 3)];
    const driver = new Driver(cluster.configure({ sleep: night().sleep }));
    await driver.until('nothing is left', async () => (await untagged.desired()) + (await remade.desired()) === 0);
    const { autoScaling } = cluster.sandbox.moto;
    const tag = { ResourceId: untagged.group, ResourceType: 'auto-scaling-group', Key: 'poolkeeper.dev/awake' };
    await autoScaling.deleteTags({ Tags: [tag] });
    await autoScaling.deleteAutoScalingGroup({ AutoScalingGroupName: remade.group });
    await pool(cluster, 'b', 1);
    await driver.rounds(3);

    await cluster.cli(['release', '--yes']);

    expect([await untagged.desired(), (await untagged.described()).min, await remade.desired()]).toEqual([3, 2, 1]);
  });

  test('is not woken by a failure to find the pool that stays awake', async ({ cluster, expect }) => {
    await managedPool(cluster, 'system', 1, { role: 'system' });
    const unlisted = await pool(cluster, 'unlisted', 2);
    const pools = [{ name: 'system', tags: { role: 'system' }, sleep: false }];
    const driver = new Driver(cluster.configure({ sleep: night().sleep, pools }));
    await driver.until('it is asleep', async () => (await unlisted.desired()) === 0);
    cluster.aws.inject(isAction('DescribeNodegroup'), OUTAGE);

    await driver.pass();

    expect(await unlisted.desired()).toBe(0);
  });

  test('leaves awake a pool that says so', async ({ cluster, expect }) => {
    const system = await pool(cluster, 'system', 1);
    const general = await pool(cluster, 'general', 1, { tags: discoveryTags(cluster) });
    const pools = [{ ...system.config, sleep: false }, general.config];
    const driver = new Driver(cluster.configure({ sleep: night().sleep, pools }));

    await driver.rounds(4);

    expect([await system.desired(), await general.desired()]).toEqual([1, 0]);
  });
});

// CRDs are the whole API server's, so this runs alone.
test("Karpenter's pools sleep with no limit left, and wake with the one they had", async ({
  cluster,
  expect,
  onTestFinished,
}) => {
  onTestFinished(await installKarpenter(cluster.admin, 'v1'));
  const general = await karpenterPool(cluster, 'v1', 'general', 2, { spec: { limits: { cpu: '100' } } });
  await guardedService(cluster, 2, requesting({ cpu: '1500m' }));
  const system = await pool(cluster, 'system', 0);
  const settings = { scaling: true, sleep: night().sleep, pools: [{ ...system.config, sleep: false }] };
  const driver = new Driver(await cluster.configure(settings).grant());
  const limits = async () => (await cluster.admin.get(general.path)).spec.limits;

  await driver.until('no claim is left', async () => (await general.claims()).length === 0, 200);
  await driver.rounds(2);
  expect([await limits(), await system.desired()]).toEqual([{ cpu: '0' }, 0]);

  driver.skip(2 * HOUR);
  await driver.rounds(2);
  expect([await limits(), (await cluster.admin.get(general.path)).metadata.annotations]).toEqual([
    { cpu: '100' },
    undefined,
  ]);
  expect(driver.having({ status: 'failed' })).toEqual([]);
});

test("release wakes Karpenter's pools after sleep has left the configuration", async ({
  cluster,
  expect,
  onTestFinished,
}) => {
  onTestFinished(await installKarpenter(cluster.admin, 'v1'));
  const general = await karpenterPool(cluster, 'v1', 'general', 0, { spec: { limits: { cpu: '100' } } });
  const limits = async () => (await cluster.admin.get(general.path)).spec.limits;
  await new Driver(cluster.configure({ sleep: night().sleep })).rounds(2);
  expect(await limits()).toEqual({ cpu: '0' });

  await cluster.configure().cli(['release', '--yes']);

  expect(await limits()).toEqual({ cpu: '100' });
});
