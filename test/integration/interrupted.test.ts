import pMap from 'p-map';
import { describe } from 'vitest';
import { isAwsWrite } from '../sandbox/aws/front.ts';
import type { Cluster } from '../sandbox/cluster.ts';
import { Driver } from '../sandbox/driver.ts';
import { installKarpenter, karpenterPool } from '../sandbox/karpenter.ts';
import { test } from './fixture.ts';
import { discoveryTags, pool, rolledPool } from './pools.ts';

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

describe('killed after each of its writes in turn', () => {
  test.for(Object.keys(WORKS))(
    '%s all the same',
    { timeout: 600_000 },
    async (name, { sandbox, expect, onTestFinished }) => {
      if (name.includes('Karpenter')) onTestFinished(await installKarpenter(sandbox.controlPlane.admin, 'v1'));

      /** Returns how many writes were made. */
      const runKilledAt = async (fatal: number) => {
        const cluster = await sandbox.cluster();
        const { old, look, end } = await WORKS[name](cluster);
        await cluster.workloads.pod('web', old.node);
        await cluster.machines.standalone();
        const driver = new Driver(cluster);
        let writes = 0;
        const count = async () => {
          writes += 1;
          if (writes === fatal) driver.kill();
        };
        const podsAtEnd = [];
        const noteEnd = () => cluster.workloads.namesOn(old.node).then((names) => podsAtEnd.push(...names));
        cluster.aws.inject(
          ({ action }) => action.startsWith('Terminate'),
          () => noteEnd().then(count),
        );
        cluster.aws.inject(isAwsWrite, count);
        cluster.kube.inject(isKubeWrite, count);

        const hasEnded = async () =>
          cluster.machines.stateOf(old) === 'terminated' && JSON.stringify(await look()) === JSON.stringify(end);
        await driver.until(`the work that was killed at write ${fatal} has ended`, hasEnded);

        expect(podsAtEnd).toEqual([]);
        expect(cluster.aws.calls.filter(({ action }) => action.startsWith('Terminate'))).toHaveLength(1);
        await cluster.stop();
        return writes;
      };

      const writes = await runKilledAt(0);
      expect(writes).toBeGreaterThan(12);
      await pMap(Array.from({ length: writes }), (_, index) => runKilledAt(index + 1), { concurrency: 3 });
    },
  );
});
