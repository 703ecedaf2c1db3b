import { describe } from 'vitest';
import { reconcileCluster } from '../../lib/controllers/pass.ts';
import { HOUR, MINUTE } from '../../lib/primitives/time.ts';
import type { Cluster } from '../sandbox/cluster.ts';
import { Driver } from '../sandbox/driver.ts';
import { pool } from '../sandbox/pools.ts';
import { isAction, test } from './fixture.ts';

/** A pass with a function's deadline, so long after the first. A new Driver is a cold start. */
async function passAt(cluster: Cluster, after: number, driver = new Driver(cluster)) {
  const now = () => Date.now() + after;
  await driver.invoke(
    (run) => reconcileCluster({ ...run, now, deadline: now() + MINUTE }, run.registry.listNamed()[0], 'all'),
    () => undefined,
  );
  const { data } = (await cluster.admin.get(`${cluster.workloads.core}/configmaps/poolkeeper-state`)) ?? {};
  return {
    calls: cluster.aws.callsTo('GetProducts').length,
    troubles: driver.entries.filter(({ status }) => status === 'failed' || status === 'blocked'),
    ...JSON.parse(data?.['prices-poolkeeper'] ?? '{}')['on-demand'],
  };
}

describe.concurrent('the last good prices', () => {
  test('outlive a cold start and a failure, and are renewed when they are due', async ({ cluster, expect }) => {
    cluster.configure({ scaling: true, pools: [(await pool(cluster, 'general', 0)).config] });
    const quotes = [{ product: 'm5.large', price: 0.096 }];
    expect(await passAt(cluster, 0)).toMatchObject({ calls: 1, quotes });
    expect(await passAt(cluster, HOUR)).toMatchObject({ calls: 1, quotes });

    const mend = cluster.aws.inject(isAction('GetProducts'), {
      status: 400,
      body: '{"__type":"AccessDeniedException"}',
    });
    const failed = { calls: 2, quotes, troubles: [], failure: { count: 1 } };
    expect(await passAt(cluster, 13 * HOUR)).toMatchObject(failed);
    expect(await passAt(cluster, 13 * HOUR + MINUTE)).toMatchObject(failed);

    mend();
    cluster.aws.prices.onDemand.set('m5.large', 0.09);
    const renewed = await passAt(cluster, 14 * HOUR);
    expect([renewed.calls, renewed.quotes[0].price, renewed.failure]).toEqual([3, 0.09, undefined]);
  });

  test('are not waited for twice when AWS hangs, and doctor tells of it', async ({ cluster, expect }) => {
    const general = await pool(cluster, 'general', 0);
    cluster.configure({ scaling: true, pools: [{ ...general.config, min: 1 }] });
    const mend = cluster.aws.inject(isAction('GetProducts'), 'hang');
    const failed = { calls: 1, troubles: [], failure: { message: 'pricing:GetProducts did not answer within 2s' } };
    expect(await passAt(cluster, 0)).toMatchObject(failed);
    expect(await general.desired()).toBe(1);
    expect(await passAt(cluster, 0)).toMatchObject(failed);

    mend();
    const { checks } = (await cluster.cli(['doctor', '-o', 'json'])).json();
    expect(checks.filter(({ check }) => check === 'prices')).toMatchObject([
      { status: 'warning', detail: expect.stringMatching(/in the functions.*did not answer/) },
    ]);
  });

  test('stay in memory in observe mode', async ({ cluster, expect }) => {
    cluster.configure({ mode: 'observe', scaling: true, pools: [(await pool(cluster, 'general', 0)).config] });
    const driver = new Driver(cluster);
    const passes = [];
    for (const after of [0, HOUR, 13 * HOUR]) passes.push(await passAt(cluster, after, driver));
    expect(passes).toEqual([1, 1, 2].map((calls) => ({ calls, troubles: [] })));
  });
});
