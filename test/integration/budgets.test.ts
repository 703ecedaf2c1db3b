import { describe } from 'vitest';
import { MINUTE } from '../../lib/primitives/time.ts';
import { spotWarning } from '../sandbox/aws/events.ts';
import type { Cluster } from '../sandbox/cluster.ts';
import { Driver } from '../sandbox/driver.ts';
import { guardedService, requesting } from '../sandbox/pools.ts';
import { until } from '../sandbox/until.ts';
import { isAction, isDelete, isEviction, LOAD_BALANCER_LABEL, listNoNodes, OUTAGE, test } from './fixture.ts';

const HEARTBEAT = 'RecordLifecycleActionHeartbeat';
const grace = (seconds: number, spec = {}) => ({ spec: { terminationGracePeriodSeconds: seconds, ...spec } });
const isHeld = ({ aws }: Cluster, { id }) => aws.lifecycle.holding(id).length > 0;

describe.concurrent('a disruption budget holds', () => {
  test('through a scale-in of every node, however long the grace period', async ({ cluster, expect }) => {
    const machines = await cluster.machines.group(3);
    const web = await guardedService(cluster, 3, requesting({ cpu: '1500m' }, grace(1800).spec));
    const driver = new Driver(cluster);
    for (const machine of machines) await driver.receive(await cluster.machines.hold(machine, 'terminate'));

    await driver.rounds(3);
    driver.skip(25 * MINUTE);
    await driver.round();
    expect([(await cluster.workloads.running('web')).length, cluster.kube.calls.filter(isDelete)]).toEqual([2, []]);

    await cluster.machines.group(3, { name: `${cluster.name}-next` });
    await until('the third runs again', async () => (await cluster.workloads.running('web')).length === 3);
    expect(await web.fewest()).toBe(2);
  });

  test('against a spot warning, while the pods can go in turn', async ({ cluster, expect }) => {
    const [doomed] = await cluster.machines.group(1);
    const web = await guardedService(cluster, 3, { ...grace(120), shutdownSeconds: 1, startupSeconds: 3 });
    const deployment = await cluster.deploy();

    await deployment.publish(spotWarning(doomed.id));
    await cluster.reaches(doomed, 'drained');

    expect([await web.fewest(), cluster.kube.calls.filter(isDelete)]).toEqual([2, []]);
  });
});

describe.concurrent('a terminate hook', () => {
  test.for([
    ['it', { 'cluster-autoscaler.kubernetes.io/safe-to-evict': 'false' }, {}],
    ['its namespace', {}, { 'karpenter.sh/do-not-disrupt': 'true' }],
  ] as const)(
    'lets a pod work on if %s is marked, and then gives it its whole grace',
    async ([, own, annotations], { cluster, expect }) => {
      const [machine] = await cluster.machines.group(1);
      await cluster.admin.patch(cluster.workloads.core, { metadata: { annotations } });

      await cluster.workloads.pod('ci', machine.node, {
        ...grace(3600),
        shutdownSeconds: 3600,
        metadata: { annotations: own },
      });
      const driver = new Driver(await cluster.grant());
      await driver.receive(await cluster.machines.hold(machine, 'terminate'));

      await driver.rounds(2);
      driver.skip(27 * MINUTE);
      await driver.round();
      expect(await cluster.workloads.running('ci')).toHaveLength(1);

      driver.skip(2 * MINUTE);
      await driver.rounds(3);
      expect((await cluster.workloads.get('ci')).metadata.deletionGracePeriodSeconds).toBe(3600);
      expect(isHeld(cluster, machine)).toBe(true);

      await cluster.admin.delete(`${cluster.workloads.core}/pods/ci`, { gracePeriodSeconds: 0 });
      await driver.until('the hook is completed', () => !isHeld(cluster, machine), 5);
    },
  );

  test('is not kept open by a pod whose kubelet has long been silent', async ({ cluster, expect }) => {
    const [machine] = await cluster.machines.group(1);
    await cluster.workloads.guardedPod('db', machine.node);
    await cluster.machines.setReady(machine, 'Unknown', 10 * MINUTE);
    const driver = new Driver(cluster);
    await driver.receive(await cluster.machines.hold(machine, 'terminate'));
    await driver.rounds(2);
    expect(isHeld(cluster, machine)).toBe(false);
  });

  test('is not kept open by a controller that puts its pod back by name', async ({ cluster, expect }) => {
    const [machine] = await cluster.machines.group(1);
    await cluster.workloads.controller('Deployment', 'pinned', 1, { spec: { nodeName: machine.node } });
    const deployment = await cluster.deploy();
    await deployment.publish(await cluster.machines.hold(machine, 'terminate'));
    await until('the hook is completed', () => !isHeld(cluster, machine));
    expect(cluster.kube.calls.filter(isEviction).length).toBeLessThanOrEqual(3);
  });

  test('is kept open by a pod that came back, for as long as its budget holds', async ({ cluster, expect }) => {
    const [machine] = await cluster.machines.group(1);
    const driver = new Driver(cluster);
    await driver.receive(await cluster.machines.hold(machine, 'terminate'));
    await cluster.editRecord(machine, (record) => ({ ...record, evictingSince: new Date(Date.now() - MINUTE) }));
    await cluster.workloads.guardedPod('back', machine.node, { spec: { tolerations: [{ operator: 'Exists' }] } });

    await driver.rounds(5);
    expect([isHeld(cluster, machine), (await cluster.record(machine)).phase]).toEqual([true, 'drained']);
    expect(cluster.aws.callsTo(HEARTBEAT).length).toBeGreaterThan(1);

    driver.skip(30 * MINUTE);
    await driver.round();
    expect([isHeld(cluster, machine), cluster.kube.calls.filter(isDelete).length]).toEqual([false, 1]);
  });

  test('is kept alive, with its pods, while namespaces cannot be read', async ({ cluster, expect }) => {
    const [machine] = await cluster.machines.group(1);
    await cluster.workloads.pod('web', machine.node);
    const mend = cluster.kube.inject(({ path }) => path === '/api/v1/namespaces', OUTAGE);
    const driver = new Driver(cluster);
    await driver.receive(await cluster.machines.hold(machine, 'terminate'));

    await driver.rounds(4);
    expect([cluster.aws.callsTo(HEARTBEAT).length, await cluster.workloads.namesOn(machine.node)]).toEqual([
      2,
      ['web'],
    ]);
    mend();
    await driver.until('the hook is completed', () => !isHeld(cluster, machine), 6);
  });

  test.for(['deleted', 'missing from an empty listing'])(
    'is kept alive while pods run on a Node that is %s',
    async (how, { cluster, expect }) => {
      cluster.machines.joining = false;
      const [machine] = await cluster.machines.group(1);
      await cluster.machines.join(machine, how === 'deleted' ? {} : { name: `${cluster.name}-custom` });
      await cluster.workloads.pod('db', machine.node);
      if (how === 'deleted') await cluster.admin.delete(`/api/v1/nodes/${machine.node}`);
      else listNoNodes(cluster);
      const driver = new Driver(cluster);
      driver.skip(10 * MINUTE);
      await cluster.machines.hold(machine, 'terminate');

      await driver.rounds(2);
      expect([isHeld(cluster, machine), driver.having({ reason: 'nodes-missing' }).length]).toEqual([true, 2]);
      await cluster.admin.delete(`${cluster.workloads.core}/pods/db`, { gracePeriodSeconds: 0 });
      await driver.round();
      expect(isHeld(cluster, machine)).toBe(false);
    },
  );

  const IP = { 'service.beta.kubernetes.io/aws-load-balancer-nlb-target-type': 'ip' };
  test.for([
    ['instances', {}, true, true],
    ['pods', IP, true, false],
    ['instances, under rights that do not show it', {}, false, false],
  ] as const)(
    'beside a load balancer whose targets are %s',
    async ([, annotations, mayList, waits], { cluster, expect }) => {
      const [machine] = await cluster.machines.group(1);
      await cluster.admin.create(`${cluster.workloads.core}/services`, {
        metadata: { name: 'web', annotations },
        spec: { type: 'LoadBalancer', ports: [{ port: 80 }] },
      });
      await cluster.configure({ interruptions: { loadBalancerDelay: mayList ? '3m' : '0s' } }).grant();
      const driver = new Driver(cluster.configure({ interruptions: { loadBalancerDelay: '3m' } }));
      let labels: object;
      cluster.aws.inject(isAction('CompleteLifecycleAction'), async () => {
        labels = (await cluster.node(machine)).metadata.labels;
      });
      await driver.receive(await cluster.machines.hold(machine, 'terminate'));

      await driver.rounds(4);
      expect(isHeld(cluster, machine)).toBe(waits);
      await driver.until('the hook is completed', () => !isHeld(cluster, machine), 6);
      expect([LOAD_BALANCER_LABEL in labels, driver.having({ status: 'failed' })]).toEqual([true, []]);
    },
  );
});
