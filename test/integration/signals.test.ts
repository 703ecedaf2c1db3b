import { join } from 'node:path';
import { describe } from 'vitest';
import { HOUR } from '../../lib/primitives/time.ts';
import type { Cluster } from '../sandbox/cluster.ts';
import { Driver } from '../sandbox/driver.ts';
import { CRDS } from '../sandbox/karpenter.ts';
import { burst, planned, pool } from '../sandbox/pools.ts';
import { startPrometheus } from '../sandbox/prometheus.ts';
import { until } from '../sandbox/until.ts';
import { isAction, isPatch, OUTAGE, test } from './fixture.ts';
import { AT_ONCE, alarm, anothersHpa, deployment, hpasOf, queue } from './workloads.ts';

const isHpaPatch = (call) => isPatch(call) && call.path.includes('horizontalpodautoscalers');
const driverFor = async (cluster: Cluster, settings: object) => new Driver(await cluster.configure(settings).grant());

describe.concurrent('one configuration', () => {
  async function follows(cluster: Cluster, version: string, expect) {
    const { admin } = cluster;
    const [jobs, busy] = [await queue(cluster, 7), await alarm(cluster, 5)];
    const worker = await deployment(cluster, 'worker', 0, { signals: [jobs.signal] });
    const web = await deployment(cluster, 'web', 2, { min: 2, hpa: { memory: 80, cpu: 70 }, signals: [busy.signal] });
    const api = await deployment(cluster, 'api', 2, { hpa: { existing: 'theirs' }, signals: [busy.signal] });
    const theirs = await anothersHpa(cluster, 'theirs', 'api', version);
    const untouched = await admin.get(theirs);
    const ours = `${hpasOf(cluster, version)}/web`;
    const workloads = [worker.config, web.config, api.config];
    const driver = await driverFor(cluster, { workloads, prune: true });
    const sizes = async () => [
      await worker.replicas(),
      (await admin.get(ours))?.spec.minReplicas,
      (await admin.get(theirs)).spec.minReplicas,
    ];

    await jobs.take();
    await driver.pass();
    expect(await sizes()).toEqual([4, 2, 2]);
    expect(
      (await admin.get(ours)).spec.metrics.map(({ resource }) => resource.target.averageUtilization).sort(),
    ).toEqual([70, 80]);

    await busy.set('ALARM');
    await driver.pass();
    expect(await sizes()).toEqual([4, 5, 5]);
    const writes = cluster.kube.writes().length;
    await driver.pass();
    expect(cluster.kube.writes().slice(writes)).toEqual([]);

    await Promise.all([jobs.empty(), busy.set('OK')]);
    const mend = cluster.kube.inject((call) => isPatch(call) && call.path.includes('configmaps'), OUTAGE);
    await driver.pass();
    expect([await sizes(), driver.entries.splice(0).filter(({ status }) => status === 'failed').length]).toEqual([
      [4, 5, 5],
      1,
    ]);
    mend();
    await driver.pass();
    expect(await sizes()).toEqual([0, 2, 2]);
    expect((await admin.get(theirs)).metadata.annotations).toEqual(untouched.metadata.annotations);

    await busy.set('ALARM');
    await driver.pass();
    cluster.configure();
    await driver.pass();
    expect(driver.having({ reason: 'marks-left-behind' })).toMatchObject([
      { detail: expect.stringMatching(/theirs .*"minReplicas":2/) },
    ]);
    cluster.configure({ workloads: [worker.config], prune: true });
    await driver.pass();
    expect(await sizes()).toEqual([0, undefined, 2]);

    expect(driver.having({ status: 'failed' })).toEqual([]);
    const asked = cluster.kube.calls.flatMap(({ path }) => /^\/apis\/autoscaling\/(\w+)/.exec(path)?.[1] ?? []);
    expect(new Set(asked)).toEqual(new Set([version]));
    return { driver, web };
  }

  test('works on Kubernetes 1.34', ({ cluster, expect }) => follows(cluster, 'v2', expect));

  test('works on 1.20, and goes on when that is upgraded under a warm function', async ({
    sandbox,
    expect,
    onTestFinished,
  }) => {
    const old = await sandbox.startOld();
    const cluster = await old.cluster('old');
    onTestFinished(() => cluster.stop().then(() => old.stop()));
    expect((await cluster.admin.get('/version')).minor).toMatch(/^20/);
    const { driver, web } = await follows(cluster, 'v2beta2', expect);

    const { admin, webhook } = sandbox.controlPlane;
    await cluster.configure({ workloads: [web.config] }).grant(sandbox.controlPlane);
    const { spec } = await cluster.admin.get('/apis/apps/v1/namespaces/old/deployments/web');
    await admin.create('/apis/apps/v1/namespaces/old/deployments', { metadata: { name: 'web' }, spec });
    cluster.kube.upstream = admin;
    await driver.pass();
    webhook.clusters.delete('old');

    expect((await admin.get(`${hpasOf(cluster)}/web`)).spec.minReplicas).toBe(5);
  });
});

describe.concurrent('a target', () => {
  test('whose replicas are unset is sized from what is observed, and other errors stay errors', async ({
    cluster,
    expect,
  }) => {
    const { admin } = cluster;
    const group = `${cluster.name}.example.com`;
    const scale = { specReplicasPath: '.spec.crew.size', statusReplicasPath: '.status.aboard' };
    const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
    const versions = [{ name: 'v1', served: true, storage: true, schema, subresources: { scale } }];
    await admin.create(CRDS, {
      metadata: { name: `ferries.${group}` },
      spec: { group, scope: 'Cluster', names: { kind: 'Ferry', plural: 'ferries' }, versions },
    });
    await until('it is served', async () => (await admin.get(`/apis/${group}/v1`))?.resources.length);
    const target = { apiVersion: `${group}/v1`, kind: 'Ferry' };
    await admin.create(`/apis/${group}/v1/ferries`, { ...target, metadata: { name: 'one' }, status: { aboard: 4 } });
    const path = `/apis/${group}/v1/ferries/one`;
    await expect(admin.get(`${path}/scale`)).rejects.toMatchObject({ status: 500 });
    const jobs = await queue(cluster, 8);
    const driver = await driverFor(cluster, {
      workloads: [
        { name: 'ferry', target: { ...target, name: 'one' }, max: 9, behavior: AT_ONCE, signals: [jobs.signal] },
      ],
    });

    await driver.pass();
    expect((await admin.get(path)).spec).toBeUndefined();

    await jobs.empty();
    cluster.kube.inject((call) => call.path.endsWith('/scale'), OUTAGE, 1);
    await driver.pass();
    expect(driver.having({ status: 'failed' })).toMatchObject([
      { workload: 'ferry', detail: expect.stringContaining('500') },
    ]);

    cluster.kube.inject(
      (call) => isPatch(call) && call.path.endsWith('/scale'),
      () => admin.patch(path, { metadata: { labels: { rival: 'yes' } } }),
      1,
    );
    await driver.pass();
    expect(driver.having({ action: 'scale' })).toMatchObject([{ status: 'done', size: { from: 4, to: 0 } }]);
    expect(await admin.get(path)).toMatchObject({
      spec: { crew: { size: 0 } },
      metadata: { labels: { rival: 'yes' } },
    });
  });

  test('is refused with the reason, or only previewed, and the others go on', async ({ cluster, expect }) => {
    const { signal } = await queue(cluster, 6);
    const make = (name: string, settings = {}) => deployment(cluster, name, 1, { signals: [signal], ...settings });
    const all = [
      await make('taken'),
      await make('clash', { hpa: { cpu: 50 } }),
      await make('shy', { mode: 'observe' }),
      await make('fixed', { pin: 2 }),
      await make('free'),
    ];
    await anothersHpa(cluster, 'theirs', 'taken');
    await anothersHpa(cluster, 'clash', 'elsewhere');
    const { target } = all[0].config;
    const missing = [
      { name: 'gone', max: 1, target: { ...target, name: 'gone' } },
      { name: 'daemon', max: 1, target: { ...target, kind: 'DaemonSet' } },
    ];
    await cluster.configure({ workloads: [...all.map(({ config }) => config), ...missing] }).grant();

    const { code, having } = await planned(cluster, 'apply');

    expect(Object.fromEntries(having({ status: 'blocked' }).map(({ workload, detail }) => [workload, detail]))).toEqual(
      {
        taken: expect.stringContaining('the HPA theirs controls Deployment'),
        clash: expect.stringContaining('exists and is not ours'),
        gone: expect.stringContaining('there is no Deployment'),
        daemon: 'a DaemonSet has no scale subresource',
      },
    );
    expect(having({ status: 'observed' })).toMatchObject([{ workload: 'shy', size: { from: 1, to: 3 } }]);
    expect([code, ...(await Promise.all(all.map(({ replicas }) => replicas())))]).toEqual([0, 1, 1, 1, 2, 3]);
  });

  test("an HPA's update and a rival writer's both survive, and one that cannot be written has failed", async ({
    cluster,
    expect,
  }) => {
    const web = await deployment(cluster, 'web', 2, { min: 2, hpa: { cpu: 70 } });
    const driver = await driverFor(cluster, { workloads: [web.config] });
    await driver.pass();
    const path = `${hpasOf(cluster)}/web`;
    const behavior = { scaleDown: { stabilizationWindowSeconds: 7 } };
    let rounds = 0;
    const rival = () =>
      cluster.admin.patch(path, {
        metadata: { labels: { team: 'shop' }, annotations: { round: String(++rounds) } },
        spec: { behavior },
      });

    cluster.configure({ workloads: [{ ...web.config, min: 3, hpa: { cpu: 60 } }] }).kube.inject(isHpaPatch, rival, 2);
    await driver.pass();
    expect(await cluster.admin.get(path)).toMatchObject({
      metadata: { labels: { team: 'shop', 'poolkeeper.dev/owner': 'poolkeeper' }, annotations: { round: '2' } },
      spec: { minReplicas: 3, behavior, metrics: [{ resource: { target: { averageUtilization: 60 } } }] },
    });

    cluster.configure({ workloads: [{ ...web.config, min: 4 }] }).kube.inject(isHpaPatch, rival);
    await driver.pass();
    expect(driver.having({ action: 'update-hpa' }).map(({ status }) => status)).toEqual(['done', 'failed']);
  });
});

describe.concurrent('a source', () => {
  test('in Prometheus is read plainly, with a token or signed, and one that says nothing holds the size', async ({
    cluster,
    sandbox,
    expect,
    onTestFinished,
  }) => {
    const prometheus = await startPrometheus('requests{path="a&b"} 200\nrequests{path="c"} 104\n');
    onTestFinished(prometheus.stop);
    await sandbox.moto.secrets.createSecret({ Name: cluster.name, SecretString: 'from-secret\n' });
    await sandbox.moto.ssm.putParameter({
      Name: `/${cluster.name}/token`,
      Value: 'from-parameter',
      Type: 'SecureString',
    });
    const cases = {
      plain: [{ query: 'sum(requests)' }, 7],
      secret: [{ query: 'requests{path="a&b"}', bearerToken: { secret: cluster.name } }, 4],
      parameter: [{ query: 'scalar(sum(requests)) + 96', bearerToken: { parameter: `/${cluster.name}/token` } }, 8],
      signed: [{ query: 'min(requests)', sigv4: true }, 3],
      empty: [{ query: 'absent_metric' }, 9],
      nan: [{ query: '0 / 0' }, 9],
      many: [{ query: 'requests' }, 9],
      wrong: [{ query: 'sum(' }, 9],
    };
    const all = await Promise.all(
      Object.entries(cases).map(([name, [source]]) =>
        deployment(cluster, name, 9, {
          signals: [{ metric: { prometheus: { url: `${prometheus.url}/`, ...source }, averageValue: 50 } }],
        }),
      ),
    );
    await cluster.configure({ workloads: all.map(({ config }) => config) }).grant();
    const file = join(sandbox.processes.folder, `${cluster.name}.json`);
    await cluster.cli(['snapshot', '--out', file]);
    expect((await planned(cluster, 'plan', '--snapshot', file)).having({ action: 'scale' })).toHaveLength(4);

    const { code, having, entries } = await planned(cluster, 'apply');

    expect(await Promise.all(all.map(({ replicas }) => replicas()))).toEqual(
      Object.values(cases).map(([, size]) => size),
    );
    expect(
      having({ reason: 'signal-failed' })
        .map(({ detail }) => detail)
        .sort(),
    ).toEqual([expect.stringContaining('parse error'), expect.stringContaining('2 series')]);
    expect([code, having({ reason: 'no-data' }).length]).toEqual([1, 2]);
    expect(
      new Set(
        prometheus.queries.map(({ headers }) =>
          headers.authorization?.replace(/Credential=.*?\/us-east-1\/(\w+).*/, '$1'),
        ),
      ),
    ).toEqual(new Set([undefined, 'Bearer from-secret', 'Bearer from-parameter', 'AWS4-HMAC-SHA256 aps']));
    expect(JSON.stringify(entries)).not.toMatch(/from-(secret|parameter)/);
  });

  test("in CloudWatch is read, and one that fails blocks no other's scale-up", async ({ cluster, sandbox, expect }) => {
    const datum = {
      MetricName: 'Load',
      Dimensions: [{ Name: 'Shop', Value: 'one' }],
      Value: 60,
      Unit: 'Percent' as const,
    };
    await sandbox.moto.cloudWatch.putMetricData({
      Namespace: cluster.name,
      MetricData: [{ ...datum, Timestamp: new Date(Date.now() - 5000) }],
    });
    const metric = {
      cloudWatch: { namespace: cluster.name, name: 'Load', dimensions: { Shop: 'one' } },
      utilization: 50,
    };
    const web = await deployment(cluster, 'web', 2, {
      signals: [{ queue: { name: 'missing', messagesPerReplica: 1 } }, { metric }],
    });
    await cluster.configure({ workloads: [web.config] }).grant();

    const { stdout } = await cluster.cli(['apply']);

    expect(stdout).toMatch(
      /! queue missing failed .*\n {2}\* metric Load +this signal wins: 60%, against 50%, so it wants 3\n/,
    );
    expect(await web.replicas()).toBe(3);
  });

  test("an alarm's event starts a pass at once", async ({ cluster, expect }) => {
    const [general, busy] = [await pool(cluster, 'general', 0), await alarm(cluster, 2)];
    await cluster.configure({ retirement: false, pools: [{ ...general.config, signals: [busy.signal] }] }).grant();
    const functions = await cluster.deploy();

    await busy.set('ALARM');
    const detail = { alarmName: busy.name, state: { value: 'ALARM' } };
    await functions.publish({
      source: 'aws.cloudwatch',
      'detail-type': 'CloudWatch Alarm State Change',
      time: new Date().toISOString(),
      detail,
    });

    await functions.logged({ action: 'grow', reason: 'signals', status: 'done' });
    expect(await general.desired()).toBe(2);
  });
});

test.concurrent('a pool sleeps through the drain, launches nothing meanwhile, and wakes by itself', async ({
  cluster,
  expect,
}) => {
  const general = await pool(cluster, 'general', 2, { input: { MinSize: 1 } });
  await cluster.workloads.controller('Deployment', 'web', 2);
  const before = await general.described();
  const start = `${new Date().getUTCMinutes()} ${new Date(Date.now() + HOUR).getUTCHours()} * * *`;
  const signals = [{ window: { start, duration: '8h', max: 0 } }];
  const driver = await driverFor(cluster, {
    scaling: true,
    retirement: false,
    pools: [{ ...general.config, min: 1, signals }],
  });

  driver.skip(2 * HOUR);
  await driver.until('it sleeps', async () => (await general.desired()) === 0, 200);
  await burst(cluster, 'wave', 1);
  await driver.rounds(2);
  expect([await general.desired(), driver.having({ action: 'evict', status: 'done' }).length >= 2]).toEqual([0, true]);

  driver.skip(8 * HOUR);
  cluster.aws.inject(isAction('LaunchInstances'), 'drop', 3);
  await driver.until('it is awake', async () => (await general.desired()) === 2, 5);
  await driver.rounds(2);
  expect(await general.described()).toEqual(before);
});
