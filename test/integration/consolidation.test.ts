import { setTimeout as sleep } from 'node:timers/promises';
import { describe } from 'vitest';
import { Driver } from '../sandbox/driver.ts';
import { guardedService, planned, pool, requesting } from '../sandbox/pools.ts';
import { test } from './fixture.ts';

const ZONES = ['us-east-1a', 'us-east-1b'];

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

  test('tries the next cheapest in the same pass, and evicts the largest pod first', async ({ cluster, expect }) => {
    const dear = await pool(cluster, 'dear', 1, { input: await launching(cluster, 'r6i.large') });
    const cheap = await pool(cluster, 'cheap', 0, { input: await launching(cluster, 'c6i.large') });
    const next = await pool(cluster, 'next', 0, { input: await launching(cluster, 'm6i.large') });
    const scaling = { consolidation: { after: '0s' } };
    const driver = new Driver(cluster.configure({ scaling, pools: [dear.config, cheap.config, next.config] }));
    const sizes = { a: '200m', b: '600m', c: '100m', d: '400m' };
    for (const [name, cpu] of Object.entries(sizes))
      await cluster.workloads.controller('ReplicaSet', name, 1, requesting({ cpu }));
    for (const zone of ZONES) cluster.aws.capacity.runShort('c6i.large', zone);

    await driver.pass();
    expect([await cheap.desired(), await next.desired()]).toEqual([0, 1]);

    // One is slow and one fails at first, so that any that did not wait would overtake them.
    cluster.kube.inject(
      ({ path }) => /pods\/b-.*eviction/.test(path),
      () => sleep(300),
    );
    cluster.kube.inject(({ path }) => /pods\/d-.*eviction/.test(path), { status: 400, body: '{}' }, 1);
    const evicted = [];
    cluster.kube.witness = async ({ path }) => evicted.push(...(/pods\/(.)-.*eviction/.exec(path)?.[1] ?? []));
    await driver.until('the old node is gone', () => cluster.machines.stateOf(dear.machines[0]) === 'terminated');
    expect(evicted).toEqual(['b', 'd', 'a', 'c']);
  });
});

async function launching({ name, sandbox: { moto } }, InstanceType: string) {
  const LaunchTemplateName = `${name}-${InstanceType}`;
  const LaunchTemplateData = { ImageId: 'ami-0123456789abcdef0', InstanceType };
  await moto.inTurn(() => moto.ec2.createLaunchTemplate({ LaunchTemplateName, LaunchTemplateData }));
  return { LaunchTemplate: { LaunchTemplateName, Version: '1' } };
}
