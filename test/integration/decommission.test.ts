import { setTimeout as sleep } from 'node:timers/promises';
import { describe } from 'vitest';
import { HOUR, MINUTE } from '../../lib/primitives/time.ts';
import { ACCOUNT } from '../sandbox/aws/moto.ts';
import type { Cluster } from '../sandbox/cluster.ts';
import { Driver } from '../sandbox/driver.ts';
import { discoveryTags, guardedService, managedPool, planned, pool, requesting } from '../sandbox/pools.ts';
import { until } from '../sandbox/until.ts';
import { isAction, marksOf, OUTAGE, test } from './fixture.ts';

const ENABLED = 'k8s.io/cluster-autoscaler/enabled';
const SAVED = 'poolkeeper.dev/saved';
const OURS = { 'poolkeeper.dev/owner': 'poolkeeper' };
const going = (config: object, more = {}) => ({ ...config, decommission: true, ...more });
const legacyPool = (cluster: Cluster, size: number, tags = {}) =>
  pool(cluster, 'legacy', size, { tags: { ...discoveryTags(cluster), ...tags }, input: { MinSize: size } });

describe.concurrent('the command', () => {
  test('previews, asks, and empties and deletes a group while a service keeps to its budget', async ({
    cluster,
    expect,
  }) => {
    const legacy = await legacyPool(cluster, 2);
    const web = await guardedService(cluster, 3);
    const fresh = await pool(cluster, 'fresh', 1);
    cluster.configure({ pools: [{ ...legacy.config, delete: true, budget: 2 }, fresh.config] });

    const declined = await cluster.cli(['decommission', 'legacy'], { input: 'no\n' });
    expect(declined.code).toBe(1);
    expect(declined.stderr).toMatch(
      /stop-growth.*minimum goes from 2 to 0.*deleted once it is empty.*cordon.*Nothing was changed/s,
    );
    expect([cluster.kube.writes(), cluster.aws.writes()]).toEqual([[], []]);

    const { code, json } = await cluster.cli(['decommission', 'pool', 'legacy', '-o', 'json'], { input: 'yes\n' });

    const stages = json().entries.filter(({ node, status }) => !node && status === 'done');
    expect(stages.map(({ action }) => action)).toEqual(['request', 'stop-growth', 'emptied', 'delete-pool']);
    expect(code).toBe(0);
    expect(await legacy.described()).toBeUndefined();
    expect(await web.fewest()).toBe(2);
    expect(await web.nodes()).toEqual(new Set([fresh.machines[0].node]));
  });

  test('takes one node, with no pool listed, and replaces it only at the minimum', async ({ cluster, expect }) => {
    const general = await pool(cluster, 'general', 2, { input: { MinSize: 1 } });
    const [first, second] = general.machines;

    expect((await planned(cluster, 'decommission', first.id, '--yes')).code).toBe(0);
    expect(await general.members()).toEqual([second.id]);

    await planned(cluster, 'decommission', 'node', second.node, '--yes');
    expect([await general.desired(), cluster.machines.stateOf(second)]).toEqual([1, 'terminated']);
  });

  test('--cancel uncordons the nodes and restores the limits', async ({ cluster, expect }) => {
    const legacy = await legacyPool(cluster, 2);
    await pool(cluster, 'fresh', 1);
    for (const { id, node } of legacy.machines) await cluster.workloads.guardedPod(id, node);
    cluster.configure({ pools: [legacy.config] });
    const before = await legacy.described();

    const begun = await planned(cluster, 'decommission', 'legacy', '--yes', '--timeout', '3s');
    expect([begun.code, begun.having({ reason: 'timed-out' }).length]).toEqual([1, 1]);
    expect(await legacy.described()).toMatchObject({ min: 0, tags: { [SAVED]: expect.stringContaining('"min":2') } });

    expect((await planned(cluster, 'decommission', 'legacy', '--cancel')).code).toBe(0);
    expect(await legacy.described()).toEqual(before);
    for (const machine of legacy.machines) {
      const node = await cluster.node(machine);
      expect([marksOf(node), node.spec.taints]).toEqual([[], undefined]);
    }
    expect((await cluster.poolState(legacy.group)).retirement).toBeUndefined();
  });

  test('refuses what it cannot do, and changes nothing in observe mode', async ({ cluster, expect }) => {
    const legacy = await legacyPool(cluster, 1);
    cluster.configure({ mode: 'observe', pools: [going(legacy.config)] });
    const stderrOf = async (...args: string[]) => (await cluster.cli(['decommission', ...args])).stderr;

    expect(await stderrOf('legasy')).toContain('has no pool or node "legasy". Its pools are: legacy.');
    expect(await stderrOf('legacy', '--cancel')).toContain('Take "decommission: true" out');
    expect((await planned(cluster, 'decommission', 'legacy', '--yes')).having({ status: 'observed' })).toHaveLength(3);
    expect([cluster.kube.writes(), cluster.aws.writes()]).toEqual([[], []]);
  });
});

describe.concurrent('a pool in the configuration', () => {
  test('a managed node group waits for room, scales up another pool, and is deleted last', async ({
    cluster,
    expect,
  }) => {
    const legacy = await managedPool(cluster, 'legacy', 2);
    const web = await guardedService(cluster, 3, requesting({ cpu: '600m' }));
    const fresh = await pool(cluster, 'fresh', 0);
    const pools = [going(legacy.config, { delete: true }), fresh.config];
    const driver = new Driver(cluster.configure({ pools }));

    await driver.rounds(2);
    expect((await planned(cluster, 'plan')).having({ reason: 'no-room-elsewhere' })).toMatchObject([
      { target: expect.stringContaining('/web-') },
      { target: expect.stringContaining('/web-') },
    ]);
    expect(await legacy.described()).toMatchObject({ min: 0 });
    expect((await legacy.described()).tags).not.toHaveProperty([ENABLED]);

    cluster.configure({ pools, scaling: true });
    await driver.until('the node group is gone', async () => !(await legacy.exists()), 200);

    expect(await web.fewest()).toBe(2);
    expect(await fresh.desired()).toBe(1);
    const calls = cluster.aws.writes().map(({ action }) => action);
    expect(calls.slice(-3)).toEqual([...Array(2).fill('TerminateInstanceInAutoScalingGroup'), 'DeleteNodegroup']);
  });

  test("a stack's group loses its instances without Nodes too, and is not deleted", async ({ cluster, expect }) => {
    cluster.machines.joining = false;
    const legacy = await legacyPool(cluster, 2, { 'aws:cloudformation:stack-name': 'nodes' });
    const driver = new Driver(cluster.configure({ pools: [going(legacy.config, { delete: true })] }));

    await driver.pass();
    expect(await legacy.members()).toHaveLength(2);
    await driver.until('it is empty', () => driver.having({ action: 'emptied' })[0]);

    expect([await legacy.desired(), await legacy.members()]).toEqual([0, []]);
    expect(driver.having({ reason: 'not-ours-to-delete' })[0].detail).toContain('CloudFormation stack nodes');
  });

  test('instances that outlast a size of zero go without a decrement', async ({ cluster, expect }) => {
    const legacy = await pool(cluster, 'legacy', 1, { input: { NewInstancesProtectedFromScaleIn: true } });
    await cluster.machines.updateGroup(legacy.group, { DesiredCapacity: 0 });
    const driver = new Driver(cluster.configure({ pools: [going(legacy.config)] }));

    await driver.until('it is empty', () => driver.having({ action: 'emptied' })[0], 10);

    expect(cluster.aws.writes().map(({ input }) => input.ShouldDecrementDesiredCapacity)).toEqual(['false']);
  });

  test('nothing is removed while it cannot be frozen', async ({ cluster, expect }) => {
    const legacy = await pool(cluster, 'legacy', 2, { input: { MinSize: 1 } });
    cluster.configure({ pools: [going(legacy.config)] }).aws.inject(isAction('UpdateAutoScalingGroup'), OUTAGE);

    const { code, having } = await planned(cluster, 'apply');

    expect([code, having({ action: 'cordon' })]).toEqual([1, []]);
  });

  test.for(['refused', 'killed'])(
    'a node keeps its share of the budget when the write that uncordons it is %s',
    async (fate, { cluster, expect }) => {
      const [first, second] = [await pool(cluster, 'first', 1), await pool(cluster, 'second', 1)];
      const machines = [...first.machines, ...second.machines];
      const retiring = (pools: object[]) => cluster.configure({ retirement: { budget: 1 }, pools });
      const cordons = () => Promise.all(machines.map(async (each) => !!(await cluster.node(each)).spec.unschedulable));
      const driver = new Driver(retiring([going(first.config), second.config]));
      await driver.pass();
      expect(await cordons()).toEqual([true, false]);

      retiring([first.config, going(second.config)]);
      const uncordons = ({ method, path }) => method === 'PATCH' && path.endsWith(machines[0].node);
      // Slow, so that a cordon sent beside it would have landed.
      const die = async () => {
        await sleep(300);
        driver.kill();
        throw new Error('The write dies with the function');
      };
      const mend = cluster.kube.inject(uncordons, fate === 'killed' ? die : OUTAGE);
      await driver.pass();
      expect(await cordons()).toEqual([true, false]);

      mend();
      driver.skip(MINUTE);
      await driver.pass();
      expect(await cordons()).toEqual([false, true]);
    },
  );

  test('stops when its change is reverted twice, until it is asked again', async ({ cluster, expect }) => {
    const legacy = await legacyPool(cluster, 1);
    await cluster.workloads.pod('web', legacy.machines[0].node);
    const driver = new Driver(cluster.configure({ pools: [going(legacy.config)] }));
    const minimumAfterRevert = async () => {
      await cluster.machines.updateGroup(legacy.group, { MinSize: 1 });
      await driver.pass();
      return (await legacy.described()).min;
    };

    await driver.pass();
    expect([await minimumAfterRevert(), await minimumAfterRevert()]).toEqual([0, 1]);
    expect(driver.having({ reason: 'reverted' })).toMatchObject([{ pool: 'legacy', status: 'blocked' }]);

    await planned(cluster, 'decommission', 'legacy', '--yes');
    expect((await legacy.described()).min).toBe(0);
    cluster.configure({ pools: [legacy.config] });
    await driver.pass();
    expect((await legacy.described()).min).toBe(1);
  });

  test('a blocked drain waits, and after forceAfter loses one pod at a time', async ({ cluster, expect }) => {
    const legacy = await pool(cluster, 'legacy', 2);
    await pool(cluster, 'fresh', 1);
    for (const { id, node } of legacy.machines) await cluster.workloads.guardedPod(id, node);
    const retirement = { forceAfter: '1h', forceInterval: '10m' };
    const driver = new Driver(cluster.configure({ retirement, pools: [going(legacy.config, { budget: '100%' })] }));
    const left = async () =>
      (await Promise.all(legacy.machines.map(({ id }) => cluster.workloads.running(id)))).flat().length;

    await driver.rounds(3);
    driver.skip(55 * MINUTE);
    await driver.rounds(2);
    expect(await left()).toBe(2);
    driver.skip(5 * MINUTE);
    await driver.rounds(3);
    expect(await left()).toBe(1);
    driver.skip(10 * MINUTE);
    await driver.until('it is empty', async () => (await legacy.desired()) === 0);
  });
});

describe.concurrent('orphans', () => {
  async function withOrphan(cluster: Cluster, kept = 2) {
    const [general, legacy] = [await pool(cluster, 'general', kept), await managedPool(cluster, 'legacy', 1, OURS)];
    const settings = { orphans: { after: '1h', delete: true }, pools: [general.config] };
    return { general, legacy, settings, driver: new Driver(cluster.configure(settings)) };
  }

  test('only a marked pool goes, and only after the time', async ({ cluster, expect }) => {
    const { legacy, driver } = await withOrphan(cluster);
    await pool(cluster, 'unmarked', 1);
    await pool(cluster, 'anothers', 1, { tags: { 'poolkeeper.dev/owner': 'other' } });

    await driver.rounds(2);
    expect(cluster.aws.writes()).toEqual([]);
    driver.skip(HOUR);
    await driver.until('the orphan is gone', async () => !(await legacy.exists()));
    await driver.rounds(2);

    const ended = cluster.machines.all().filter((machine) => cluster.machines.stateOf(machine) !== 'running');
    expect(ended).toEqual(legacy.machines);
  });

  test('one that is listed again is restored, and a CLI with other settings does neither', async ({
    cluster,
    expect,
  }) => {
    const { general, legacy, settings, driver } = await withOrphan(cluster);
    await cluster.workloads.guardedPod('web', legacy.machines[0].node);
    const before = await legacy.described();
    await driver.pass();

    cluster.configure({ ...settings, orphans: { after: '0s' } });
    expect((await planned(cluster, 'apply')).having({ status: 'blocked' })).toMatchObject([
      { reason: 'orphans-in-doubt' },
    ]);
    expect(cluster.aws.writes()).toEqual([]);
    await driver.pass();
    expect((await legacy.described()).min).toBe(0);

    cluster.configure({ ...settings, pools: [general.config, legacy.config] });
    expect((await planned(cluster, 'plan')).having({ action: 'restore' })).toEqual([]);
    await driver.pass();
    expect([await legacy.described(), marksOf(await cluster.node(legacy.machines[0]))]).toEqual([before, []]);
  });

  test('more than half of the nodes wait to be confirmed', async ({ cluster, expect }) => {
    const { legacy, settings } = await withOrphan(cluster, 0);
    cluster.configure({ ...settings, orphans: { after: '0s' } });
    await planned(cluster, 'apply');
    await pool(cluster, 'later', 3);

    expect((await planned(cluster, 'apply')).having({ pool: 'legacy' })).toMatchObject([
      { reason: 'needs-confirmation' },
    ]);
    await planned(cluster, 'decommission', '--orphans', '--yes');

    expect([await legacy.desired(), await legacy.exists()]).toEqual([0, true]);
  });
});

test.concurrent('an event decommissions a listed pool, from an allowed account', async ({ cluster, expect }) => {
  const [legacy, unlisted] = [await legacyPool(cluster, 1), await pool(cluster, 'unlisted', 1)];
  cluster.writeConfig({
    decommissionEvents: { accounts: [ACCOUNT] },
    clusters: [{ name: cluster.name, pools: [legacy.config] }],
  });
  const deployment = await cluster.deploy();
  const event = (id: string, more = {}, name = 'legacy') => ({
    id,
    source: 'poolkeeper',
    'detail-type': 'Decommission Pool',
    account: ACCOUNT,
    time: new Date(),
    detail: { cluster: cluster.name, pool: name },
    ...more,
  });

  for (const refused of [
    event('stranger', { account: '999999999999' }),
    event('unlisted', {}, unlisted.group),
    event('stale', { time: new Date(Date.now() - 2 * HOUR) }),
  ]) {
    await deployment.send(refused);
    await deployment.logged({ eventId: refused.id, reason: 'request-refused' });
  }
  expect(cluster.aws.writes()).toEqual([]);
  await deployment.send(event('meant'));

  await until('the pool is empty', async () => (await legacy.desired()) === 0);
  expect(await unlisted.desired()).toBe(1);
});
