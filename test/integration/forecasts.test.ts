import { join } from 'node:path';
import { max, pairs } from 'd3-array';
import { describe } from 'vitest';
import { readLoadHistory } from '../../lib/controllers/observe/load-history.ts';
import { STATE_LIMIT } from '../../lib/kube/state-size.ts';
import { DAY, HOUR, MINUTE } from '../../lib/primitives/time.ts';
import { listForecastRequests } from '../../lib/signals/sources/registry.ts';
import { ACCOUNT } from '../sandbox/aws/moto.ts';
import type { Cluster } from '../sandbox/cluster.ts';
import { Driver } from '../sandbox/driver.ts';
import { AT_ONCE as NO_WAITS, planned, pool, requesting, WITHOUT_POLLING } from '../sandbox/pools.ts';
import { startPrometheus } from '../sandbox/prometheus.ts';
import { MEMBER } from '../sandbox/stacks/configs.ts';
import { until } from '../sandbox/until.ts';
import { isAction, test } from './fixture.ts';
import { AT_ONCE, deployment, hpasOf, queue } from './workloads.ts';

const ORDERS = { namespace: 'Shop', name: 'Orders' };
const FORBIDDEN = { status: 403, body: '{"__type":"AccessDenied","message":"not allowed"}' };

const driverFor = async (cluster: Cluster, settings: object) =>
  new Driver(await cluster.configure({ ...WITHOUT_POLLING, ...settings }).grant());
const orders = (forecast: object = {}, cloudWatch: object = ORDERS) => ({
  metric: { cloudWatch, averageValue: 10, forecast },
});
const fromNow = (time: number) => Math.ceil((Date.now() + time) / MINUTE) * MINUTE;

/** High for an hour each day, from the time of day of `start`. */
const daily = (start: number, low: number, high: number) => (time: number) =>
  (((time - start) % DAY) + DAY) % DAY < HOUR ? high : low;

/** Passes five minutes apart, the last of them at that moment. */
async function passUntil(driver: Driver, moment: number) {
  while (driver.now() < moment) {
    driver.skip(Math.min(5 * MINUTE, moment - driver.now()));
    await driver.pass();
  }
}

async function openState({ admin, workloads }: Cluster) {
  const path = `${workloads.core}/configmaps/poolkeeper-state`;
  return {
    text: (await admin.get(path))?.data?.['forecasts-poolkeeper'],
    write: (data: object) => admin.patch(path, { data }),
  };
}

/** What the functions read for a signal. */
function readHistory(cluster: Cluster, signal: object) {
  cluster.configure({ pools: [{ name: 'general', autoScalingGroup: 'general', signals: [signal] }] });
  const read = ({ registry }) => {
    const [own] = registry.listNamed();
    return readLoadHistory(own, listForecastRequests(own.config.pools)[0].series, Date.now());
  };
  return new Driver(cluster).invoke(read, () => undefined);
}

describe.concurrent('before a daily peak', () => {
  test("an HPA's floor rises, and it comes down after", async ({ cluster, expect }) => {
    const peak = fromNow(40 * MINUTE);
    cluster.aws.metrics.publish(ORDERS, daily(peak, 15, 75));
    const web = await deployment(cluster, 'web', 2, { min: 2, hpa: { cpu: 70 }, signals: [orders({ lead: '15m' })] });
    const driver = await driverFor(cluster, { workloads: [web.config] });
    const floors = [];

    for (const minutes of [-20, -14, 30, 65]) {
      await passUntil(driver, peak + minutes * MINUTE);
      floors.push((await cluster.admin.get(`${hpasOf(cluster)}/web`)).spec.minReplicas);
    }

    expect(floors).toEqual([2, 8, 8, 2]);
    expect(driver.having({ action: 'update-hpa' }).map(({ reason }) => reason)).toEqual(['forecast', 'signals']);
    expect(driver.having({ status: 'failed' })).toEqual([]);
  });

  test('a pool has its nodes ready, and gives them up after', async ({ cluster, expect }) => {
    const peak = fromNow(30 * MINUTE);
    const general = await pool(cluster, 'general', 1);
    const dimensions = { service: 'poolkeeper', Cluster: cluster.name, Pool: 'general', Resource: 'cpu' };
    cluster.aws.metrics.publish({ namespace: 'Poolkeeper', name: 'Requests', dimensions }, daily(peak, 1, 4));
    await cluster.workloads.controller('Deployment', 'web', 2, requesting({ cpu: '500m' }));
    const resize = async (replicas: number) => {
      await cluster.admin.patch(`/apis/apps/v1/namespaces/${cluster.name}/deployments/web`, { spec: { replicas } });
      const listPods = () => cluster.admin.list(`${cluster.workloads.core}/pods?labelSelector=app=web`);
      await until(`${replicas} pods have a node`, async () => {
        const pods = await listPods();
        return pods.length === replicas && pods.every(({ spec }) => spec.nodeName);
      });
    };
    const signals = [{ reserved: { cpu: 80, forecast: { lead: '15m' } } }];
    const driver = await driverFor(cluster, {
      scaling: { scaleDown: NO_WAITS },
      pools: [{ ...general.config, min: 1, signals, behavior: AT_ONCE }],
    });

    await passUntil(driver, peak - 20 * MINUTE);
    expect(await general.desired()).toBe(1);
    await passUntil(driver, peak - 14 * MINUTE);
    expect(driver.having({ action: 'grow' })).toMatchObject([{ reason: 'forecast', size: { from: 1, to: 3 } }]);
    await passUntil(driver, peak - MINUTE);
    // With no pass in between, so the pods find their nodes waiting.
    await resize(8);
    await passUntil(driver, peak + 59 * MINUTE);
    expect([await general.desired(), driver.having({ action: 'grow' }).length]).toEqual([3, 1]);

    await resize(2);
    driver.skip(5 * MINUTE);
    await driver.until('the nodes are gone', async () => (await general.desired()) === 1);
    const published = driver.measures.filter(({ name }) => name === 'Requests');
    expect(new Set(published.map(({ value }) => value))).toEqual(new Set([1, 4]));
    expect(published[0].dimensions).toEqual(dimensions);
    expect(driver.having({ status: 'failed' })).toEqual([]);
  });

  test("a queue's workers start from zero, by its messages that wait and those in flight", async ({
    cluster,
    expect,
  }) => {
    const peak = fromNow(30 * MINUTE);
    const jobs = await queue(cluster, 1);
    await jobs.empty();
    const sqs = { namespace: 'AWS/SQS', dimensions: { QueueName: jobs.signal.queue.name } };
    cluster.aws.metrics.publish({ ...sqs, name: 'ApproximateNumberOfMessagesVisible' }, daily(peak, 0, 7));
    cluster.aws.metrics.publish({ ...sqs, name: 'ApproximateNumberOfMessagesNotVisible' }, daily(peak, 0, 4));
    const signals = [{ queue: { ...jobs.signal.queue, forecast: {} } }];
    const worker = await deployment(cluster, 'worker', 0, { signals });
    const driver = await driverFor(cluster, { workloads: [worker.config] });

    await passUntil(driver, peak - 20 * MINUTE);
    expect(await worker.replicas()).toBe(0);
    await passUntil(driver, peak - 10 * MINUTE);
    expect(await worker.replicas()).toBe(6);
  });

  test.for([15, 60])(
    'a total over %i minutes, which is read late, is still a lead ahead',
    async (minutes, { cluster, expect }) => {
      const peak = Math.ceil(Date.now() / HOUR + 2) * HOUR;
      cluster.aws.metrics.publish(ORDERS, daily(peak, 15 / minutes, 75 / minutes));
      const total = { ...ORDERS, statistic: 'Sum', period: `${minutes}m` };
      const web = await deployment(cluster, 'web', 2, { signals: [orders({}, total)] });
      const driver = await driverFor(cluster, { workloads: [web.config] });

      await passUntil(driver, peak - (minutes + 20) * MINUTE);
      expect(await web.replicas()).toBe(2);
      await passUntil(driver, peak - 14 * MINUTE);
      expect(await web.replicas()).toBe(8);
    },
  );

  test('a forecast that is only observed is logged, and not followed', async ({ cluster, expect }) => {
    cluster.aws.metrics.publish(ORDERS, daily(fromNow(10 * MINUTE), 15, 75));
    const web = await deployment(cluster, 'web', 2, { signals: [orders({ mode: 'observe' })] });
    const driver = await driverFor(cluster, { workloads: [web.config] });

    await driver.rounds(2);

    expect(await web.replicas()).toBe(2);
    expect(driver.having({ reason: 'forecast-observed' })).toMatchObject([
      { status: 'observed', signal: { wants: 8 } },
    ]);
  });

  test('Prometheus gives the history in pages that it allows', async ({ cluster, expect, onTestFinished }) => {
    const prometheus = await startPrometheus('');
    onTestFinished(prometheus.stop);
    const peak = fromNow(10 * MINUTE) / 1000;
    const query = `vector(15 + 60 * ((time() - ${peak % 86_400}) % 86400 < bool 3600))`;
    const signals = [{ metric: { prometheus: { url: prometheus.url, query }, averageValue: 10, forecast: {} } }];
    const web = await deployment(cluster, 'web', 2, { signals });
    const driver = await driverFor(cluster, { workloads: [web.config] });

    await driver.pass();
    await driver.pass();

    expect(await web.replicas()).toBe(8);
    const pages = prometheus.queries
      .filter(({ url }) => url.endsWith('query_range'))
      .map(({ body }) => ['start', 'end', 'step'].map((key) => Number(new URLSearchParams(body).get(key))))
      .sort(([a], [b]) => a - b);
    expect(pages.slice(1).map(([start]) => start)).toEqual(pages.slice(0, -1).map(([, end, step]) => end + step));
    expect((pages.at(-1)[1] - pages[0][0]) / 86_400).toBeCloseTo(28, 1);
  });
});

describe.concurrent('history', () => {
  async function start(cluster: Cluster, signal: object = orders()) {
    const peak = fromNow(10 * MINUTE);
    cluster.aws.metrics.publish(ORDERS, daily(peak, 15, 75));
    const web = await deployment(cluster, 'web', 2, { signals: [signal] });
    const driver = await driverFor(cluster, { workloads: [web.config] });
    return { peak, web, driver, countReads: () => cluster.aws.callsTo('GetMetricData').length };
  }

  test('is read every three hours, by a cold function no sooner, and little is kept of it', async ({
    cluster,
    expect,
  }) => {
    const { web, driver, countReads } = await start(cluster);
    await driver.pass();
    const once = countReads();

    const cold = new Driver(cluster);
    await cold.pass();
    expect(await web.replicas()).toBe(8);
    cold.skip(2.9 * HOUR);
    await cold.pass();
    expect([once, countReads()]).toEqual([2, 2]);
    cold.skip(0.2 * HOUR);
    await cold.pass();
    expect(countReads()).toBe(4);
    expect((await openState(cluster)).text.length).toBeLessThan(16 * 1024);

    cluster.configure({
      workloads: [{ ...web.config, signals: [{ metric: { cloudWatch: ORDERS, averageValue: 10 } }] }],
    });
    await cold.pass();
    expect((await openState(cluster)).text).toBeUndefined();
  });

  test.for([
    ['a total, which is kept at five minutes after 15 days', { statistic: 'Sum' }],
    ['a period that is no part of five minutes', { period: '59m' }],
  ] as const)('is whole with %s, however it is paged', async ([, settings], { cluster, expect }) => {
    cluster.aws.metrics.publish(ORDERS, () => 3);
    cluster.aws.metrics.pageSize = 300;

    const samples = await readHistory(cluster, orders({}, { ...ORDERS, ...settings }));

    expect((samples.at(-1).time - samples[0].time) / DAY).toBeCloseTo(28, 0);
    expect(max(pairs(samples, (a, b) => b.time - a.time))).toBeLessThanOrEqual(2 * HOUR);
    expect(new Set(samples.map(({ value }) => value.toFixed(6)))).toEqual(new Set(['3.000000']));
  });

  test.for([
    ['is refused', (cluster) => cluster.aws.inject(isAction('GetMetricData'), FORBIDDEN), /not allowed/],
    ['comes in part', (cluster) => Object.assign(cluster.aws.metrics, { status: 'InternalError' }), /InternalError/],
  ] as const)('that %s leaves the signal to react, up and down', async ([, fail, cause], { cluster, expect }) => {
    const { peak, web, driver, countReads } = await start(cluster);
    fail(cluster);
    const sizes = [];

    for (const minutes of [-2, 2, 65]) {
      await passUntil(driver, peak + minutes * MINUTE);
      sizes.push(await web.replicas());
    }

    expect(sizes).toEqual([2, 8, 2]);
    expect(driver.having({ status: 'failed' })[0]).toMatchObject({
      reason: 'forecast-aside',
      detail: expect.stringMatching(cause),
    });
    // Two calls each quarter of an hour.
    expect(countReads()).toBeLessThanOrEqual(12);
    expect(await cluster.cli(['doctor'])).toMatchObject({ code: 1, stdout: expect.stringMatching(cause) });
  });

  test('that only the functions cannot read is not hidden by the CLI', async ({ cluster, expect }) => {
    const { driver } = await start(cluster);
    const mend = cluster.aws.inject(isAction('GetMetricData'), FORBIDDEN);
    await driver.pass();
    mend();

    for (const args of [['explain', 'workload', 'web'], ['doctor']])
      expect((await cluster.cli(args)).stdout).toMatch(/its history cannot be read: .*not allowed/);
  });

  test('that is too short has the forecast stand aside and say so', async ({ cluster, expect }) => {
    const { peak, web, driver } = await start(cluster);
    cluster.aws.metrics.publish(ORDERS, (time) => (time > peak - 2.05 * DAY ? daily(peak, 15, 75)(time) : undefined));

    await driver.rounds(2);

    const detail = 'it has 2 of the 3 days of history that it needs';
    expect(await web.replicas()).toBe(2);
    expect(driver.having({ reason: 'forecast-aside' })[0]).toMatchObject({ status: 'held', detail });
    expect((await planned(cluster, 'plan')).having({ reason: 'forecast-aside' })).toMatchObject([{ detail }]);
  });

  test("of another account's queue is not taken from one of the same name in this", async ({ cluster, expect }) => {
    const metric = { namespace: 'AWS/SQS', name: 'ApproximateNumberOfMessagesVisible', dimensions: { QueueName: 'a' } };
    cluster.aws.metrics.publish({ ...metric, region: MEMBER.region }, () => 1);
    cluster.aws.metrics.publish({ ...metric, ...MEMBER }, () => 2);
    const newest = [];

    for (const account of [ACCOUNT, MEMBER.account]) {
      const name = `arn:aws:sqs:${MEMBER.region}:${account}:a`;
      newest.push((await readHistory(cluster, { queue: { name, messagesPerReplica: 1, forecast: {} } })).at(-1).value);
    }

    expect(newest).toEqual([1, 2]);
  });

  test('is not read again and again where its model finds no room', async ({ cluster, expect }) => {
    const { web, driver, countReads } = await start(cluster);
    await driver.pass();
    await (await openState(cluster)).write({ 'forecasts-poolkeeper': null, others: 'x'.repeat(STATE_LIMIT - 5000) });

    await driver.rounds(3);

    expect([await web.replicas(), countReads()]).toEqual([2, 4]);
    expect(driver.having({ status: 'failed' })).toMatchObject([{ detail: expect.stringContaining('no room') }]);
  });

  test("is read again if what is stored is junk, and a later release's is left alone", async ({ cluster, expect }) => {
    const { web, driver } = await start(cluster);
    await driver.pass();
    const { write } = await openState(cluster);

    await write({ 'forecasts-poolkeeper': '{"version":2}' });
    await driver.rounds(2);
    expect([await web.replicas(), (await openState(cluster)).text]).toEqual([2, '{"version":2}']);

    await write({ 'forecasts-poolkeeper': '{"vers' });
    await driver.rounds(2);
    expect(await web.replicas()).toBe(8);
  });
});

describe.concurrent('the CLI', () => {
  test('says that it is the forecast that asks, also from a snapshot, and a preview acts on nothing', async ({
    cluster,
    sandbox,
    expect,
  }) => {
    cluster.aws.metrics.publish(ORDERS, daily(fromNow(10 * MINUTE), 15, 35));
    const general = await pool(cluster, 'general', 2);
    const shy = await deployment(cluster, 'shy', 2, { signals: [orders({ mode: 'observe' })] });
    await cluster.configure({ pools: [{ ...general.config, signals: [orders()] }], workloads: [shy.config] }).grant();
    const file = join(sandbox.processes.folder, `${cluster.name}.json`);
    await cluster.cli(['snapshot', '--out', file]);

    for (const source of [[], ['--snapshot', file]]) {
      const { stdout } = await cluster.cli(['plan', ...source]);
      expect(stdout).toMatch(/grow \S+ from 2 to 4 +a forecast asks for capacity .*forecast of metric Orders wants 4/);
      expect(stdout).toMatch(/only observed: a peak of [\d.]+ within 15m, so it would want 4/);
    }
    expect((await cluster.cli(['explain', 'pool', 'general'])).stdout).toMatch(
      /\* forecast of metric Orders +this signal wins/,
    );

    await cluster.cli(['apply']);
    expect([await general.desired(), await shy.replicas()]).toEqual([4, 2]);
    expect((await openState(cluster)).text).toBeUndefined();
  });

  test("backtests a pool's requests in nodes, and says where it has no history of them", async ({
    cluster,
    expect,
  }) => {
    const general = await pool(cluster, 'general', 1);
    const since = Date.now() - 12 * DAY;
    const dimensions = { service: 'poolkeeper', Cluster: cluster.name, Pool: 'general', Resource: 'cpu' };
    cluster.aws.metrics.publish({ namespace: 'Poolkeeper', name: 'Requests', dimensions }, (time) =>
      time > since ? daily(since + 5 * HOUR, 1, 4)(time) : undefined,
    );
    const signals = [{ reserved: { cpu: 80, forecast: { mode: 'observe' } } }, { reserved: { memory: 80 } }];
    await cluster.configure({ pools: [{ ...general.config, signals }] }).grant();

    const [cpu, memory] = (await cluster.cli(['forecast', 'pool', 'general', '-o', 'json'])).json().signals;

    expect([cpu.backtest.reacting.shortMinutes, cpu.backtest.forecasting.shortMinutes]).toEqual([7 * 15, 0]);
    expect(memory.error).toContain('published once it has a forecast');
  });

  test('draws and backtests a signal that has no forecast yet, and writes nothing', async ({ cluster, expect }) => {
    const since = Date.now() - 12 * DAY;
    cluster.aws.metrics.publish(ORDERS, (time) => (time > since ? daily(since + 5 * HOUR, 15, 75)(time) : undefined));
    const signals = [{ metric: { cloudWatch: { ...ORDERS, period: '5m' }, averageValue: 10 } }];
    await cluster.configure({ workloads: [(await deployment(cluster, 'web', 2, { signals })).config] }).grant();

    const [{ backtest }] = (await cluster.cli(['forecast', '-o', 'json'])).json().signals;
    const { code, stdout } = await cluster.cli(['forecast', 'workload', 'web']);

    expect(backtest.reacting.shortMinutes).toBeGreaterThanOrEqual(7 * 15);
    expect(backtest.forecasting.shortMinutes).toBeLessThan(backtest.withHeadroom.shortMinutes / 2);
    expect([code, stdout]).toEqual([0, expect.stringMatching(/workload web.*█.*reacting alone +\d+ minutes short/s)]);
    expect([cluster.kube.writes(), cluster.aws.writes()]).toEqual([[], []]);
    expect(await cluster.cli(['forecast', 'pool', 'web'])).toMatchObject({
      stderr: expect.stringContaining('There is no pool "web"'),
    });
  });
});

test.concurrent('the functions publish the requests under the names by which they read them', async ({
  cluster,
  expect,
}) => {
  const general = await pool(cluster, 'general', 1);
  await cluster.workloads.controller('Deployment', 'web', 1, requesting({ memory: '1536Mi' }));
  const signals = [{ reserved: { memory: 80, forecast: {} } }];
  await cluster.configure({ retirement: false, pools: [{ ...general.config, signals }] }).grant();
  const functions = await cluster.deploy();

  await functions.functions.schedule.invoke({});

  const line = await until('it is published', () => functions.totals().find((each) => 'Requests' in each));
  const [{ Namespace, Dimensions }] = line._aws.CloudWatchMetrics;
  const [{ MetricStat }] = cluster.aws.callsTo('GetMetricData')[0].input.MetricDataQueries;
  expect(line.Requests).toBe(1.5);
  expect([MetricStat.Metric.Namespace, MetricStat.Metric.MetricName]).toEqual([Namespace, 'Requests']);
  expect(new Set(MetricStat.Metric.Dimensions)).toEqual(
    new Set(Dimensions[0].map((Name) => ({ Name, Value: line[Name] }))),
  );
});
