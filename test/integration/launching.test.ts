import { describe } from 'vitest';
import { MINUTE } from '../../lib/primitives/time.ts';
import { awsError } from '../sandbox/aws/lifecycle.ts';
import { REGION } from '../sandbox/aws/moto.ts';
import type { Cluster } from '../sandbox/cluster.ts';
import { Driver } from '../sandbox/driver.ts';
import { burst, pool, rolledPool } from '../sandbox/pools.ts';
import { isAction, test } from './fixture.ts';

const [A, B] = ['a', 'b'].map((letter) => REGION + letter);

const listCalls = ({ aws }: Cluster) => aws.writes().map(({ action }) => action);
const weighing = (WeightedCapacity: string) => ({
  LaunchTemplate: undefined,
  MixedInstancesPolicy: {
    LaunchTemplate: {
      LaunchTemplateSpecification: { LaunchTemplateName: 'node', Version: '1' },
      Overrides: [{ InstanceType: 'm5.large', WeightedCapacity }],
    },
  },
});

describe.concurrent('a direct launch', () => {
  test('that falls short goes on to the next zone and the next pool in the same pass', async ({ cluster, expect }) => {
    const [first, second] = [
      await pool(cluster, 'first', 0, { input: { AvailabilityZones: [A, B] } }),
      await pool(cluster, 'second', 0, { zone: 'c' }),
    ];
    const driver = new Driver(
      cluster.configure({ scaling: true, pools: [{ ...first.config, priority: 1 }, second.config] }),
    );
    cluster.aws.capacity.runShort('m5.large', A, { left: 1 });
    cluster.aws.capacity.runShort('m5.large', B, { left: 2 });
    await burst(cluster, 'web', 4);

    await driver.pass();

    expect([await first.desired(), await second.desired()]).toEqual([3, 1]);
    expect(driver.having({ action: 'grow' })).toMatchObject([
      {
        pool: 'first',
        status: 'done',
        size: { from: 0, to: 3 },
        detail: expect.stringContaining(`1 in ${A}, 2 in ${B}`),
      },
      { pool: 'second', status: 'done', size: { from: 0, to: 1 } },
    ]);
    expect(driver.having({ pool: 'first', reason: 'offering-unavailable' }).map(({ detail }) => detail)).toEqual(
      [A, B].map((zone) => expect.stringContaining(`${zone}: InsufficientInstanceCapacity`)),
    );
    expect(driver.having({ action: 'back-off' })).toMatchObject([{ pool: 'first' }]);
    expect(listCalls(cluster)).toEqual(Array(4).fill('LaunchInstances'));
  });

  test('that fails for more than capacity backs the pool off, and ends its roll', async ({ cluster, expect }) => {
    const general = await rolledPool(cluster, 'general', 1);
    await general.newVersion();
    const driver = new Driver(cluster.configure({ pools: [{ ...general.config, roll: true }] }));
    cluster.aws.capacity.runShort('m5.large', A, { code: 'InvalidAMIID.NotFound' });
    driver.skip(MINUTE);

    await driver.rounds(2);

    expect(driver.having({ action: 'grow' })).toMatchObject([{ status: 'failed' }]);
    expect(driver.having({ action: 'back-off' })).toMatchObject([{ detail: expect.stringContaining('InvalidAMIID') }]);
    expect(driver.having({ reason: 'roll-failed' })).not.toEqual([]);
    expect([await general.desired(), listCalls(cluster)]).toEqual([1, ['LaunchInstances']]);
  });

  test('that is refused gives way to setting the size, until it is tried again', async ({ cluster, expect }) => {
    const general = await pool(cluster, 'general', 0);
    const driver = new Driver(cluster);
    const growTo = async (min: number) => {
      cluster.configure({ scaling: true, pools: [{ ...general.config, min }] });
      await driver.pass();
      expect(await general.desired()).toBe(min);
    };
    cluster.aws.inject(isAction('LaunchInstances'), awsError('AccessDenied', 'Not authorized', 403), 1);

    await growTo(1);
    await growTo(2);
    expect((await cluster.poolState(general.group)).directRefusal.cause).toContain('AccessDenied');
    driver.skip(30 * MINUTE);
    await growTo(3);

    expect(listCalls(cluster)).toEqual([
      'LaunchInstances',
      'SetDesiredCapacity',
      'SetDesiredCapacity',
      'LaunchInstances',
    ]);
    expect(driver.having({ status: 'failed' })).toEqual([]);
  });

  test('that is refused fails nothing where zones are picked freely', async ({ cluster, sandbox, expect }) => {
    const general = await pool(cluster, 'general', 0, { input: { AvailabilityZones: [A, B] } });
    const suspension = { AutoScalingGroupName: general.group, ScalingProcesses: ['AZRebalance'] };
    await sandbox.moto.autoScaling.suspendProcesses(suspension);
    const driver = new Driver(cluster.configure({ scaling: true, pools: [{ ...general.config, min: 2 }] }));
    cluster.aws.inject(isAction('LaunchInstances'), awsError('AccessDenied', 'Not authorized', 403));

    await driver.pass();

    expect([await general.desired(), driver.having({ status: 'failed' })]).toEqual([2, []]);
  });

  test('keeps its token until it is answered, and asks by weight for 100 at most', async ({ cluster, expect }) => {
    const general = await pool(cluster, 'general', 0, { input: weighing('2') });
    const driver = new Driver(cluster.configure({ scaling: true, pools: [{ ...general.config, min: 204 }] }));
    cluster.machines.joining = false;
    cluster.aws.capacity.runShort('m5.large', A, { left: 2 });
    cluster.aws.inject(isAction('LaunchInstances'), 'drop', 3);
    cluster.aws.inject(isAction('LaunchInstances'), 'lose-reply', 1);

    await driver.rounds(2);

    const asked = cluster.aws
      .callsTo('LaunchInstances')
      .map(({ input }) => `${input.RequestedCapacity} ${input.ClientToken}`);
    expect(asked).toEqual(Array(5).fill(asked[0]));
    expect(asked[0]).toMatch(/^200 \w{64}$/);
    expect([await general.desired(), (await general.members()).length]).toEqual([4, 2]);
    expect(driver.having({ action: 'grow', status: 'done' })).toMatchObject([{ size: { from: 0, to: 4 } }]);
  });
});
