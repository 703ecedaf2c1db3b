import { describe } from 'vitest';
import { Driver } from '../sandbox/driver.ts';
import { type Api, CRDS, installKarpenter, karpenterPool } from '../sandbox/karpenter.ts';
import { CLUSTER_LABEL } from '../sandbox/kube/workloads.ts';
import { burst, guardedService, planned, pool } from '../sandbox/pools.ts';
import { until } from '../sandbox/until.ts';
import { test } from './fixture.ts';

const OURS = { 'poolkeeper.dev/owner': 'poolkeeper' };
const going = (config: object) => ({ ...config, decommission: true, delete: true });
const limitedTo = (api: Api, amounts: object) => ({ limits: api === 'v1alpha5' ? { resources: amounts } : amounts });

// CRDs are the whole API server's, so these take turns.
describe.for<Api[]>([['v1alpha5'], ['v1beta1'], ['v1'], ['v1alpha5', 'v1beta1']].map((apis) => [apis]))(
  'with %s',
  ([apis]) => {
    test('each pool is stopped, restored, emptied within a budget, and deleted before its class', async ({
      cluster,
      expect,
      onTestFinished,
    }) => {
      const { admin } = cluster;
      const driver = new Driver(cluster.configure({ pools: [going({ name: 'early', karpenter: 'early' })] }));
      await driver.pass();
      onTestFinished(await installKarpenter(admin, ...apis));
      const pools = [];
      for (const api of apis) {
        const spec = limitedTo(api, { cpu: '100', memory: '1Ti' });
        pools.push({ api, spec, ...(await karpenterPool(cluster, api, api, 1, { labels: OURS, spec })) });
      }
      const web = await guardedService(cluster, 3);
      const configure = (as: (config: object) => object) =>
        cluster.configure({ pools: pools.map(({ config }) => as(config)) });

      configure(going);
      await driver.pass();
      for (const { api, path } of pools)
        expect((await admin.get(path)).spec).toMatchObject(limitedTo(api, { cpu: '0', memory: '1Ti' }));
      configure((config) => config);
      await driver.pass();
      for (const { path, spec } of pools) {
        const restored = await admin.get(path);
        expect([restored.spec.limits, restored.metadata.annotations]).toEqual([spec.limits, undefined]);
      }

      for (const { launch } of pools)
        await launch({ joins: false }).then(() => launch({ joins: false, hasClaim: false }));
      const [fresh] = (await pool(cluster, 'fresh', 1)).machines;
      configure(going);
      const areGone = async () =>
        (await Promise.all(pools.map(({ classPath }) => admin.get(classPath)))).every((each) => !each);
      await driver.until('the classes are gone', areGone, 200);

      for (const { path, claims, config } of pools) {
        expect([await admin.get(path), await claims()]).toEqual([undefined, []]);
        const last = driver.having({ pool: config.name, status: 'done' }).slice(-3);
        expect(last.map(({ action }) => action)).toEqual(['emptied', 'delete-pool', 'delete-class']);
      }
      expect(cluster.machines.all().filter((machine) => cluster.machines.stateOf(machine) === 'running')).toEqual([
        fresh,
      ]);
      expect(await web.fewest()).toBe(2);
      expect(driver.having({ status: 'failed' })).toEqual([]);
    });
  },
);

test('a static pool, a shared class, an unmarked class and nodes without a pool', async ({
  cluster,
  expect,
  onTestFinished,
}) => {
  const { admin } = cluster;
  onTestFinished(await installKarpenter(admin, 'v1'));
  const kept = await karpenterPool(cluster, 'v1', 'kept', 3, { classLabels: OURS });
  const fixed = await karpenterPool(cluster, 'v1', 'static', 2, { spec: { replicas: 2 }, className: kept.name });
  const orphan = await karpenterPool(cluster, 'v1', 'orphan', 0, { labels: OURS, classLabels: {} });
  const lost = await karpenterPool(cluster, 'v1', 'lost', 1);
  await admin.delete(lost.path);
  const driver = new Driver(
    cluster.configure({ orphans: { after: '1m', delete: true }, pools: [kept.config, going(fixed.config)] }),
  );

  await driver.until('one claim is left', async () => (await admin.get(fixed.path)).spec.replicas === 1);
  expect([(await admin.get(fixed.path)).spec.limits, (await fixed.claims()).length]).toEqual([{ nodes: '0' }, 1]);
  await driver.until(
    'all are gone',
    async () => !(await admin.get(fixed.path)) && cluster.machines.stateOf(lost.machines[0]) === 'terminated',
  );
  await driver.rounds(2);

  expect(await admin.get(orphan.path)).toBeUndefined();
  expect(
    driver
      .having({ reason: 'not-ours-to-delete' })
      .map(({ detail }) => detail)
      .sort(),
  ).toEqual([`EC2NodeClass ${kept.name} is used by ${kept.name}`, `EC2NodeClass ${orphan.name} is not marked as ours`]);
  expect(await kept.claims()).toHaveLength(3);
});

test('a broken conversion webhook is an error, and no node is an orphan for it', async ({
  cluster,
  expect,
  onTestFinished,
}) => {
  const { admin } = cluster;
  const uninstall = await installKarpenter(admin, 'v1beta1');
  const [kept, other] = [await pool(cluster, 'kept', 2), await karpenterPool(cluster, 'v1beta1', 'other', 1)];
  const definition = `${CRDS}/nodepools.karpenter.sh`;
  const [stored] = (await admin.get(definition)).spec.versions;
  onTestFinished(async () => {
    await admin.patch(definition, { spec: { conversion: { strategy: 'None', webhook: null } } });
    await uninstall();
  });
  const webhook = {
    conversionReviewVersions: ['v1'],
    clientConfig: { url: `${cluster.aws.url.replace('http', 'https')}/convert` },
  };
  const versions = [stored, { ...stored, name: 'v1', storage: false }];
  await admin.patch(definition, { spec: { versions, conversion: { strategy: 'Webhook', webhook } } });
  await until('v1 is preferred', async () => (await admin.get('/apis/karpenter.sh')).preferredVersion.version === 'v1');
  cluster.configure({ orphans: { after: '0s' }, pools: [kept.config] });

  const { code, entries } = await planned(cluster, 'apply');

  expect(entries).toMatchObject([
    { status: 'failed', detail: expect.stringContaining('conversion webhook') },
    { reason: 'orphans-in-doubt' },
  ]);
  expect([code, cluster.machines.stateOf(other.machines[0])]).toEqual([1, 'running']);
});

test('claims count as nodes on their way, until they fail or may not be read', async ({
  cluster,
  expect,
  onTestFinished,
}) => {
  const { admin, name } = cluster;
  onTestFinished(await installKarpenter(admin, 'v1'));
  const general = await pool(cluster, 'general', 0);
  const driver = new Driver(cluster.configure({ scaling: true, pools: [general.config] }));
  cluster.machines.joining = false;
  await burst(cluster, 'web', 3);
  const claims = '/apis/karpenter.sh/v1/nodeclaims';
  const size = { cpu: '1930m', memory: '7Gi', pods: '29' };
  const spec = {
    nodeClassRef: { group: 'karpenter.k8s.aws', kind: 'EC2NodeClass', name },
    requirements: [{ key: CLUSTER_LABEL, operator: 'In', values: [name] }],
    resources: { requests: { cpu: '1500m', pods: '1' } },
  };
  for (const index of [0, 1, 2])
    await admin.create(claims, {
      apiVersion: 'karpenter.sh/v1',
      kind: 'NodeClaim',
      metadata: { name: `${name}-${index}`, labels: { [CLUSTER_LABEL]: name } },
      spec,
    });
  const setStatus = (index: number, status: object) => admin.patch(`${claims}/${name}-${index}/status`, { status });
  await setStatus(0, { providerID: 'aws:///us-east-1a/i-0aa', allocatable: size });

  await driver.pass();
  expect(await general.desired()).toBe(0);

  const failed = {
    type: 'Launched',
    status: 'False',
    reason: 'NoCapacity',
    message: '',
    lastTransitionTime: new Date(),
  };
  await setStatus(1, { conditions: [failed] });
  await driver.pass();
  expect(await general.desired()).toBe(1);

  cluster.kube.inject(({ path }) => path === claims, { status: 403, body: '{}' });
  await driver.pass();
  expect([await general.desired(), driver.having({ status: 'failed' })]).toEqual([3, []]);
});

test("Auto Mode's pools are not decommissioned, and one that was frozen is restored", async ({
  cluster,
  expect,
  onTestFinished,
}) => {
  const { admin } = cluster;
  onTestFinished(await installKarpenter(admin, 'v1'));
  const nodeClassRef = { group: 'eks.amazonaws.com', kind: 'NodeClass', name: 'default' };
  const spec = { template: { spec: { nodeClassRef, requirements: [] } }, limits: { cpu: '100' } };
  const { path, config } = await karpenterPool(cluster, 'v1', 'auto', 0, { spec });
  const driver = new Driver(cluster.configure({ pools: [going(config)] }));

  await driver.pass();
  expect(driver.having({ reason: 'cannot-decommission' })).toMatchObject([{ detail: 'it belongs to EKS Auto Mode' }]);
  expect((await admin.get(path)).spec.limits).toEqual({ cpu: '100' });

  const annotations = { 'poolkeeper.dev/saved': '{"version":1,"owner":"poolkeeper","limit":"100"}' };
  await admin.patch(path, { metadata: { annotations }, spec: { limits: { cpu: '0' } } });
  cluster.configure({ pools: [config, going({ name: 'other', karpenter: 'other' })] });
  await driver.pass();
  expect((await admin.get(path)).spec.limits).toEqual({ cpu: '100' });
});
