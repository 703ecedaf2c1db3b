import { describe } from 'vitest';
import { DAY, HOUR, MINUTE } from '../../lib/primitives/time.ts';
import { spotWarning } from '../sandbox/aws/events.ts';
import { Principal } from '../sandbox/aws/iam/evaluate.ts';
import { DOCUMENTED, OPERATOR_ROLE } from '../sandbox/aws/iam/roles.ts';
import { refuse } from '../sandbox/aws/logs.ts';
import { KEYS } from '../sandbox/aws/moto.ts';
import type { Cluster } from '../sandbox/cluster.ts';
import { AT_ONCE, burst, pool } from '../sandbox/pools.ts';
import { until } from '../sandbox/until.ts';
import { isAction, OUTAGE, test } from './fixture.ts';

const GROUP = '/aws/lambda/poolkeeper-dev';

async function readHistory(cluster: Cluster, ...args: string[]) {
  const { code, json, stderr } = await cluster.cli(['history', '-o', 'json', ...args]);
  if (stderr.startsWith('Error')) throw new Error(stderr);
  return { code, ...json() };
}

function grow(ago: number, to = 1) {
  const entry = { cluster: 'old', pool: 'general', action: 'grow', reason: 'pods-pending', size: { from: to - 1, to } };
  return { time: Date.now() - ago, ...entry };
}

function drain(ago: number, node: string, instanceId: string, cluster = 'old') {
  const about = { cluster, pool: 'general', node, instanceId, reason: 'scale-down' };
  return ['cordon', 'drained', 'remove'].map((action, index) => ({
    time: Date.now() - ago + index * MINUTE,
    ...about,
    action,
  }));
}

/** Gives the CLI these statements and no others. */
function grantOnly({ aws }: Cluster, statements) {
  aws.iam.users.set(KEYS.viewer.accessKeyId, new Principal(OPERATOR_ROLE, statements));
}

describe.concurrent('history', () => {
  test('tells of a spot drain that a budget held, and explain of its node once that is gone', async ({
    cluster,
    expect,
  }) => {
    const [doomed] = await cluster.machines.group(2);
    await cluster.workloads.controller('Deployment', 'web', 4, { startupSeconds: 1 });
    await cluster.workloads.budget('web', { maxUnavailable: 1 });
    const leaving = (await cluster.workloads.namesOn(doomed.node)).map((name) => `${cluster.name}/${name}`);
    const deployment = await cluster
      .configure({ pools: [{ name: 'general', autoScalingGroup: doomed.group }] })
      .deploy();
    await deployment.publish(spotWarning(doomed.id));
    await deployment.logged({ action: 'drained' });
    await cluster.admin.delete(`/api/v1/nodes/${doomed.node}`);
    await deployment.logged({ reason: 'node-gone' });

    const calls = cluster.kube.calls.length;
    const history = await readHistory(cluster);
    expect(cluster.kube.calls).toHaveLength(calls);
    expect(history).toMatchObject({ code: 0, version: 1, deployment: 'poolkeeper-dev', complete: true, gaps: [] });
    const [entry] = history.entries;
    expect(entry).toMatchObject({ action: 'drain', pool: 'general', node: doomed.node, reason: 'spot-interruption' });
    expect(entry.drain).toMatchObject({ outcome: 'drained', partial: false });
    expect(entry.drain.pods.toSorted()).toEqual(leaving.toSorted());
    expect(entry.drain.heldBy).toContainEqual(
      expect.objectContaining({ reason: 'pod-blocked', detail: expect.stringContaining('budget web') }),
    );
    expect((await readHistory(cluster, '--pod', leaving[0], '--cluster', cluster.name)).entries).toEqual([entry]);
    expect((await cluster.cli(['history'])).stdout).toMatch(/general +Drained ip-.*the Node has gone since\.\n/);

    const explained = (await cluster.cli(['explain', 'node', doomed.node, '-o', 'json'])).json();
    expect(explained.explanations).toMatchObject([{ cluster: cluster.name, name: doomed.node, entries: [] }]);
    expect(explained.explanations[0].history[0]).toEqual(entry);
    expect(explained.explanations[0].facts.join(' ')).toMatch(/no longer in the cluster.*last drain.*EC2 is taking/);
  });

  test('tells of a Node that vanished in the middle of its drain', async ({ cluster, expect }) => {
    const [doomed] = await cluster.machines.group(1, { capacityRebalance: true });
    await cluster.workloads.guardedPod('db', doomed.node);
    const deployment = await cluster.deploy();
    await deployment.publish(spotWarning(doomed.id));
    await deployment.logged({ reason: 'pod-blocked' });
    expect((await readHistory(cluster)).entries).toMatchObject([
      { status: 'blocked', drain: { outcome: 'in-progress' } },
    ]);

    await cluster.admin.delete(`/api/v1/nodes/${doomed.node}`);
    await deployment.logged({ reason: 'nodes-missing' });

    const { entries } = await readHistory(cluster, '--node', doomed.id);
    expect(entries).toMatchObject([
      { status: 'failed', drain: { outcome: 'gone', pods: [] } },
      { status: 'blocked', reason: 'nodes-missing' },
    ]);
  });

  test("gives each change of a pool's size, and the pod that it was for", async ({ cluster, expect }) => {
    const general = await pool(cluster, 'general', 0);
    const deployment = await cluster.configure({ scaling: { scaleDown: AT_ONCE }, pools: [general.config] }).deploy();
    const pass = () =>
      deployment.send({ version: 1, type: 'pass', cluster: cluster.name, time: new Date() }, deployment.queues.work);
    await burst(cluster, 'web', 1);
    await pass();
    const pod = await until('the pod runs', async () => (await cluster.workloads.running('web'))[0]);
    await cluster.workloads.clear();
    await pass();
    await deployment.logged({ action: 'remove' });

    const { entries } = await readHistory(cluster, '--pool', 'general');
    expect(entries.filter(({ size }) => size)).toMatchObject([
      { action: 'grow', reason: 'pods-pending', size: { from: 0, to: 1 } },
      { action: 'drain', reason: 'scale-down', size: { from: 1, to: 0 }, drain: { outcome: 'terminated' } },
    ]);
    expect((await readHistory(cluster, '--pod', pod.metadata.name)).entries).toMatchObject([{ action: 'grow' }]);
  });

  test('reads through empty pages and throttling, and counts what it cannot understand', async ({
    cluster,
    expect,
  }) => {
    const { logs } = cluster.aws;
    const twice = grow(3 * HOUR, 2);
    logs.backdate([grow(5 * HOUR), twice, twice, grow(HOUR, 3), ...drain(24 * HOUR + MINUTE, 'ip-1', 'i-1')]);
    for (let count = 0; count < 30; count += 1) logs.print('reconcile', '{"_aws":{}}', Date.now() - 2 * HOUR);
    logs.scanSize = 4;
    cluster.aws.inject(isAction('FilterLogEvents'), refuse('Rate exceeded', 'ThrottlingException'), 3);

    const history = await readHistory(cluster, '--cluster', 'old');
    expect(history.complete).toBe(true);
    expect(history.entries).toMatchObject([
      { drain: { seconds: 60, partial: false } },
      ...[1, 2, 3].map((to) => ({ size: { to } })),
    ]);

    logs.print('replay', '{"status":"done","action":7}');
    expect(await readHistory(cluster, '--limit', '2', '--until', '2h')).toMatchObject({
      gaps: ['Only the newest 2 of 3 entries are shown. --limit shows more.'],
      entries: [{ size: { to: 1 } }, { size: { to: 2 } }],
    });
    expect((await readHistory(cluster)).gaps).toEqual([`1 line of ${GROUP}-replay could not be understood.`]);
  });

  test('keeps the newest part of a log that is too long, and says how to go on', async ({ cluster, expect }) => {
    const failure = { cluster: 'old', action: 'hold', status: 'failed', reason: 'call-failed' };
    const flood = Array.from({ length: 220_000 }, (_, index) => ({
      ...failure,
      time: Date.now() - HOUR - index * 200,
    }));
    cluster.aws.logs.backdate([grow(20 * HOUR), ...flood, grow(MINUTE, 2)]);

    const history = await readHistory(cluster);
    expect(history).toMatchObject({ code: 0, complete: false, entries: [failure, { size: { to: 2 } }] });
    const [, time] = /more than 200000 lines to read\. --until (\S+) goes on/.exec(history.gaps[0]);
    expect(await readHistory(cluster, '--until', time)).toMatchObject({
      complete: true,
      entries: [{ size: { to: 1 } }, failure],
    });
  });

  test('keeps what it has read when a later page fails, and no older line of another group', async ({
    cluster,
    expect,
  }) => {
    const { logs } = cluster.aws;
    logs.backdate([1, 2, 3, 4].map((to) => grow((5 - to) * HOUR, to)));
    logs.print(
      'interruption',
      JSON.stringify({ ...drain(0, 'ip-1', 'i-1')[0], status: 'done' }),
      Date.now() - 6 * HOUR,
    );
    logs.scanSize = 3;
    cluster.aws.inject(({ input }) => input.nextToken, refuse('It has expired.'));

    expect(await readHistory(cluster)).toMatchObject({
      code: 1,
      gaps: [expect.stringMatching(/^Nothing up to .*It has expired/)],
      entries: [{ size: { to: 3 } }, { size: { to: 4 } }],
    });
  });

  test('gives up on pages that never end', async ({ cluster, expect }) => {
    cluster.aws.logs.backdate([grow(HOUR)]);
    const endless = { status: 200, body: '{"events":[],"nextToken":"more"}' };
    cluster.aws.inject(({ input }) => input.logGroupName === `${GROUP}-replay`, endless);

    expect(await readHistory(cluster)).toMatchObject({
      gaps: [expect.stringContaining('more than 1000 pages')],
      entries: [{ action: 'grow' }],
    });
  });

  test('says what has expired, is missing or is refused, and shows the rest', async ({ cluster, expect }) => {
    const { logs, iam } = cluster.aws;
    logs.backdate([grow(40 * DAY), grow(DAY / 2, 2)]);
    expect((await readHistory(cluster, '--since', '30d')).complete).toBe(true);
    expect(await readHistory(cluster, '--since', '2020-01-01T00:00:00Z')).toMatchObject({
      code: 0,
      gaps: [expect.stringContaining('kept for 30 days')],
      entries: [{ size: { to: 2 } }],
    });

    logs.groups.delete(`${GROUP}-schedule`);
    const denial = {
      Effect: 'Deny',
      Action: ['logs:FilterLogEvents'],
      Resource: [`arn:aws:logs:*:*:log-group:${GROUP}-replay:*`],
    };
    grantOnly(cluster, [...DOCUMENTED, denial]);
    expect(await readHistory(cluster)).toMatchObject({
      code: 1,
      complete: false,
      gaps: [
        `The log group ${GROUP}-schedule does not exist.`,
        expect.stringMatching(/replay could not.*AccessDenied/),
      ],
      unreachable: [`${GROUP}-replay`],
      entries: [{ size: { to: 2 } }],
    });

    grantOnly(
      cluster,
      DOCUMENTED.filter(({ Sid }) => Sid === 'History'),
    );
    expect((await cluster.cli(['history'])).stdout).toMatch(/Scaled up.*Incomplete: How long the logs are kept/s);
    grantOnly(cluster, []);
    await expect(readHistory(cluster)).rejects.toThrow(/could not be read.*logs:FilterLogEvents/);
    expect(iam.takeDenials()).not.toEqual([]);
  });

  test('finds the stage, or says why it cannot', async ({ cluster, expect }) => {
    const { logs } = cluster.aws;
    await expect(readHistory(cluster)).rejects.toThrow('No deployment called "poolkeeper" has log groups in us-east-1');
    logs.backdate([grow(HOUR)], 'poolkeeper-prod');
    expect(await readHistory(cluster)).toMatchObject({
      deployment: 'poolkeeper-prod',
      notes: [expect.stringContaining('the only one')],
      entries: { length: 1 },
    });
    // More groups than one page lists.
    for (let count = 10; count < 25; count += 1) logs.createGroups(`poolkeeper-pr-${count}`);
    await expect(readHistory(cluster)).rejects.toThrow(/Choose with --stage from: pr-10, .*, prod\./);
    expect((await readHistory(cluster, '--stage', 'prod')).entries).toHaveLength(1);
  });

  test('takes names as text, and prints them as text', async ({ cluster, expect }) => {
    const names = ['x") || ($.node = "*', '*', '%ip%', 'a\\', 'n'.repeat(2000)];
    cluster.aws.logs.backdate([...names, 'ip-\u001b[2J'].flatMap((name, index) => drain(HOUR, name, `i-${index}`)));

    for (const node of names) expect((await readHistory(cluster, '--node', node)).entries).toMatchObject([{ node }]);
    expect((await cluster.cli(['history'])).stdout).toContain('ip-\\u001b[2J');
    expect((await cluster.cli(['history', '--cluster', '*'])).stdout).toMatch(/^No entries.*names no cluster "\*"/s);
  });

  test.for([
    [['--since', 'yesterday'], '--since must be a duration'],
    [['--since', '1h', '--until', '2h'], '--since must be before'],
    [['--reason', 'spot-interuption'], 'The nearest is "spot-interruption"'],
    [['--limit', '0'], '--limit must be a whole number'],
    [['--stage', 'a/b'], '--stage must be'],
  ] as const)('refuses %j', async ([args, message], { cluster, expect }) => {
    await expect(readHistory(cluster, ...args)).rejects.toThrow(message);
  });
});

describe.concurrent('explain, for a node that no cluster has,', () => {
  test('tells of each instance that had its name, even if the cluster is down', async ({ cluster, expect }) => {
    const drains = [drain(3 * DAY, 'ip-1', 'i-1', cluster.name), drain(DAY, 'ip-1', 'i-2', cluster.name)];
    cluster.aws.logs.backdate(drains.flat());
    cluster.kube.inject(() => true, OUTAGE);

    const { code, stdout } = await cluster.cli(['explain', 'node', 'ip-1']);

    expect(code).toBe(1);
    expect(stdout).toMatch(
      /may still be there.*2 instances have had this name: i-1, i-2.\nThe last drain of i-2.*Drained ip-1 \(i-2\)/s,
    );
  });

  test('says why the logs do not tell', async ({ cluster, expect }) => {
    const explain = (...args: string[]) => cluster.cli(['explain', 'node', 'i-1', ...args]);
    expect((await explain()).stderr).toMatch(/There is no node "i-1" in \S+ No deployment called/);
    cluster.aws.logs.backdate(drain(9 * DAY, 'ip-1', 'i-1', cluster.name));
    expect((await explain()).stderr).toMatch(/There is no node "i-1".*have nothing on it since/);
    expect(await explain('--since', '10d')).toMatchObject({ code: 0, stdout: expect.stringContaining('node ip-1 in') });
  });
});
