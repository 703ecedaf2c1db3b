import { createHmac } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { describe, type TestContext } from 'vitest';
import { takeNotification } from '../../lib/controllers/notify.ts';
import { queueAnnouncements } from '../../lib/controllers/record/notifications.ts';
import { MEASURES } from '../../lib/planner/metrics.ts';
import { spotWarning } from '../sandbox/aws/events.ts';
import type { Cluster } from '../sandbox/cluster.ts';
import { Driver } from '../sandbox/driver.ts';
import { burst, pool, requesting, rolledPool } from '../sandbox/pools.ts';
import { LOOPBACK } from '../sandbox/processes.ts';
import { until } from '../sandbox/until.ts';
import { isEviction, isPatch, test } from './fixture.ts';

const SECRET_PATH = 'T000/B000/very-secret';

/** A webhook whose address is in Parameter Store. `statusOf` gives no status to leave a request hanging. */
async function receiver(
  cluster: Cluster,
  name: string,
  onFinished: TestContext['onTestFinished'],
  statusOf = (_body: string): number | undefined => 200,
) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const body = await text(request);
    requests.push({ headers: request.headers, body });
    const status = statusOf(body);
    if (status) response.writeHead(status).end();
  });
  await once(server.listen(0, LOOPBACK), 'listening');
  onFinished(() => void server.close().closeAllConnections());
  const parameter = `/${cluster.name}/${name}`;
  const Value = `http://${LOOPBACK}:${server.address().port}/${SECRET_PATH}`;
  await cluster.sandbox.moto.ssm.putParameter({ Name: parameter, Type: 'SecureString', Value });
  return { address: { parameter }, requests };
}

describe.concurrent('telling', () => {
  test('each receiver hears once of the start and once of the outcome, and a dead one holds up nothing', async ({
    cluster,
    expect,
    onTestFinished,
  }) => {
    const { sqs, sns, events, secrets } = cluster.sandbox.moto;
    const { name } = cluster;
    const [machine] = await cluster.machines.group(1, { name: `${name}-<!channel>` });
    for (const pod of ['a', 'b']) await cluster.workloads.pod(pod, machine.node);
    const slack = await receiver(cluster, 'slack', onTestFinished);
    const signed = await receiver(cluster, 'signed', onTestFinished);
    const dead = await receiver(cluster, 'dead', onTestFinished, () => undefined);
    await secrets.createSecret({ Name: `${name}-key`, SecretString: 'signing-key' });
    const { TopicArn } = await sns.createTopic({ Name: name });
    const inbox = {
      url: (await sqs.createQueue({ QueueName: `${name}-inbox` })).QueueUrl,
      arn: `${TopicArn.replace(':sns:', ':sqs:')}-inbox`,
    };
    await sns.subscribe({ TopicArn, Protocol: 'sqs', Endpoint: inbox.arn });
    const notifications = [
      { slack: dead.address },
      { slack: slack.address },
      { webhook: { address: signed.address, signingKey: { secret: `${name}-key` } } },
      { sns: TopicArn },
      { eventBridge: name },
    ];
    const deployment = await cluster.writeConfig({ notifications, clusters: [{ name }] }).deploy();
    const rule = { EventBusName: name, Name: 'told', EventPattern: '{"source":["poolkeeper"]}' };
    await events.putRule(rule);
    await events.putTargets({ EventBusName: name, Rule: 'told', Targets: [{ Id: 'inbox', Arn: inbox.arn }] });

    const warning = spotWarning(machine.id);
    await deployment.send(warning);
    await deployment.send(warning);
    await cluster.reaches(machine, 'drained');
    await until(
      'all have heard',
      async () => slack.requests.length + signed.requests.length + (await deployment.peek(inbox)).length >= 8,
    );
    await deployment.logged({ reason: 'not-notified', target: 'notifications[0]' });

    const stages = (bodies: object[]) => bodies.map(({ stage }) => stage).sort();
    const queued = (await deployment.peek(inbox)).map(({ Body }) => JSON.parse(Body));
    expect(stages(queued.map(({ Message, detail }) => detail ?? JSON.parse(Message)))).toEqual([
      'finished',
      'finished',
      'started',
      'started',
    ]);
    expect(stages(signed.requests.map(({ body }) => JSON.parse(body)))).toEqual(['finished', 'started']);
    for (const { headers, body } of signed.requests) {
      const content = `${headers['webhook-id']}.${headers['webhook-timestamp']}.${body}`;
      expect(headers['webhook-signature']).toBe(
        `v1,${createHmac('sha256', 'signing-key').update(content).digest('base64')}`,
      );
    }
    expect(slack.requests.map(({ body }) => JSON.parse(body).text).sort()).toEqual([
      expect.stringMatching(/&lt;!channel&gt;.*interruption finished: drained in/),
      expect.stringContaining('interruption started'),
    ]);
    expect(deployment.output.join('\n')).not.toMatch(/very-secret|signing-key/);
  });

  test('what a receiver refuses is sent three more times, ever later, without what it took', async ({
    cluster,
    expect,
    onTestFinished,
  }) => {
    const { name } = cluster;
    const picky = await receiver(cluster, 'picky', onTestFinished, (body) => (body.includes('finished') ? 503 : 200));
    const webhook = { address: picky.address, signingKey: picky.address };
    const driver = new Driver(cluster.writeConfig({ notifications: [{ webhook }], clusters: [{ name }] }));
    for (const stage of ['started', 'finished'] as const)
      driver.notifications.push({ cluster: name, work: 'roll', stage, text: '', time: driver.now() });
    const [queued, minutes] = [[], []];
    const queue = ({ work, due }) => {
      queued.push(work);
      minutes.push(Math.round((due - driver.now()) / 30_000) / 2);
    };

    await driver.invoke(queueAnnouncements, queue);
    for (const work of queued) await driver.invoke((run) => takeNotification(run, work), queue);

    expect(minutes.slice(1)).toEqual([0.5, 2, 10]);
    expect(picky.requests.map(({ body }) => JSON.parse(body).stage).sort()).toEqual([
      ...Array(4).fill('finished'),
      'started',
    ]);
    expect(driver.having({ reason: 'not-notified' }).map(({ status }) => status)).toEqual([
      'held',
      'held',
      'held',
      'failed',
    ]);
  });

  test('a decommission and a roll are told of twice each, and every write says what it changed', async ({
    cluster,
    expect,
  }) => {
    const [legacy, rolled] = [await pool(cluster, 'legacy', 2), await rolledPool(cluster, 'rolled', 2)];
    await rolled.newVersion();
    cluster.configure({
      pools: [
        { ...legacy.config, decommission: true },
        { ...rolled.config, roll: true },
      ],
    });
    const driver = new Driver(cluster);
    const told = () => driver.notifications.map(({ pool, work, stage }) => `${pool} ${work} ${stage}`).sort();

    await driver.until('both are over', () => told().filter((each) => each.endsWith('finished')).length >= 2);
    await driver.rounds(2);

    expect(told()).toEqual([
      'legacy decommission finished',
      'legacy decommission started',
      'rolled roll finished',
      'rolled roll started',
    ]);
    const writes = driver.having({ status: 'done' });
    expect(writes.map(({ action }) => action)).toEqual(expect.arrayContaining(['grow', 'remove']));
    expect(writes.filter(({ before, after }) => JSON.stringify(before) === JSON.stringify(after))).toEqual([]);
  });

  test('each write of a drain leaves one audit line, and its times are measured', async ({ cluster, expect }) => {
    const [machine] = await cluster.machines.group(1);
    for (const pod of ['a', 'b']) await cluster.workloads.pod(pod, machine.node);
    const { send, logs, logged, totals, functions } = await cluster.deploy();
    const warning = spotWarning(machine.id);

    await send(warning);
    await logged({ action: 'drained' });
    await functions.schedule.invoke({});

    const audited = logs({ audit: true });
    expect(audited.map(({ action }) => action).sort()).toEqual([
      'cordon',
      'detach',
      'drained',
      'evict',
      'evict',
      'record',
    ]);
    expect(cluster.kube.calls.filter(isEviction)).toHaveLength(2);
    for (const line of audited) {
      expect(line).toMatchObject({ reason: 'spot-interruption', trigger: warning.id, node: machine.node });
      expect(line.before).not.toEqual(line.after);
    }
    await until('the pass is counted', () => totals().some(({ Passes }) => Passes));
    for (const name of ['TimeToCordon', 'DrainTime'])
      expect(totals().filter((line) => name in line && !line.Cluster)).toHaveLength(1);
  });

  test('a cluster in trouble gives each measure that an alarm could watch', async ({ cluster, expect }) => {
    const general = await pool(cluster, 'general', 1, { input: { MaxSize: 4 }, capacityRebalance: true });
    const [machine] = general.machines;
    await cluster.workloads.guardedPod('db', machine.node);
    await burst(cluster, 'giant', 2, requesting({ cpu: '64' }));
    cluster.configure({ scaling: true, pools: [general.config] });
    cluster.kube.inject(isPatch, { status: 409, body: '{}' }, 1);
    const { send, logged, totals, functions } = await cluster.deploy();
    const measured = (name: keyof typeof MEASURES) =>
      until(`${name} is measured`, () => totals().find((line) => name in line && !line.Cluster)).then((line) => {
        expect(line._aws.CloudWatchMetrics[0].Metrics).toContainEqual({ Name: name, Unit: MEASURES[name].unit });
        return line[name];
      });

    await send(spotWarning(machine.id));
    await logged({ reason: 'pod-blocked' });
    await functions.schedule.invoke({});

    expect(await measured('DrainAge')).toBeGreaterThan(0);
    for (const [name, value] of Object.entries({ Conflicts: 1, PendingPods: 2, UnmetPods: 2, LimitUsage: 25 }))
      expect([name, await measured(name)]).toEqual([name, value]);
    await cluster.admin.delete(`/api/v1/nodes/${machine.node}`);
    expect(await measured('DeadlinesMissed')).toBe(1);
  });
});
