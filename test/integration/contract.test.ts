// What the product and the trials count on in Kubernetes. Each test runs against the real control plane and the simulated one.

import { describe } from 'vitest';
import { Kube } from '../../lib/kube/client.ts';
import { Connection } from '../../lib/kube/connection.ts';
import { createEvent } from '../../lib/kube/events.ts';
import { readLease, releaseLease, takeLease } from '../../lib/kube/lease.ts';
import { getNode, listCachedNodes, listNodes, updateNode } from '../../lib/kube/nodes.ts';
import { deletePod, evictPod, listCachedPods, listPods, listUnboundPods } from '../../lib/kube/pods.ts';
import { readState, updateState } from '../../lib/kube/state.ts';
import { listPodDisruptionBudgets } from '../../lib/kube/workloads.ts';
import { END_OF_TIME, SECOND } from '../../lib/primitives/time.ts';
import { Dice } from '../sandbox/dice.ts';
import { requesting } from '../sandbox/pools.ts';
import { until } from '../sandbox/until.ts';
import { SimulatedCluster } from '../simulation/cluster.ts';
import { test as base, connect } from './fixture.ts';

const real = base.extend({ own: ({ cluster }, use) => use({ ...cluster, kube: connect(cluster) }) });

const simulated = base.extend({
  own: ({ task }, use) => {
    const cluster = new SimulatedCluster(new Dice(task.name), { slack: 0 });
    const connection = new Connection({
      findServer: async () => ({ endpoint: cluster.admin.url, send: (request) => cluster.kube.receive(request) }),
      authorize: async () => ({ headers: {}, expiresAt: END_OF_TIME }),
    });
    return use({ ...cluster, kube: new Kube(connection, new AbortController().signal) });
  },
});

const SLOW = { shutdownSeconds: 600, spec: { terminationGracePeriodSeconds: 600 } };
const toStatus = (pending: Promise<unknown>) => pending.then(() => 'done').catch(({ status }) => status);
const toNames = (objects: { name: string }[]) => objects.map(({ name }) => name);

describe.concurrent.for([
  ['real', real],
  ['simulated', simulated],
])('%s Kubernetes', ([, test]) => {
  test('patches a Node only at the version that is named', async ({ own: { admin, machines, kube }, expect }) => {
    const [{ node: name }] = await machines.group(1);
    const path = `/api/v1/nodes/${name}`;
    const seen = await getNode(kube, name);
    const { resourceVersion } = seen;

    expect((await admin.patch(path, { spec: { unschedulable: false } })).metadata.resourceVersion).toBe(
      resourceVersion,
    );
    await admin.patch(path, { metadata: { labels: { rival: 'kept' } }, status: { conditions: [] } });
    expect(await toStatus(admin.patch(path, { metadata: { resourceVersion, labels: { late: 'x' } } }))).toBe(409);
    const taints = [{ key: 'ours', effect: 'NoSchedule' }];
    const marked = await updateNode(kube, seen, (node) => ({ ...node, unschedulable: true, taints, drain: 'text' }));

    expect([kube.counts.conflicts, marked]).toMatchObject([1, { labels: { rival: 'kept' }, kubelet: 'ready', taints }]);
    expect([marked.createdAt % SECOND, marked.kubeletSince % SECOND]).toEqual([0, 0]);
    await updateNode(kube, marked, (node) => ({ ...node, unschedulable: false, taints: [], drain: undefined }));
    const { metadata, spec } = await admin.get(path);
    expect([metadata.annotations, Object.keys(spec)]).toEqual([undefined, ['providerID']]);
  });

  test('gives a Node that takes the name of another a UID of its own', async ({ own, expect }) => {
    const { admin, machines, kube } = own;
    const [machine] = await machines.group(1);
    const seen = await getNode(kube, machine.node);
    const cordon = () => updateNode(kube, seen, (node) => ({ ...node, unschedulable: true }));

    await admin.delete(`/api/v1/nodes/${machine.node}`);
    expect([await getNode(kube, machine.node), await cordon()]).toEqual([undefined, undefined]);
    await machines.join(machine);
    expect([await cordon(), (await getNode(kube, machine.node)).unschedulable]).toEqual([undefined, false]);
  });

  test('lists by label and by field, and in pages of one moment', async ({ own, expect }) => {
    const { admin, machines, workloads, kube } = own;
    const [a, b, c] = (await machines.group(3)).map(({ node }) => node).sort();
    await admin.patch(`/api/v1/nodes/${b}`, { metadata: { labels: { marked: 'yes' } } });
    await Promise.all([workloads.pod('one', a), workloads.pod('two', a), workloads.pod('three', b)]);

    expect(toNames(await listNodes(kube))).toEqual([a, b, c]);
    expect(toNames(await listNodes(kube, 'marked'))).toEqual([b]);
    expect(toNames(await listCachedNodes(kube, [a, c, 'none'])).sort()).toEqual([a, c]);
    expect(toNames(await listPods(kube, a))).toEqual(['one', 'two']);
    expect(toNames(await listCachedPods(kube, b))).toEqual(['three']);

    const first = await admin.get(`${workloads.core}/pods?limit=2`);
    await admin.delete(`${workloads.core}/pods/two`, { gracePeriodSeconds: 0 });
    const second = await admin.get(`${workloads.core}/pods?limit=2&continue=${first.metadata.continue}`);
    expect([first, second].map(({ items }) => items.map(({ metadata }) => metadata.name))).toEqual([
      ['one', 'three'],
      ['two'],
    ]);
    expect(second.metadata.continue).toBeUndefined();
  });

  test("keeps a deleted pod for its grace period, which only shortens, and no other of the pod's name", async ({
    own,
    expect,
  }) => {
    const { machines, workloads, kube } = own;
    const [{ node }] = await machines.group(1);
    await workloads.pod('slow', node, SLOW);
    const [pod] = await listPods(kube, node);
    const readGrace = async () => (await workloads.get('slow')).metadata.deletionGracePeriodSeconds;

    await evictPod(kube, { ...pod, uid: 'another' }, undefined);
    await deletePod(kube, { ...pod, uid: 'another' }, 1);
    expect([pod.graceSeconds, await readGrace()]).toEqual([600, undefined]);

    await evictPod(kube, pod, undefined);
    const [{ goneBy }] = await listPods(kube, node);
    await deletePod(kube, pod, 900);
    expect([await readGrace(), goneBy % SECOND, goneBy - pod.createdAt >= 600 * SECOND]).toEqual([600, 0, true]);
    await deletePod(kube, pod, 500);
    expect([await readGrace(), (await listPods(kube, node))[0].goneBy]).toEqual([500, goneBy - 100 * SECOND]);
    await deletePod(kube, pod, 0);
    expect([await listPods(kube, node), await evictPod(kube, pod, undefined)]).toEqual([[], undefined]);
  });

  test('leaves a pod to its kubelet, even a silent one', async ({ own: { machines, workloads, kube }, expect }) => {
    const [silent, ready] = await machines.group(2);
    await Promise.all([workloads.pod('stuck', silent.node), workloads.pod('web', ready.node)]);
    await machines.setReady(silent, 'Unknown');

    for (const pod of await listPods(kube)) await evictPod(kube, pod, undefined);
    await until('web is gone', async () => !(await workloads.get('web')));

    expect(await listPods(kube)).toMatchObject([{ name: 'stuck', graceSeconds: 30, goneBy: expect.any(Number) }]);
    expect((await getNode(kube, silent.node)).kubelet).toBe('silent');
  });

  test.for([{ minAvailable: 2 }, { maxUnavailable: 1 }])(
    'evicts within the budget %o, and replaces what it evicts',
    async (spec, { own: { admin, machines, workloads, kube }, expect }) => {
      const [{ node }] = await machines.group(1);
      await workloads.controller('Deployment', 'web', 3, SLOW);
      await workloads.budget('web', spec);
      const isAllowed = async () => (await listPodDisruptionBudgets(kube))[0].allowed === 1;
      await until('one may go', isAllowed);
      const cordon = (unschedulable: boolean) => admin.patch(`/api/v1/nodes/${node}`, { spec: { unschedulable } });
      await cordon(true);
      const [first, second, third] = await listPods(kube, node);

      expect([first.controller, await evictPod(kube, first, undefined)]).toEqual(['ReplicaSet', undefined]);
      expect(await evictPod(kube, second, undefined)).toMatch(
        /^The disruption budget web needs 2 healthy pods and has/,
      );
      // One that is stopping, or has yet to start, takes nothing from the budget.
      expect(await evictPod(kube, first, undefined)).toBeUndefined();
      const pending = await until('the replacement is refused', async () =>
        (await listUnboundPods(kube)).find(({ unschedulableSince }) => unschedulableSince),
      );
      expect([await evictPod(kube, pending, undefined), await workloads.get(pending.name)]).toEqual([
        undefined,
        undefined,
      ]);

      await cordon(false);
      await until('one may go again', isAllowed);
      expect(await workloads.running('web')).toHaveLength(3);
      await Promise.all([second, third].map((pod) => deletePod(kube, pod, 0)));
      expect(await Promise.all([second, third].map(({ name }) => workloads.get(name)))).toEqual([undefined, undefined]);
    },
  );

  test('refuses to evict a pod that two budgets cover', async ({ own: { machines, workloads, kube }, expect }) => {
    const [{ node }] = await machines.group(1);
    await workloads.pod('web', node);
    for (const name of ['a', 'b']) await workloads.budget('web', { minAvailable: 0 }, name);

    expect(await evictPod(kube, (await listPods(kube))[0], undefined)).toContain('more than one PodDisruptionBudget');
  });

  test('schedules by room, selectors and taints, and last where it is asked not to', async ({ own, expect }) => {
    const { name, admin, machines, workloads, kube } = own;
    const add = async (group: string, node: object) =>
      (await machines.group(1, { name: `${name}-${group}`, node }))[0].node;
    const plain = await add('plain', {});
    const shunned = await add('shunned', { taints: [{ key: 'retiring', effect: 'PreferNoSchedule' }] });
    const dedicated = await add('dedicated', {
      labels: { gpu: 'yes' },
      taints: [{ key: 'gpu', effect: 'NoSchedule' }],
    });
    const listHosts = async (app: string) => (await workloads.running(app)).map(({ spec }) => spec.nodeName);
    const scale = (replicas: number) =>
      admin.patch(`/apis/apps/v1/namespaces/${name}/deployments/web`, { spec: { replicas } });

    await workloads.controller('Deployment', 'web', 1, requesting({ cpu: '1500m' }));
    expect(await listHosts('web')).toEqual([plain]);
    await scale(3);
    await until('one has no room', async () => (await listUnboundPods(kube)).some((pod) => pod.unschedulableSince));
    await until('two run', async () => (await listHosts('web')).length === 2);
    await scale(2);
    await until('the pending one is the one to go', async () => (await listUnboundPods(kube)).length === 0);
    expect((await listHosts('web')).sort()).toEqual([plain, shunned].sort());

    const nodeSelector = { gpu: 'yes', 'kubernetes.io/hostname': dedicated };
    await workloads.controller('Deployment', 'model', 1, { spec: { nodeSelector, tolerations: [{ key: 'gpu' }] } });
    expect(await listHosts('model')).toEqual([dedicated]);
  });

  test('gives the Lease to one of two who saw the same', async ({ own: { kube }, expect }) => {
    const race = async () => {
      const seen = await readLease(kube);
      return (await Promise.all([1, 2].map(() => takeLease(kube, seen, 1234)))).filter(Boolean);
    };

    const held = await race();
    expect(held).toMatchObject([{ renewedAt: 1234 }]);
    await releaseLease(kube, held[0]);
    expect((await readLease(kube)).holder).toBeUndefined();
    expect(await race()).toHaveLength(1);
  });

  test('keeps every key of a ConfigMap that many write, and each Event once', async ({ own, expect }) => {
    const { name, kube } = own;
    await Promise.all(['a', 'b', 'c'].map((key) => updateState(kube, () => ({ [key]: key }))));
    await updateState(kube, () => ({ b: null }));
    const event = { about: { name, uid: name }, type: 'Normal', reason: 'Told', message: 'once', occasion: [] };

    expect(await readState(kube)).toEqual({ a: 'a', c: 'c' });
    expect((await Promise.all([1, 2].map(() => createEvent(kube, event, 0)))).sort()).toEqual([false, true]);
  });

  test('loses the Node and the pods of an instance that ends, and gets one for its replacement', async ({
    own,
    expect,
  }) => {
    const { machines, workloads, kube } = own;
    const [machine] = await machines.group(1);
    await workloads.pod('web', machine.node);

    const [replacement] = await machines.terminate(machine);

    expect(await listNodes(kube)).toMatchObject([{ instanceId: replacement.id }]);
    expect([await listPods(kube), await machines.describeGroup(machine)]).toEqual([
      [],
      { desired: 1, members: [replacement.id] },
    ]);
  });
});
