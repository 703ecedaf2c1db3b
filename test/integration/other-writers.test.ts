import { describe } from 'vitest';
import { MINUTE } from '../../lib/primitives/time.ts';
import { Driver } from '../sandbox/driver.ts';
import { AT_ONCE, managedPool, planned, pool } from '../sandbox/pools.ts';
import { isAction, test } from './fixture.ts';

const REMOVE = 'TerminateInstanceInAutoScalingGroup';

describe.concurrent('another writer', () => {
  test.for([
    ['a group', pool],
    ['a managed node group', managedPool],
  ] as const)(
    'that sets %s back to its size between passes stops its decommission',
    async ([, makePool], { cluster, expect }) => {
      const legacy = await makePool(cluster, 'legacy', 2);
      const driver = new Driver(cluster.configure({ pools: [{ ...legacy.config, decommission: true }] }));

      await driver.until(
        'it stops',
        async () => {
          if ((await legacy.desired()) < 2) await cluster.machines.updateGroup(legacy.group, { DesiredCapacity: 2 });
          return driver.having({ reason: 'reverted', status: 'blocked' }).length > 0;
        },
        20,
      );
      await driver.rounds(4);

      expect(cluster.aws.calls.filter(isAction(REMOVE))).toHaveLength(2);
      expect(await legacy.desired()).toBe(2);
    },
  );

  test('that is a deployment of another name keeps to its own pools', async ({ cluster, expect }) => {
    const [general, legacy] = [await pool(cluster, 'general', 2), await pool(cluster, 'legacy', 1)];
    const scaleDown = { ...AT_ONCE, maxNodes: 1 };
    const first = () =>
      cluster.writeConfig({
        name: 'first',
        clusters: [{ name: cluster.name, scaling: { scaleDown }, retirement: false, pools: [general.config] }],
      });
    const second = () =>
      cluster.writeConfig({
        name: 'second',
        clusters: [{ name: cluster.name, pools: [{ ...legacy.config, decommission: true }] }],
      });
    const marks = async () =>
      Promise.all(
        general.machines.map(async (machine) =>
          (await cluster.node(machine)).spec.taints
            ?.map(({ key }) => key)
            .filter((key) => key.startsWith('poolkeeper.dev/')),
        ),
      );

    await new Driver(first()).pass();
    const before = await marks();
    expect(before.flat().sort()).toEqual(['poolkeeper.dev/draining', 'poolkeeper.dev/unneeded']);

    const { code, having } = await planned(second(), 'apply');

    expect([code, await marks()]).toEqual([0, before]);
    expect(having({ action: 'remove' })).toMatchObject([{ pool: 'legacy' }]);
  });

  test('that has stopped leaves its drain to the next, whose passes can cancel it', async ({ cluster, expect }) => {
    const general = await pool(cluster, 'general', 2);
    const [machine] = general.machines;
    await cluster.workloads.guardedPod('web', machine.node);
    const deploy = (name: string) =>
      new Driver(cluster.writeConfig({ name, clusters: [{ name: cluster.name, pools: [general.config] }] }));
    await cluster.decommission(machine);
    await deploy('first').round();
    expect((await cluster.record(machine)).removal.owner).toBe('first');

    const second = deploy('second');
    second.skip(4 * MINUTE);
    await second.rounds(2);
    await cluster.admin.patch(cluster.workloads.core, {
      metadata: { labels: { 'poolkeeper.dev/do-not-disrupt': 'true' } },
    });
    await second.pass();

    expect(second.having({ action: 'uncordon' })).toMatchObject([{ reason: 'do-not-disrupt', status: 'done' }]);
    expect(await cluster.record(machine)).toBeUndefined();
  });
});
