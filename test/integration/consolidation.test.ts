import { describe } from 'vitest';
import { Driver } from '../sandbox/driver.ts';
import { test } from './fixture.ts';
import { guardedService, planned, pool, requesting } from './pools.ts';

describe.concurrent('consolidation', () => {
  test('moves pods to a cheaper node once that is Ready, within their budget, and comes to rest', async ({
    cluster,
    expect,
  }) => {
    const dear = await pool(cluster, 'dear', 1, { input: await launching(cluster, 'r6i.large') });
    const cheap = await pool(cluster, 'cheap', 0, { input: await launching(cluster, 'c6i.large') });
    const scaling = { consolidation: { after: '0s' } };
    await cluster.configure({ scaling, pools: [dear.config, cheap.config] }).grant();
    const service = await guardedService(cluster, 3, requesting({ cpu: '500m' }));
    const [old] = dear.machines;

    const { having } = await planned(cluster, 'plan');
    expect(having({ reason: 'consolidation' })).toMatchObject([
      { pool: 'cheap', action: 'grow', hourly: 0.085 },
      { action: 'hold', hourly: -0.041 },
    ]);

    const driver = new Driver(cluster);
    cluster.machines.joining = false;
    await driver.rounds(3);
    expect([await cheap.desired(), await cluster.record(old)]).toEqual([1, undefined]);

    const replacement = cluster.machines.all().at(-1);
    await cluster.machines.join(replacement);
    await driver.until('the old node is gone', () => cluster.machines.stateOf(old) === 'terminated');
    await driver.rounds(2);

    expect([await dear.desired(), await cheap.members()]).toEqual([0, [replacement.id]]);
    expect([await service.fewest(), await service.nodes()]).toEqual([2, new Set([replacement.node])]);
    expect(driver.having({ action: 'grow', status: 'done' })).toHaveLength(1);
    expect((await planned(cluster, 'plan')).having({ status: 'planned' })).toEqual([]);
  });
});

async function launching({ name, sandbox: { moto } }, InstanceType: string) {
  const LaunchTemplateName = `${name}-${InstanceType}`;
  const LaunchTemplateData = { ImageId: 'ami-0123456789abcdef0', InstanceType };
  await moto.inTurn(() => moto.ec2.createLaunchTemplate({ LaunchTemplateName, LaunchTemplateData }));
  return { LaunchTemplate: { LaunchTemplateName, Version: '1' } };
}
