import { describe } from 'vitest';
import { planHub } from '../../infra/blueprint/hub.ts';
import { loadConfig } from '../../lib/config/load.ts';
import { takeNotification } from '../../lib/controllers/notify.ts';
import { queueAnnouncements } from '../../lib/controllers/record/notifications.ts';
import { spotWarning } from '../sandbox/aws/events.ts';
import { toSite } from '../sandbox/aws/iam/roles.ts';
import { ACCOUNT, REGION } from '../sandbox/aws/moto.ts';
import type { Cluster } from '../sandbox/cluster.ts';
import { Driver } from '../sandbox/driver.ts';
import { until } from '../sandbox/until.ts';
import { OUTAGE, test } from './fixture.ts';

/** A topic, and all that it has been sent so far. */
async function openTopic({ name, sandbox }: Cluster, word: string) {
  const { sns, sqs } = sandbox.moto;
  const { TopicArn: arn } = await sns.createTopic({ Name: `${name}-${word}` });
  const { QueueUrl } = await sqs.createQueue({ QueueName: `${name}-${word}` });
  await sns.subscribe({ TopicArn: arn, Protocol: 'sqs', Endpoint: arn.replace(':sns:', ':sqs:') });
  const messages = [];
  const read = async () => {
    const { Messages = [] } = await sqs.receiveMessage({ QueueUrl, MaxNumberOfMessages: 10, VisibilityTimeout: 600 });
    messages.push(...Messages.map(({ Body }) => JSON.parse(Body)));
    return messages;
  };
  return { arn, read, listSubjects: async () => (await read()).map(({ Subject }) => Subject).sort() };
}

/** The lines of metrics that an alarm reads: those with its metric, its values and exactly its dimensions. */
function listWatched({ MetricName, Dimensions = [], Metrics }, lines) {
  const query = Metrics?.[0].Expression ?? '';
  const metric = MetricName ?? /\("(\w+)"\)/.exec(query)?.[1];
  const given = [
    ...Dimensions.map(({ Name, Value }) => [Name, Value]),
    ...[...query.matchAll(/"(\w+)" = '(.*?)'/g)].map((found) => found.slice(1)),
  ];
  const keys = query ? JSON.parse(`[${/SCHEMA\((.*?)\)/.exec(query)?.[1] ?? ''}]`).slice(1) : given.map(([key]) => key);
  return lines.filter(
    (line) =>
      metric in line &&
      line._aws.CloudWatchMetrics[0].Dimensions.some((set) => set.toSorted().join() === keys.toSorted().join()) &&
      // The sandbox deploys with no stage.
      given.every(([key, value]) => line[key] === value.replace(/^poolkeeper-dev$/, 'poolkeeper')),
  );
}

describe.concurrent("a cluster's team", () => {
  test('hears of that cluster only, and a receiver of both levels hears once', async ({
    cluster,
    sandbox,
    expect,
    onTestFinished,
  }) => {
    const selector = { team: cluster.name };
    const selected = await sandbox.cluster(undefined, selector);
    onTestFinished(() => selected.stop());
    const [all, shop, data] = await Promise.all(['all', 'shop', 'data'].map((word) => openTopic(cluster, word)));
    const [[near], [far]] = await Promise.all([
      cluster.machines.group(1),
      selected.machines.group(1, { tags: { 'eks:cluster-name': selected.name } }),
    ]);
    const deployment = await cluster
      .writeConfig({
        notifications: [{ sns: all.arn }],
        defaults: { notifications: [{ sns: data.arn }] },
        clusters: [{ name: cluster.name, notifications: [{ sns: shop.arn }, { sns: all.arn }] }, { selector }],
      })
      .deploy();

    for (const { id } of [near, far]) await deployment.send(spotWarning(id));
    await until(
      'all have heard',
      async () => (await Promise.all([all, shop, data].map(({ read }) => read()))).flat().length >= 8,
    );

    const about = ({ name }: Cluster) =>
      ['finished', 'started'].map((stage) => `Poolkeeper on ${name}: interruption ${stage}`);
    expect(await all.listSubjects()).toEqual([...about(cluster), ...about(selected)].sort());
    expect(await shop.listSubjects()).toEqual(about(cluster));
    expect(await data.listSubjects()).toEqual(about(selected));
    expect((await data.read())[0].MessageAttributes.cluster.Value).toBe(selected.name);
  });

  test("gets what either entry asks for under a subject that SNS takes, and nothing once it is another's", async ({
    cluster,
    expect,
  }) => {
    const [topic, name] = [await openTopic(cluster, 'team'), 'n'.repeat(100)];
    const own = [{ sns: topic.arn, about: ['roll', 'scaling'] }];
    const notifications = [{ sns: topic.arn, about: ['roll', 'ceiling'] }];
    const driver = new Driver(cluster.writeConfig({ notifications, clusters: [{ name, notifications: own }] }));
    for (const work of ['roll', 'ceiling', 'scaling', 'decommission'] as const)
      driver.notifications.push({ cluster: name, work, stage: 'started', text: '', time: driver.now() });
    const queued = [];
    await driver.invoke(queueAnnouncements, ({ work }) => queued.push(work));
    const deliver = () =>
      driver.invoke(
        (run) => takeNotification(run, queued[0]),
        ({ work }) => queued.push(work),
      );

    await deliver();
    cluster.writeConfig({ clusters: [{ name }, { name: 'other', notifications: own }] });
    await deliver();

    expect(queued).toHaveLength(1);
    const subjects = await topic.listSubjects();
    expect(subjects.map((subject) => /\.\.\.: (\w+) started$/.exec(subject)[1]).sort()).toEqual([
      'ceiling',
      'roll',
      'scaling',
    ]);
    expect(subjects.map(({ length }) => length)).toEqual([99, 99, 99]);
  });

  test('has alarms that watch what the functions write of its clusters', async ({
    cluster,
    other,
    sandbox,
    expect,
    onTestFinished,
  }) => {
    const selector = { team: cluster.name };
    const selected = await sandbox.cluster(undefined, selector);
    onTestFinished(() => selected.stop());
    const toTopics = (name: string) => ({ alarmTopicArns: [`arn:aws:sns:${REGION}:${ACCOUNT}:${name}`] });
    cluster.writeConfig({
      clusters: [
        { name: cluster.name, region: REGION, ...toTopics('shop') },
        { name: other.name, ...toTopics('well') },
        { selector, ...toTopics('data') },
      ],
    });
    for (const each of [cluster, selected]) each.kube.inject(() => true, OUTAGE);
    const { functions, metrics, totals } = await cluster.deploy();
    const alarms = planHub(await loadConfig(cluster.configFile), {}, toSite()).monitoring.map(
      ({ Properties }) => Properties,
    );
    const watch = (end: string) =>
      listWatched(
        alarms.find(({ AlarmName }) => AlarmName === `poolkeeper-dev-${end}`),
        [...metrics(), ...totals()],
      );
    const listClusters = (end: string) => [...new Set(watch(end).map(({ Cluster }) => Cluster))].sort();
    const [id, data] = [`${REGION}/${cluster.name}`, `${ACCOUNT}:data`];

    await functions.schedule.invoke({});
    await until('each team has had a pass', () =>
      [id, other.name, data].every((end) => watch(`silent-${end}`).length > 0),
    );
    await until('both failures are counted', () => [id, data].every((end) => watch(`failures-${end}`).length > 0));

    expect(listClusters('failures')).toEqual([id, selected.name].sort());
    expect([id, other.name, data].map((end) => listClusters(`failures-${end}`))).toEqual([[id], [], [selected.name]]);
    expect(watch(`failures-${id}`)[0].Problems).toBeGreaterThan(0);
    expect(totals().filter(({ Passes, Cluster }) => Passes && Cluster)).toEqual([]);
  });
});
