import { describe } from 'vitest';
import { HOUR } from '../../lib/primitives/time.ts';
import { spotWarning } from '../sandbox/aws/events.ts';
import { Driver } from '../sandbox/driver.ts';
import { AT_ONCE, burst, guardedService, planned, pool, requesting } from '../sandbox/pools.ts';
import { marksOf, test } from './fixture.ts';
import { deployment, queue } from './workloads.ts';

const EAGER = { scaleDown: AT_ONCE };
const aSale = () => ({ start: new Date(Date.now() - HOUR).toISOString().slice(0, 16), duration: '3h', note: 'a sale' });

describe.concurrent('holding removals', () => {
  test.for([403, 500])('a pause holds while the state is answered with %i', async (status, { cluster, expect }) => {
    const general = await pool(cluster, 'general', 3);
    const [leaving, next] = general.machines;
    const lift = await cluster.workloads.guardedPod('web', leaving.node);
    await cluster.decommission(leaving);
    const driver = new Driver(cluster.configure({ pools: [general.config], retirement: { budget: 2 } }));
    await driver.round();
    expect(await cluster.record(leaving)).toMatchObject({ phase: 'draining' });
    await cluster.cli(['pause', '--cluster', cluster.name]);
    await Promise.all([lift(), cluster.decommission(next)]);

    cluster.kube.inject(({ path }) => path.includes('/configmaps'), { status, body: '{}' });
    await driver.rounds(2);

    expect(driver.having({ action: 'evict', status: 'done' })).toEqual([]);
    expect(marksOf(await cluster.node(next))).toEqual([]);
    expect(driver.having({ status: 'failed' })).toContainEqual(
      expect.objectContaining({ detail: expect.stringContaining(String(status)) }),
    );
  });

  test.for([
    {
      name: 'a pause of disruptions',
      command: ['pause', '--disruptions', '--for', '2h', '--note', 'a sale'],
      shown: /! paused +the cluster, only its disruptions, begun \w+ ago, by \S+, until \S+Z \(.* more\): a sale/,
    },
    { name: 'a freeze window', freeze: [aSale()], shown: /! freeze +no voluntary removals until .* UTC: a sale/ },
  ])('$name lets growth and interruptions go on, and ends by itself', async (how, { cluster, expect }) => {
    const general = await pool(cluster, 'general', 3);
    const [warned, ...idle] = general.machines;
    const { signal } = await queue(cluster, 4);
    const worker = await deployment(cluster, 'worker', 5, { signals: [signal] });
    const settings = { scaling: EAGER, freeze: how.freeze, pools: [general.config], workloads: [worker.config] };
    const driver = new Driver(await cluster.configure(settings).grant());
    if (how.command) expect((await cluster.cli(how.command)).code).toBe(0);

    await driver.rounds(3);
    expect([await general.desired(), await worker.replicas()]).toEqual([3, 5]);
    expect((await cluster.cli(['status'])).stdout).toMatch(how.shown);

    await driver.receive(spotWarning(warned.id));
    expect(marksOf(await cluster.node(warned))).toContain('cordon');
    await burst(cluster, 'web', 4);
    await driver.until('the pods run', async () => (await cluster.workloads.running('web')).length === 4);
    await cluster.admin.patch(`/apis/apps/v1/namespaces/${cluster.name}/deployments/web`, { spec: { replicas: 0 } });
    await driver.rounds(3);
    expect(await general.members()).toEqual(expect.arrayContaining(idle.map(({ id }) => id)));

    driver.skip(2 * HOUR);
    await driver.until('the pool is empty', async () => (await general.desired()) === 0);
    expect(await worker.replicas()).toBe(2);
  });
});

test.concurrent('a second pause keeps the start of the first, and a weaker one its note', async ({
  cluster,
  expect,
}) => {
  const pause = async (...args: string[]) => {
    await cluster.cli(['pause', ...args]);
    return (await cluster.cli(['status', '-o', 'json'])).json().clusters[0].pauses;
  };
  const [{ since, until }] = await pause('--disruptions', '--for', '2h');

  const longer = await pause('--for', '4h', '--note', 'incident 12');
  expect([longer.length, longer[0].since, longer[0].until > until]).toEqual([1, since, true]);
  expect(await pause('--disruptions', '--for', '10m', '--note', 'a deploy')).toEqual(longer);
});

describe.concurrent('roll', () => {
  test('previews, replaces each node once within a budget, and ends at the same size', async ({ cluster, expect }) => {
    const general = await pool(cluster, 'general', 2, { input: { MinSize: 2 } });
    const web = await guardedService(cluster, 3);
    const driver = new Driver(await cluster.configure({ pools: [general.config] }).grant());

    const declined = await cluster.cli(['roll', 'general'], { input: 'no\n' });
    expect(declined.stderr).toMatch(/grow.*This replaces the 2 nodes of general.*Nothing was changed/s);
    expect([declined.code, cluster.kube.writes(), cluster.aws.writes()]).toEqual([1, [], []]);

    const begun = await planned(cluster, 'roll', 'general', '--yes', '--timeout', '1s');
    expect(begun.having({ reason: 'unfinished' })).toMatchObject([
      { detail: expect.stringMatching(/still to replace/) },
    ]);
    await driver.until('it is over', async () => !(await cluster.poolState(general.group)).rollRequest, 200);
    await driver.rounds(3);

    const states = cluster.machines.all().map((machine) => cluster.machines.stateOf(machine));
    expect(states).toEqual(['terminated', 'terminated', 'running', 'running']);
    expect([await general.desired(), await web.fewest()]).toEqual([2, 2]);
    expect(driver.having({ status: 'failed' })).toEqual([]);
  });

  test('--cancel keeps the old node, and takes back the one that was added', async ({ cluster, expect }) => {
    const general = await pool(cluster, 'general', 1);
    const [old] = general.machines;
    await cluster.workloads.guardedPod('db', old.node);
    const driver = new Driver(cluster.configure({ pools: [general.config] }));
    await planned(cluster, 'roll', 'general', '--yes', '--timeout', '1s');
    await driver.rounds(3);
    expect(await general.desired()).toBe(2);

    await planned(cluster, 'roll', 'general', '--cancel', '--timeout', '1s');
    await driver.until('it is over', async () => !(await cluster.poolState(general.group)).rollRequest);

    expect([await general.members(), marksOf(await cluster.node(old))]).toEqual([[old.id], []]);
    expect((await cluster.cli(['roll', 'general', '--cancel'])).stderr).toContain('Nobody has asked');
    expect((await cluster.cli(['roll', 'generl'])).stderr).toContain('has no pool "generl". Its pools are: general.');
  });
});

describe.concurrent('seeing and handing over', () => {
  test('status --nodes says why each stays, until a volume is listed as safe to lose', async ({ cluster, expect }) => {
    const general = await pool(cluster, 'general', 2);
    const [meshed, busy] = general.machines;
    const spec = {
      nodeSelector: { 'kubernetes.io/hostname': meshed.node },
      volumes: [{ name: 'istio-envoy', emptyDir: {} }],
    };
    await cluster.workloads.controller('StatefulSet', 'web', 1, requesting({ cpu: '100m' }, spec));
    await cluster.workloads.pod('bare', busy.node, requesting({ cpu: '1500m' }));
    const listNodes = async () => (await cluster.cli(['status', '--nodes', '-o', 'json'])).json().clusters[0].nodeList;
    const of = (nodes, { node }) => nodes.find(({ name }) => name === node);
    cluster.configure({ scaling: EAGER, pools: [general.config] });

    const nodes = await listNodes();
    expect(of(nodes, meshed)).toMatchObject({ pool: 'general', isGoing: false, reason: 'pod-has-local-storage' });
    expect(of(nodes, busy)).toMatchObject({ instanceType: 'm5.large', hourly: 0.096, zone: expect.any(String) });
    expect((await cluster.cli(['status', '--nodes'])).stdout).toMatch(
      new RegExp(`${busy.node} +general +m5.large +us-east-1\\w +\\d+s +cpu \\[#+\\.*\\].*0\\.096.*stays: too much`),
    );

    const scaleDown = { ...AT_ONCE, safeToEvictLocalVolumes: ['istio-*'] };
    cluster.configure({ scaling: { scaleDown }, pools: [general.config] });
    expect(of(await listNodes(), meshed).reason).not.toBe('pod-has-local-storage');
  });

  test.for([
    ['interruptions', { cordoned: true, grown: false, emptied: false, replicas: 5 }],
    ['scaling', { cordoned: false, grown: true, emptied: false, replicas: 5 }],
    ['retirement', { cordoned: false, grown: false, emptied: true, replicas: 5 }],
    ['workloads', { cordoned: false, grown: false, emptied: false, replicas: 2 }],
  ] as const)(
    '%s enforces alone, with its own rights, and the rest is observed',
    async ([job, did], { cluster, expect }) => {
      const [general, legacy] = [await pool(cluster, 'general', 1), await pool(cluster, 'legacy', 1)];
      const spare = await pool(cluster, 'spare', 0);
      const worker = await deployment(cluster, 'worker', 5, { signals: [(await queue(cluster, 4)).signal] });
      const observing = { interruptions: 'observe', scaling: 'observe', retirement: 'observe', workloads: 'observe' };
      cluster.configure({
        mode: { ...observing, [job]: 'enforce' },
        scaling: { scaleDown: false },
        pools: [general.config, { ...spare.config, min: 1 }, { ...legacy.config, decommission: true }],
        workloads: [worker.config],
      });
      const driver = new Driver(await cluster.grant());

      await driver.rounds(4);
      await driver.receive(spotWarning(general.machines[0].id));

      expect({
        cordoned: marksOf(await cluster.node(general.machines[0])).includes('cordon'),
        grown: (await spare.desired()) === 1,
        emptied: (await legacy.desired()) === 0,
        replicas: await worker.replicas(),
      }).toEqual(did);
      const observed = (pool: string) => driver.having({ pool, status: 'observed' }).length > 0;
      expect(['general', 'spare', 'legacy'].map(observed)).toEqual([!did.cordoned, !did.grown, !did.emptied]);
      expect(driver.having({ status: 'failed' })).toEqual([]);
    },
  );
});
