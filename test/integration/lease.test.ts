import { describe } from 'vitest';
import { LEASE_DURATION } from '../../lib/cluster/formats/pool-state.ts';
import { takeLease } from '../../lib/kube/lease.ts';
import type { Cluster } from '../sandbox/cluster.ts';
import { Driver } from '../sandbox/driver.ts';
import { installKarpenter, karpenterPool } from '../sandbox/karpenter.ts';
import { pool } from '../sandbox/pools.ts';
import { connect, isAction, test } from './fixture.ts';
import { flexiblePool } from './flexible-pool.ts';

/** Each sets up work that needs the Lease, and returns how to know its write, the entry for it, and what it would leave. */
const WRITES = {
  async 'a cordon'(cluster: Cluster) {
    const general = await pool(cluster, 'general', 2);
    const [machine] = general.machines;
    await cluster.decommission(machine);
    cluster.configure({ pools: [general.config] });
    return {
      isWrite: ({ body }) => body?.spec?.unschedulable,
      entry: { action: 'cordon' },
      look: async () => (await cluster.node(machine)).spec.unschedulable,
    };
  },
  async "a launch's request"(cluster: Cluster) {
    const { listIntents } = await flexiblePool(cluster);
    return {
      isWrite: ({ body }) => JSON.stringify(body?.data ?? {}).includes('intents'),
      entry: { status: 'failed' },
      look: listIntents,
    };
  },
  async "a Karpenter pool's freeze"(cluster: Cluster) {
    const legacy = await karpenterPool(cluster, 'v1', 'legacy', 1);
    cluster.configure({ pools: [{ ...legacy.config, decommission: true }] });
    return {
      isWrite: ({ body }) => body?.spec?.limits,
      entry: { status: 'failed' },
      look: async () => (await cluster.admin.get(legacy.path)).spec.limits,
    };
  },
};

describe.for([409, 429])('once the time under the Lease is up, an answer of %i', (status) => {
  test.for(Object.keys(WRITES))('to %s is not retried', async (name, { cluster, expect, onTestFinished }) => {
    if (name.includes('Karpenter')) onTestFinished(await installKarpenter(cluster.admin, 'v1'));
    const { isWrite, entry, look } = await WRITES[name](cluster);
    const driver = new Driver(cluster);
    const stall = async () => {
      driver.skip(LEASE_DURATION);
      return { status, body: '{}' };
    };
    cluster.kube.inject(isWrite, stall, 1);

    await driver.pass();

    expect(await look()).toBeUndefined();
    expect(driver.having(entry)).toMatchObject([{ status: 'failed', detail: 'The time under the Lease is up' }]);
  });
});

test('a write under the Lease is not retried once the time of its run is up', async ({ cluster, expect }) => {
  const general = await pool(cluster, 'general', 0);
  const driver = new Driver(cluster.configure({ scaling: true, pools: [{ ...general.config, min: 1 }] }));
  const endsTheRun = (call) => isAction('LaunchInstances')(call) && (driver.kill() ?? true);
  cluster.aws.inject(endsTheRun, 'drop', 1);

  await driver.pass();

  expect([cluster.aws.callsTo('LaunchInstances').length, await general.desired()]).toEqual([1, 0]);
});

test('a pass that saw the Lease held does not act, even if it runs out while the pass reads', async ({
  cluster,
  expect,
}) => {
  const general = await pool(cluster, 'general', 0);
  const driver = new Driver(cluster.configure({ scaling: true, pools: [{ ...general.config, min: 1 }] }));
  await takeLease(connect(cluster), undefined, driver.now());
  cluster.kube.inject(
    ({ path }) => path === '/api/v1/pods',
    async () => driver.skip(LEASE_DURATION),
    1,
  );

  await driver.pass();
  expect([driver.having({ reason: 'waiting-for-lease' }).length, await general.desired()]).toEqual([1, 0]);

  await driver.pass();
  expect(await general.desired()).toBe(1);
});
