import { describe, expect } from 'vitest';
import { HOUR, MINUTE } from '../../lib/primitives/time.ts';
import { zonalShift } from '../sandbox/aws/events.ts';
import type { Cluster } from '../sandbox/cluster.ts';
import { Driver } from '../sandbox/driver.ts';
import { AT_ONCE, burst, planned, pool } from '../sandbox/pools.ts';
import { until } from '../sandbox/until.ts';
import { isAction, marksOf, OUTAGE, test } from './fixture.ts';

const [A, B] = ['us-east-1a', 'us-east-1b'];
const TAINT = { key: 'eks-arc-zonal-shift/impaired-zone', effect: 'NoSchedule' };
const DENIED = { status: 403, body: '{}', headers: { 'x-amzn-errortype': 'AccessDeniedException' } };

const listIn = ({ machines }: Cluster, zone: string) =>
  machines.all().filter((each) => each.zone === zone && machines.stateOf(each) === 'running');

/** What EKS does to a zone's nodes. */
async function setImpaired(cluster: Cluster, zone: string, isImpaired: boolean) {
  const spec = isImpaired ? { unschedulable: true, taints: [TAINT] } : { unschedulable: null, taints: null };
  for (const { node } of listIn(cluster, zone)) await cluster.admin.patch(`/api/v1/nodes/${node}`, { spec });
}

/** One group over both zones, with so many nodes in each. */
async function spreadPool(cluster: Cluster, each: number) {
  const made = await pool(cluster, 'general', 0, { input: { AvailabilityZones: [A, B] } });
  const driver = new Driver(cluster.configure({ scaling: true, pools: [{ ...made.config, min: 2 * each }] }));
  await driver.pass();
  expect([A, B].map((zone) => listIn(cluster, zone).length)).toEqual([each, each]);
  const listSuspended = async () =>
    (await cluster.machines.rawGroup(made.group)).SuspendedProcesses.map(({ ProcessName }) => ProcessName);
  return { ...made, listSuspended };
}

const scaleTo = ({ admin, name }: Cluster, app: string, replicas: number) =>
  admin.patch(`/apis/apps/v1/namespaces/${name}/deployments/${app}`, { spec: { replicas } });
const allRun = ({ workloads }: Cluster, app: string, count: number) =>
  until(`${count} of ${app} run`, async () => (await workloads.running(app)).length === count);

describe.concurrent('zones', () => {
  test('a shift begins, is ridden out with every pod bound, and expires without an event', async ({ cluster }) => {
    const general = await spreadPool(cluster, 2);
    const kept = listIn(cluster, A);
    const driver = new Driver(
      await cluster.configure({ scaling: { scaleDown: AT_ONCE }, pools: [general.config] }).grant(),
    );
    await cluster.aws.zonalShifts.start(A, { length: HOUR });
    await setImpaired(cluster, A, true);
    await burst(cluster, 'web', 5);

    await driver.receive(zonalShift('Manual Shift Started'));
    expect(driver.entries).toMatchObject([{ action: 'pass', reason: 'shift-changed', status: 'done' }]);
    await driver.rounds(3);
    await allRun(cluster, 'web', 5);
    expect([listIn(cluster, A), listIn(cluster, B).length]).toEqual([kept, 5]);
    expect(
      cluster.aws
        .writes()
        .map(({ action }) => action)
        .slice(-2),
    ).toEqual(['SuspendProcesses', 'LaunchInstances']);
    expect(driver.measures).toContainEqual({ name: 'ShiftedZones', cluster: cluster.name, value: 1 });
    expect((await cluster.cli(['status'])).stdout).toMatch(/! zone +us-east-1a is shifted away by a manual shift/);
    const file = `${cluster.configFile}.json`;
    await cluster.cli(['snapshot', '--out', file]);
    expect((await planned(cluster, 'plan', '--snapshot', file)).having({ reason: 'zonal-shift' })).toHaveLength(3);
    expect((await cluster.cli(['explain', 'node', kept[0].id])).stdout).toContain(
      'neither removed nor counted as room',
    );

    driver.skip(HOUR);
    await setImpaired(cluster, A, false);
    await scaleTo(cluster, 'web', 1);
    await allRun(cluster, 'web', 1);
    const sizes = [7];
    await driver.until(
      'the extra nodes are gone',
      async () => sizes.push(await general.desired()) && sizes.at(-1) <= 3,
    );
    expect(Math.max(...sizes.slice(1).map((size, index) => sizes[index] - size))).toBe(1);
    expect(await general.listSuspended()).toEqual(['AZRebalance']);

    driver.skip(30 * MINUTE);
    await driver.until('the group is as it was', async () => (await general.listSuspended()).length === 0);
    await driver.rounds(2);
    expect((await cluster.poolState(general.group)).rebalancingSuspendedAt).toBeUndefined();
    expect(driver.notifications.filter(({ work }) => work === 'zone')).toMatchObject([
      { stage: 'started', text: expect.stringMatching(/us-east-1a, by a manual shift until/) },
      { stage: 'finished', text: 'us-east-1a is in use again' },
    ]);
    expect(driver.entries.filter(({ status }) => status === 'failed' || status === 'blocked')).toEqual([]);
  });

  test('an autoshift holds while ARC is down, keeps repair back, and one that is not applied changes nothing', async ({
    cluster,
  }) => {
    const { aws, machines } = cluster;
    const [a, b] = [await pool(cluster, 'a', 1), await pool(cluster, 'b', 1, { zone: 'b' })];
    const driver = new Driver(
      cluster.configure({ repair: true, scaling: { scaleDown: AT_ONCE }, pools: [a.config, { ...b.config, min: 1 }] }),
    );
    await machines.setCondition(b.machines[0], 'KernelReady', 'False', Date.now() - HOUR);
    await aws.zonalShifts.start(B, { type: 'PRACTICE_RUN', appliedStatus: 'NOT_APPLIED' });
    const complete = await aws.zonalShifts.start(A, { type: 'ZONAL_AUTOSHIFT' });
    await driver.rounds(2);
    const restore = aws.inject(isAction('GetManagedResource'), OUTAGE);
    await driver.rounds(2);
    expect(aws.writes()).toEqual([]);
    expect(driver.notifications.map(({ work, stage }) => `${work} ${stage}`).sort()).toEqual([
      'repair noticed',
      'zone started',
    ]);

    restore();
    complete();
    await driver.until('both nodes are gone', () =>
      [a, b].every((each) => machines.stateOf(each.machines[0]) === 'terminated'),
    );
    expect([await a.desired(), await b.desired()]).toEqual([0, 1]);
  });

  test('without the right to read shifts, the taint keeps the nodes and the launches out of the zone', async ({
    cluster,
  }) => {
    const general = await spreadPool(cluster, 1);
    const kept = listIn(cluster, A);
    const driver = new Driver(cluster.configure({ scaling: { scaleDown: AT_ONCE }, pools: [general.config] }));
    await cluster.aws.zonalShifts.start(A);
    cluster.aws.inject(isAction('GetManagedResource'), DENIED);
    await setImpaired(cluster, A, true);
    await burst(cluster, 'web', 3);
    await driver.rounds(3);
    await allRun(cluster, 'web', 3);
    expect([listIn(cluster, A), listIn(cluster, B).length]).toEqual([kept, 3]);
    expect(driver.having({ status: 'failed' })).toEqual([]);
    const { checks } = (await cluster.cli(['doctor', '-o', 'json'])).json();
    expect(checks.find(({ check }) => check === 'zonal shift')).toMatchObject({
      status: 'warning',
      detail: expect.stringMatching(/GetManagedResource/),
    });

    await cluster.cli(['release', '--yes']);
    expect(await general.listSuspended()).toEqual([]);
  });

  test('a pool that wakes during a shift launches nothing in the zone, and gets its minimum back afterwards', async ({
    cluster,
  }) => {
    const general = await pool(cluster, 'general', 2, { input: { MinSize: 2 } });
    const begun = new Date(Date.now() - MINUTE);
    const sleep = [{ start: `${begun.getUTCMinutes()} ${begun.getUTCHours()} * * *`, duration: '2h', timeZone: 'UTC' }];
    const driver = new Driver(cluster.configure({ sleep, pools: [general.config] }));
    await driver.until('it sleeps', () => listIn(cluster, A).length === 0);

    await cluster.aws.zonalShifts.start(A, { length: 5 * HOUR });
    driver.skip(2 * HOUR);
    await driver.rounds(3);
    expect([await general.desired(), listIn(cluster, A)]).toEqual([0, []]);

    driver.skip(4 * HOUR);
    await driver.rounds(3);
    expect(await cluster.machines.rawGroup(general.group)).toMatchObject({ MinSize: 2, DesiredCapacity: 2 });
  });

  test('`pause zone` does the same by hand, by name or by id, and stops a drain that has begun', async ({
    cluster,
  }) => {
    const general = await spreadPool(cluster, 1);
    const [kept] = listIn(cluster, A);
    const driver = new Driver(cluster.configure({ scaling: { scaleDown: AT_ONCE }, pools: [general.config] }));
    const wrong = await cluster.cli(['pause', 'zone', 'us-east-1z']);
    expect([wrong.code, wrong.stderr]).toEqual([
      1,
      expect.stringMatching(/has no zone "us-east-1z". It has: us-east-1a, /),
    ]);
    expect((await cluster.cli(['pause', 'zone', A, '--disruptions'])).stderr).toContain('does not apply to a zone');

    await driver.pass();
    expect(marksOf(await cluster.node(kept))).toContain('cordon');
    const { AvailabilityZones } = await cluster.sandbox.moto.ec2.describeAvailabilityZones({});
    await cluster.cli(['pause', 'zone', AvailabilityZones.find(({ ZoneName }) => ZoneName === A).ZoneId]);
    await driver.steps();
    expect(marksOf(await cluster.node(kept))).toEqual([]);

    await burst(cluster, 'web', 4);
    await driver.rounds(4);
    await allRun(cluster, 'web', 4);
    expect([listIn(cluster, A), listIn(cluster, B).length]).toEqual([[kept], 3]);

    expect((await planned(cluster, 'resume')).entries.at(-1).detail).toContain(`resume zone ${A}`);
    expect((await planned(cluster, 'resume', 'zone', A)).entries).toMatchObject([{ action: 'resume', status: 'done' }]);
    await new Driver(cluster).pass();
    const [status] = (await cluster.cli(['status', '-o', 'json'])).json().clusters;
    expect([status.pauses, status.zonalShifts]).toMatchObject([
      [],
      [{ zone: A, source: 'pause', recoveringUntil: expect.stringMatching(/Z$/) }],
    ]);
  });
});
