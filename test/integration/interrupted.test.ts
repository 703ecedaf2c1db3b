import { isDeepStrictEqual } from 'node:util';
import { describe } from 'vitest';
import { LEASE_DURATION } from '../../lib/cluster/formats/pool-state.ts';
import { takeLease } from '../../lib/kube/lease.ts';
import { isAwsWrite } from '../sandbox/aws/front.ts';
import type { Cluster } from '../sandbox/cluster.ts';
import { Driver } from '../sandbox/driver.ts';
import { installKarpenter, karpenterPool } from '../sandbox/karpenter.ts';
import { SAFE_TO_EVICT } from '../sandbox/kube/workloads.ts';
import { discoveryTags, pool, rolledPool } from '../sandbox/pools.ts';
import { connect, isAction, test } from './fixture.ts';

/** Each sets its work up, and returns what there is to see of it, with the end state that it is to reach. */
const WORKS = {
  async 'a group is emptied'(cluster: Cluster) {
    const legacy = await pool(cluster, 'legacy', 1, { tags: discoveryTags(cluster), input: { MinSize: 1 } });
    cluster.configure({ pools: [{ ...legacy.config, decommission: true }] });
    const look = async () => {
      const { min, tags } = await legacy.described();
      const { emptiedAt, reverts } = (await cluster.poolState(legacy.group))?.retirement ?? {};
      const saved = JSON.parse(tags['poolkeeper.dev/saved'] ?? '{}');
      return [
        await legacy.desired(),
        min,
        tags['k8s.io/cluster-autoscaler/enabled'],
        saved.min,
        saved.autoscaler?.value,
        !!emptiedAt,
        reverts,
      ];
    };
    return { old: legacy.machines[0], look, end: [0, 0, undefined, 1, 'true', true, undefined] };
  },
  async 'a Karpenter pool is deleted'(cluster: Cluster) {
    const legacy = await karpenterPool(cluster, 'v1', 'legacy', 1, {
      labels: { 'poolkeeper.dev/owner': 'poolkeeper' },
    });
    cluster.configure({ pools: [{ ...legacy.config, decommission: true, delete: true }] });
    const look = () =>
      Promise.all([cluster.admin.get(legacy.path), cluster.admin.get(legacy.classPath), legacy.claims()]);
    return { old: legacy.machines[0], look, end: [undefined, undefined, []] };
  },
  async 'a group is rolled'(cluster: Cluster) {
    const general = await rolledPool(cluster, 'general', 1);
    await general.newVersion();
    cluster.configure({ pools: [{ ...general.config, roll: true }] });
    const look = async () => [
      await general.desired(),
      await general.versions(),
      (await cluster.poolState(general.group))?.roll,
    ];
    return { old: general.machines[0], look, end: [1, [2], undefined] };
  },
};

// An Event is read by nothing, so dying after one is dying after the write before it.
const isKubeWrite = ({ method, path }) => method !== 'GET' && !path.endsWith('/events');

/** What a write says, without its times, counts and ids, so that a repeat is known as one. */
const gistOf = ({ action, input, method, path, body }) =>
  JSON.stringify([action, input, method, path, body]).replace(/poolkeeper-[\da-f-]{36}|\d+/g, '');

/** Kills the function after each write that `isFatal` picks, and checks the end. Returns how many writes were made. */
async function runKilled(cluster: Cluster, name: string, isFatal: (gist: string, index: number) => boolean, expect) {
  const { old, look, end } = await WORKS[name](cluster);
  await cluster.workloads.pod('web', old.node, SAFE_TO_EVICT);
  await cluster.machines.standalone();
  const driver = new Driver(cluster);
  let writes = 0;
  for (const [front, isWrite] of [
    [cluster.aws, isAwsWrite],
    [cluster.kube, isKubeWrite],
  ] as const) {
    // Looks at each call as it arrives, and spoils none: the write takes effect, and its caller never hears of it.
    front.inject((call) => isWrite(call) && isFatal(gistOf(call), writes++) && driver.kill(), 'drop');
  }
  const isEnding = ({ action }) => action.startsWith('Terminate');
  const podsAtEnd = [];
  cluster.aws.inject(isEnding, async () => podsAtEnd.push(await cluster.workloads.namesOn(old.node)));

  const hasEnded = async () => cluster.machines.stateOf(old) === 'terminated' && isDeepStrictEqual(await look(), end);
  await driver.until('the work has ended', hasEnded, 100);

  expect(podsAtEnd).toEqual([[]]);
  return writes;
}

describe('killed after each of its writes in turn', () => {
  test.for(Object.keys(WORKS))(
    '%s all the same',
    { timeout: 600_000 },
    async (name, { sandbox, cluster, expect, onTestFinished }) => {
      if (name.includes('Karpenter')) onTestFinished(await installKarpenter(cluster.admin, 'v1'));
      const killed = new Set<string>();
      await runKilled(cluster, name, (gist) => !killed.has(gist) && !!killed.add(gist), expect);
      expect(killed.size).toBeGreaterThan(12);

      // ONE_KILL_EACH=1 also gives each write a fresh cluster, in which it is the only one that kills.
      for (let fatal = 0, writes = process.env.ONE_KILL_EACH ? 1 : 0; fatal < writes; fatal += 1) {
        const fresh = await sandbox.cluster();
        writes = await runKilled(fresh, name, (_, index) => index === fatal, expect);
        await fresh.stop();
      }
    },
  );
});

test('a write under the Lease is not retried once the time of its run is up', async ({ cluster, expect }) => {
  const general = await pool(cluster, 'general', 0);
  const driver = new Driver(cluster.configure({ scaling: true, pools: [{ ...general.config, min: 1 }] }));
  const endsTheRun = (call) => isAction('LaunchInstances')(call) && (driver.kill() ?? true);
  cluster.aws.inject(endsTheRun, 'drop', 1);

  await driver.pass();

  expect([cluster.aws.callsTo('LaunchInstances').length, await general.desired()]).toEqual([1, 0]);
});

test.for([409, 429])(
  'a cordon that is answered with %i is not tried again after its Lease',
  async (status, { cluster, expect }) => {
    const general = await pool(cluster, 'general', 2);
    const [machine] = general.machines;
    await cluster.admin.patch(`/api/v1/nodes/${machine.node}`, {
      metadata: { labels: { 'poolkeeper.dev/decommission': 'true' } },
    });
    const driver = new Driver(cluster.configure({ pools: [general.config] }));
    const stall = async () => {
      driver.skip(LEASE_DURATION);
      return { status, body: '{}' };
    };
    cluster.kube.inject(({ body }) => body?.spec?.unschedulable, stall, 1);

    await driver.pass();

    expect((await cluster.node(machine)).spec.unschedulable).toBeUndefined();
    expect(driver.having({ action: 'cordon' })).toMatchObject([
      { status: 'failed', detail: 'The time under the Lease is up' },
    ]);
  },
);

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
