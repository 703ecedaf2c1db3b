import { isDeepStrictEqual } from 'node:util';
import { describe } from 'vitest';
import { isAwsWrite } from '../sandbox/aws/front.ts';
import type { Cluster } from '../sandbox/cluster.ts';
import { Driver } from '../sandbox/driver.ts';
import { installKarpenter, karpenterPool } from '../sandbox/karpenter.ts';
import { isLastingWrite } from '../sandbox/kube/front.ts';
import { SAFE_TO_EVICT } from '../sandbox/kube/workloads.ts';
import { discoveryTags, pool, rolledPool } from '../sandbox/pools.ts';
import { test } from './fixture.ts';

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
    [cluster.kube, isLastingWrite],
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
