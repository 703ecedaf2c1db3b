import { describe } from 'vitest';
import { toStateKey } from '../../lib/kube/state.ts';
import { DAY, formatTime, MINUTE } from '../../lib/primitives/time.ts';
import { maintenance, spotWarning } from '../sandbox/aws/events.ts';
import type { Cluster } from '../sandbox/cluster.ts';
import { Driver } from '../sandbox/driver.ts';
import { CLUSTER_LABEL } from '../sandbox/kube/workloads.ts';
import { burst, planned, pool, requesting } from '../sandbox/pools.ts';
import { until } from '../sandbox/until.ts';
import { marksOf, test } from './fixture.ts';

const DRAIN = 'poolkeeper.dev/drain';
const ADMISSION = '/apis/admissionregistration.k8s.io/v1';

/** An empty pool, and a pod that needs a node of it. */
async function wanting(cluster: Cluster) {
  const general = await pool(cluster, 'general', 0);
  await burst(cluster, 'web', 1);
  return { general, driver: new Driver(cluster.configure({ scaling: true, pools: [general.config] })) };
}

function storeState({ admin, workloads }: Cluster, data: object) {
  return admin.create(`${workloads.core}/configmaps`, { metadata: { name: 'poolkeeper-state' }, data });
}

describe.concurrent('a pool scales up in spite of', () => {
  test("another pod's absurd delay", async ({ cluster, expect }) => {
    const annotations = { 'cluster-autoscaler.kubernetes.io/pod-scale-up-delay': '9999999999h' };
    await burst(cluster, 'odd', 1, { ...requesting({ cpu: '1500m' }), metadata: { annotations } });
    const { general, driver } = await wanting(cluster);

    expect((await cluster.cli(['status'])).stdout).toMatch(/\/odd-\S+ blocked/);
    await driver.pass();

    expect([await general.desired(), driver.having({ status: 'failed' })]).toEqual([1, []]);
  });

  test('a Lease from the future', async ({ cluster, expect }) => {
    const { general, driver } = await wanting(cluster);
    const renewTime = formatTime(Date.now() + 10 * MINUTE).replace('Z', '000Z');
    await cluster.admin.create(`/apis/coordination.k8s.io/v1/namespaces/${cluster.name}/leases`, {
      metadata: { name: 'poolkeeper' },
      spec: { holderIdentity: 'a fast clock', renewTime, leaseDurationSeconds: 2 ** 31 - 1 },
    });
    await driver.round();
    expect(await general.desired()).toBe(0);
    await driver.round();
    expect(await general.desired()).toBe(1);
  });

  test('the templates of many pools that are gone', async ({ cluster, expect }) => {
    const labels = Object.fromEntries(
      Array.from({ length: 80 }, (_, index) => [`example.com/${index}`, 'x'.repeat(60)]),
    );
    const template = { labels, zoneLabels: [], taints: [], capacity: {}, allocatable: {}, attachLimits: {} };
    const text = JSON.stringify({ version: 1, writtenAt: new Date(), learned: { definition: 'old', template } });
    const data = Object.fromEntries(
      Array.from({ length: Math.floor(2 ** 20 / text.length) }, (_, index) => [toStateKey(`old-${index}`), text]),
    );
    await storeState(cluster, { ...data, theirs: 'x'.repeat(2 ** 20 % text.length) });
    const { general, driver } = await wanting(cluster);

    await driver.pass();

    expect([await general.desired(), await cluster.poolState(general.group)]).toMatchObject([
      1,
      { grewAt: expect.any(String) },
    ]);
  });

  test('a ConfigMap that another has filled, which plan and doctor name', async ({ cluster, expect }) => {
    await storeState(cluster, { theirs: 'x'.repeat(2 ** 20 - 10) });
    const { general, driver } = await wanting(cluster);

    await driver.pass();

    expect(await general.desired()).toBe(1);
    expect((await planned(cluster, 'plan')).having({ reason: 'state-full' })).toMatchObject([{ status: 'blocked' }]);
    const { checks } = (await cluster.cli(['doctor', '-o', 'json'])).json();
    expect(checks.find(({ check }) => check === 'state')).toMatchObject({ status: 'failed' });
  });

  test('an empty key for pauses, once that is named and resumed', async ({ cluster, expect }) => {
    await storeState(cluster, { pauses: '' });
    const { general, driver } = await wanting(cluster);
    await driver.pass();
    expect([await general.desired(), driver.having({ reason: 'state-unreadable' })[0]?.detail]).toEqual([
      0,
      expect.stringContaining('key "pauses"'),
    ]);

    expect((await cluster.cli(['resume', '--all'])).code).toBe(0);
    await driver.pass();

    expect(await general.desired()).toBe(1);
  });
});

describe.concurrent('a spot warning drains its node in spite of', () => {
  async function warn(cluster: Cluster, machine, odd = {}) {
    await cluster.workloads.pod('web', machine.node);
    const deployment = await cluster.deploy();
    await deployment.send({ ...spotWarning(machine.id), ...odd });
    await cluster.reaches(machine, 'drained');
    return deployment;
  }

  test('junk in the annotation, and an empty time', async ({ cluster, expect }) => {
    const [machine] = await cluster.machines.group(1);
    await cluster.admin.patch(`/api/v1/nodes/${machine.node}`, { metadata: { annotations: { [DRAIN]: '' } } });
    const { logs } = await warn(cluster, machine, { time: '' });
    expect([logs({ reason: 'record-unreadable' }).length, await cluster.workloads.namesOn(machine.node)]).toEqual([
      1,
      [],
    ]);
  });

  const NO_TAINT = "!has(object.spec.taints) || object.spec.taints.all(each, !each.key.startsWith('poolkeeper.dev/'))";
  test.for([
    ['taint', NO_TAINT, ['cordon', 'load-balancers', 'label']],
    ['label', "object.metadata.labels.all(key, !key.startsWith('poolkeeper.dev/'))", ['cordon']],
  ] as const)('an admission policy that refuses our %s', async ([, expression, marks], { cluster, expect }) => {
    const [machine] = await cluster.machines.group(1);
    const { admin, name } = cluster;
    const resourceRules = [{ apiGroups: [''], apiVersions: ['v1'], operations: ['UPDATE'], resources: ['nodes'] }];
    await admin.create(`${ADMISSION}/validatingadmissionpolicies`, {
      metadata: { name },
      spec: {
        matchConstraints: { resourceRules, objectSelector: { matchLabels: { [CLUSTER_LABEL]: name } } },
        validations: [{ expression }],
      },
    });
    await admin.create(`${ADMISSION}/validatingadmissionpolicybindings`, {
      metadata: { name },
      spec: { policyName: name, validationActions: ['Deny'] },
    });
    const probe = {
      metadata: { labels: { [DRAIN]: 'probe' } },
      spec: { taints: [{ key: DRAIN, effect: 'NoSchedule' }] },
    };
    await until('the policy is in force', () =>
      admin.patch(`/api/v1/nodes/${machine.node}?dryRun=All`, probe).then(
        () => false,
        () => true,
      ),
    );

    const { logs } = await warn(cluster, machine);

    expect([marksOf(await cluster.node(machine)), await cluster.workloads.namesOn(machine.node)]).toEqual([marks, []]);
    expect(logs({ reason: 'mark-refused' })[0].detail).toContain(name);
  });
});

test.concurrent('a full pass puts a lost label back, and drops junk', async ({ cluster, expect }) => {
  const [scheduled, odd] = await cluster.machines.group(2);
  const driver = new Driver(cluster);
  await driver.receive(maintenance([scheduled.id], Date.now() + DAY));
  await driver.round();
  await cluster.admin.patch(`/api/v1/nodes/${scheduled.node}`, { metadata: { labels: { [DRAIN]: null } } });
  await cluster.admin.patch(`/api/v1/nodes/${odd.node}`, { metadata: { annotations: { [DRAIN]: 'true' } } });

  await driver.pass();

  expect([marksOf(await cluster.node(scheduled)), await cluster.record(odd)]).toEqual([['label'], undefined]);
  driver.skip(DAY - 30 * MINUTE);
  await driver.until('it is drained', async () => (await cluster.record(scheduled)).phase === 'drained', 8);
});
