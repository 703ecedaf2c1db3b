import { describe, expect } from 'vitest';
import { DAY, HOUR, MINUTE } from '../../lib/primitives/time.ts';
import { maintenance } from '../sandbox/aws/events.ts';
import { ec2Error } from '../sandbox/aws/query.ts';
import { Driver } from '../sandbox/driver.ts';
import { managedPool, nextSecond, planned, pool } from '../sandbox/pools.ts';
import { DRAIN_MARKS, isAction, marksOf, test } from './fixture.ts';

const withPolicy = (statusCheck: string) => ({ interruptions: { policies: { statusCheck } } });

describe.concurrent('status checks', () => {
  test.for([true, false])(
    'a failure of five minutes is told once, and no other (EC2 filters: %s)',
    async (appliesFilters, { cluster }) => {
      const statuses = Object.assign(cluster.aws.statuses, { appliesFilters, pageSize: 2 });
      const [volume, starting, failed] = (await pool(cluster, 'general', 3)).machines;
      const since = Date.now();
      for (let other = 0; other < 3; other += 1) statuses.fail(`i-0123456789abcde0${other}`, 'system', since - HOUR);
      statuses.fail(volume.id, 'attached-ebs', since);
      statuses.fail(starting.id, 'instance', since, 'insufficient-data');
      const recover = statuses.fail(failed.id, 'system', since);
      const driver = new Driver(await cluster.grant());
      await driver.pass();
      expect(driver.notifications).toEqual([]);
      expect((await planned(cluster, 'plan')).entries).toMatchObject([{ node: failed.node, reason: 'node-unhealthy' }]);

      driver.skip(5 * MINUTE);
      await driver.rounds(3);
      expect(driver.notifications).toMatchObject([
        {
          work: 'interruption',
          stage: 'noticed',
          node: failed.node,
          text: expect.stringMatching(/the system check has failed/),
        },
      ]);
      expect(driver.having({ action: 'notify', reason: 'status-check', status: 'done' })).toHaveLength(1);
      expect(driver.measures).toContainEqual({ name: 'FailedStatusChecks', cluster: cluster.name, value: 1 });
      expect([cluster.aws.writes(), marksOf(await cluster.node(failed))]).toEqual([[], []]);
      const [status] = (await cluster.cli(['status', '-o', 'json'])).json().clusters;
      expect(status.unhealthy).toMatchObject([
        { node: failed.node, faults: [expect.stringContaining('system check')] },
      ]);

      const file = `${cluster.configFile}.json`;
      await cluster.cli(['snapshot', '--out', file]);
      const at = new Date(driver.now()).toISOString();
      expect((await planned(cluster, 'plan', '--snapshot', file, '--at', at)).entries).toMatchObject([
        { node: failed.node, reason: 'status-check' },
      ]);
      expect((await cluster.cli(['explain', 'node', failed.id, '--snapshot', file])).stdout).toMatch(
        /It is unhealthy: the system check has failed/,
      );

      recover();
      await driver.pass();
      statuses.fail(failed.id, 'instance', since + 1000);
      await driver.rounds(2);
      expect(driver.notifications).toHaveLength(2);
    },
  );

  test('`drain` takes nodes within the budget, for as long as they fail, and gives back one that recovers', async ({
    cluster,
  }) => {
    const { machines } = await pool(cluster, 'general', 3);
    const recover = machines.slice(0, 2).map(({ id }) => cluster.aws.statuses.fail(id, 'instance', Date.now()));
    const driver = new Driver(cluster.configure(withPolicy('drain')));
    const listPhases = () => Promise.all(machines.map(async (each) => (await cluster.record(each))?.phase));
    driver.skip(5 * MINUTE);
    await driver.until('one is drained', async () => (await listPhases()).includes('drained'));
    for (let turn = 0; turn < 4; turn += 1) {
      driver.skip(35 * MINUTE);
      await driver.round();
    }
    const first = (await listPhases()).indexOf('drained');
    expect((await listPhases()).sort()).toEqual(['drained', 'queued', undefined]);

    const restore = cluster.aws.inject(isAction('DescribeInstanceStatus'), ec2Error('Unavailable', 'Try later'));
    recover[first]();
    await driver.rounds(2);
    expect(marksOf(await cluster.node(machines[first]))).toEqual(DRAIN_MARKS);
    expect(driver.having({ reason: 'call-failed', status: 'failed' })).toHaveLength(2);

    restore();
    await driver.until('the other has its turn', async () => (await listPhases())[1 - first] === 'drained');
    expect(marksOf(await cluster.node(machines[first]))).toEqual([]);
    expect(driver.having({ action: 'uncordon' })).toHaveLength(1);
  });

  test("`replace` ends a managed group's dead machine once its replacement is Ready, whatever its pods' budget", async ({
    cluster,
  }) => {
    const { machines, workloads } = cluster;
    const [dead] = (await managedPool(cluster, 'general', 1)).machines;
    await workloads.guardedPod('lone', dead.node);
    await machines.setReady(dead, 'Unknown', 0);
    const driver = new Driver(await cluster.configure(withPolicy('replace')).grant());
    driver.skip(2 * HOUR);
    cluster.aws.statuses.fail(dead.id, 'system', driver.now() - 5 * MINUTE);
    machines.joining = false;
    await driver.rounds(6);
    expect(machines.all().map((each) => machines.stateOf(each))).toEqual(['running', 'running']);

    await machines.join(machines.all()[1]);
    await driver.until('it is ended', () => machines.stateOf(dead) === 'terminated');
    expect((await machines.describeGroup(dead)).members).toEqual([machines.all()[1].id]);
    expect(driver.notifications.at(-1).text).toMatch(/not drained, because the kubelet has long been silent/);
  });

  test('`replace` takes two dead machines of one group in turn', async ({ cluster }) => {
    const { machines } = cluster;
    const dead = (await pool(cluster, 'general', 6)).machines.slice(0, 2);
    const driver = new Driver(cluster.configure(withPolicy('replace')));
    await nextSecond();
    driver.skip(2 * HOUR);
    for (const each of dead) {
      await machines.setReady(each, 'Unknown', 0);
      cluster.aws.statuses.fail(each.id, 'system', driver.now() - 5 * MINUTE);
    }
    await driver.until('both are ended', () => dead.every((each) => machines.stateOf(each) === 'terminated'));
    expect(machines.all()).toHaveLength(8);
  });

  test('`replace` costs one launch where every new machine fails its check too', async ({ cluster }) => {
    const { machines, aws } = cluster;
    const [broken] = (await pool(cluster, 'general', 1)).machines;
    const driver = new Driver(cluster.configure(withPolicy('replace')));
    driver.skip(2 * HOUR);
    aws.statuses.fail(broken.id, 'instance', driver.now() - 5 * MINUTE);
    await driver.until('it is ended', () => machines.stateOf(broken) === 'terminated');

    aws.statuses.fail(machines.all()[1].id, 'instance', Date.now());
    await driver.rounds(5);
    expect(machines.all().map((each) => machines.stateOf(each))).toEqual(['terminated', 'running']);
    expect(driver.having({ reason: 'new-node-unhealthy', status: 'blocked' })).not.toEqual([]);
  });

  test('a scheduled event whose notice was missed is recorded once, and ends when EC2 cancels it', async ({
    cluster,
  }) => {
    const { statuses } = cluster.aws;
    const [missed, told, over] = (await pool(cluster, 'general', 3)).machines;
    const start = Math.floor((Date.now() + 3 * DAY) / 1000) * 1000;
    const events = [missed, told].map(({ id }) => statuses.schedule(id, { start }));
    statuses.schedule(over.id, { start, description: '[Completed] The instance was on degraded hardware' });
    const driver = new Driver(cluster);
    await driver.receive(maintenance([told.id], start));
    await driver.rounds(3);
    const cause = { reason: 'scheduled-maintenance', deadline: new Date(start).toISOString() };
    for (const each of [missed, told])
      expect(await cluster.record(each)).toMatchObject({ phase: 'scheduled', causes: [cause] });
    expect(await cluster.record(over)).toBeUndefined();
    expect(driver.having({ action: 'record' })).toHaveLength(2);

    for (const event of events) event.description = '[Canceled] The instance is running on degraded hardware';
    await driver.rounds(2);
    expect([await cluster.record(missed), await cluster.record(told)]).toEqual([undefined, undefined]);
  });

  test('without the right a pass goes on as it did, and `doctor` names the right', async ({ cluster }) => {
    await pool(cluster, 'general', 1);
    cluster.aws.inject(isAction('DescribeInstanceStatus'), ec2Error('UnauthorizedOperation', 'No', 403));
    const driver = new Driver(cluster);
    await driver.pass();
    expect(driver.entries).toMatchObject([{ reason: 'right-missing', status: 'held' }]);
    expect((await cluster.cli(['status'])).code).toBe(0);
    const { checks } = (await cluster.cli(['doctor', '-o', 'json'])).json();
    expect(checks.find(({ check }) => check === 'status checks')).toMatchObject({
      status: 'warning',
      detail: expect.stringMatching(/ec2:DescribeInstanceStatus/),
    });
  });
});
