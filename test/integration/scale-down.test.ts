import { describe } from 'vitest';
import type { Cluster } from '../sandbox/cluster.ts';
import { AT_ONCE, burst, planned, pool, requesting } from '../sandbox/pools.ts';
import { until } from '../sandbox/until.ts';
import { isAction, marksOf, STOPPED, test } from './fixture.ts';

const REMOVE = 'TerminateInstanceInAutoScalingGroup';

const unneededTaint = ({ spec }) => spec.taints?.find(({ key }) => key === 'poolkeeper.dev/unneeded');

/** Two nodes: one that is in use, and one with a small replicated pod that fits on the first. */
async function withLightNode(cluster: Cluster, scaleDown = {}) {
  const general = await pool(cluster, 'general', 2);
  const [busy, light] = general.machines;
  await cluster.workloads.pod('anchor', busy.node, requesting({ cpu: '1200m' }));
  await cluster.workloads.controller('Deployment', 'web', 1);
  cluster.configure({ scaling: { scaleDown: { ...AT_ONCE, ...scaleDown } }, pools: [general.config] });
  return { general, busy, light };
}

/** Has a deployed pass begin the scale-down, and leaves its first step on the queue. */
async function begin(cluster: Cluster) {
  const deployment = await cluster.deploy(STOPPED);
  await deployment.send({ version: 1, type: 'pass', cluster: cluster.name, time: new Date() }, deployment.queues.work);
  await deployment.pollers.work.pollOnce();
  return deployment;
}

describe.concurrent('scaling down', () => {
  test('marks a node, waits, drains it and ends it with one decrement', async ({ cluster, expect }) => {
    const { general, busy, light } = await withLightNode(cluster, { after: '10m' });

    const first = await planned(cluster, 'apply');
    expect(first.having({ node: light.node }).map(({ reason }) => reason)).toEqual([
      'node-unneeded',
      'waiting-for-time',
    ]);
    expect(first.having({ node: busy.node })).toMatchObject([{ reason: 'node-in-use' }]);
    const taint = unneededTaint(await cluster.node(light));
    const writes = cluster.kube.writes().length;
    await planned(cluster, 'apply');
    // A new process sends its Events again, and finds them there.
    expect(cluster.kube.writes().slice(writes)).toMatchObject(
      Array(2).fill({ path: expect.stringMatching(/events$/), status: 409 }),
    );

    await cluster.admin.patch(`/api/v1/nodes/${light.node}`, {
      spec: { taints: [{ ...taint, value: String(taint.value - 600) }] },
    });
    const { code, having } = await planned(cluster, 'apply');

    expect(code).toBe(0);
    expect(having({ status: 'done' }).map(({ action }) => action)).toEqual(['cordon', 'evict', 'drained', 'remove']);
    expect([await general.desired(), await general.members()]).toEqual([1, [busy.id]]);
    expect((await cluster.workloads.running('web')).map(({ spec }) => spec.nodeName)).toEqual([busy.node]);
    expect((await cluster.nodeEvents(busy)).map(({ reason }) => reason)).toEqual(['ScaleDownBlocked']);
  });

  test('does not ask again when the answer to its one call is lost', async ({ cluster, expect }) => {
    const general = await pool(cluster, 'general', 2);
    cluster.configure({ scaling: { scaleDown: AT_ONCE }, pools: [{ ...general.config, min: 1 }] });
    cluster.aws.inject(isAction(REMOVE), 'drop', 1);
    const deployment = await begin(cluster);
    deployment.pollers.work.start();

    const { instanceId } = await deployment.logged({ action: 'remove', status: 'failed' });
    const machine = general.machines.find(({ id }) => id === instanceId);
    await cluster.takesSteps(machine, 1);
    expect(cluster.aws.callsTo(REMOVE)).toHaveLength(1);
    expect((await cluster.record(machine)).phase).toBe('terminating');

    await deployment.logged({ action: 'remove', status: 'done' });
    const [lost, repeated] = cluster.aws.callsTo(REMOVE);
    expect(repeated.at - lost.at).toBeGreaterThan(29_000);
    expect(await general.desired()).toBe(1);
  });

  test('uncordons the node when a budget does not let its pod go', async ({ cluster, expect }) => {
    const { general, light } = await withLightNode(cluster, { evictionTimeout: '1s' });
    const deployment = await begin(cluster);
    await cluster.workloads.budget('web', { minAvailable: 1 });
    deployment.pollers.work.start();

    await deployment.logged({ action: 'uncordon', reason: 'drain-failed' });

    expect(marksOf(await cluster.node(light))).toEqual([]);
    expect(await general.desired()).toBe(2);
    await until('the failure is stored', async () => (await cluster.poolState(general.group)).undoneAt);
    expect((await planned(cluster, 'plan')).having({ node: light.node })).toMatchObject([
      { reason: 'budget-exhausted' },
    ]);
  });

  test('lists the pods again, and evicts none if one has arrived', async ({ cluster, expect }) => {
    const { light } = await withLightNode(cluster);
    const deployment = await begin(cluster);
    await cluster.workloads.pod('late', light.node);
    deployment.pollers.work.start();

    await deployment.logged({ action: 'uncordon', detail: `${cluster.name}/late has arrived` });

    expect(await cluster.workloads.namesOn(light.node)).toHaveLength(2);
  });

  test('uncordons a node before it launches one', async ({ cluster, expect }) => {
    const { general, light } = await withLightNode(cluster);
    await begin(cluster);
    expect((await cluster.record(light)).phase).toBe('draining');
    await burst(cluster, 'wave', 1);

    const { having } = await planned(cluster, 'apply');

    expect(having({ action: 'uncordon' })).toMatchObject([{ node: light.node, reason: 'pods-pending' }]);
    await until('the pod runs', async () => (await cluster.workloads.running('wave')).length === 1);
    expect(await general.desired()).toBe(2);
  });

  test('keeps every node that a mark or a pod holds, and says why', async ({ cluster, expect }) => {
    const CA = 'cluster-autoscaler.kubernetes.io';
    const owned = (annotations = {}, spec = {}) => ({
      metadata: {
        annotations,
        ownerReferences: [{ apiVersion: 'batch/v1', kind: 'Job', name: 'job', uid: 'job', controller: true }],
      },
      spec,
    });
    const scratch = { volumes: [{ name: 'scratch', emptyDir: {} }] };
    const cases = [
      ['pod-not-replicated', {}],
      ['pod-has-local-storage', owned({}, scratch)],
      ['do-not-disrupt', owned({ [`${CA}/safe-to-evict`]: 'false' })],
      ['do-not-disrupt', owned({ 'karpenter.sh/do-not-disrupt': 'true' })],
      ['pod-not-modelled', owned({}, { schedulerName: 'volcano' })],
      ['node-unneeded', owned({ [`${CA}/safe-to-evict-local-volumes`]: 'other, scratch' }, scratch)],
      ['node-unneeded', { metadata: { annotations: { [`${CA}/safe-to-evict`]: 'true' } } }],
    ] as const;
    const general = await pool(cluster, 'general', cases.length + 1);
    const [marked, ...machines] = general.machines;
    await Promise.all(
      cases.map(([, options], index) =>
        cluster.admin.create(`${cluster.workloads.core}/pods`, {
          metadata: { name: `pod-${index}`, ...options.metadata },
          spec: { nodeName: machines[index].node, containers: [{ name: 'app', image: 'app' }], ...options.spec },
        }),
      ),
    );
    await cluster.admin.patch(`/api/v1/nodes/${marked.node}`, {
      metadata: { annotations: { [`${CA}/scale-down-disabled`]: 'true' } },
    });
    cluster.configure({ scaling: true, pools: [general.config] });
    const reasons = async () => {
      const { having } = await planned(cluster, 'plan');
      return general.machines.map(({ node }) => having({ node })[0].reason);
    };

    expect(await reasons()).toEqual(['do-not-disrupt', ...cases.map(([reason]) => reason)]);
    await cluster.admin.patch(cluster.workloads.core, {
      metadata: { annotations: { 'poolkeeper.dev/do-not-disrupt': 'true' } },
    });
    expect(new Set(await reasons())).toEqual(new Set(['do-not-disrupt']));
  });
});
