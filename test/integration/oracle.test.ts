import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { describe } from 'vitest';
import { apiPod } from '../../lib/kube/api-pod.ts';
import { listAttachLimits, listPersistentVolumeClaims } from '../../lib/kube/claims.ts';
import { listNodes } from '../../lib/kube/nodes.ts';
import { listNamespaces } from '../../lib/kube/workloads.ts';
import { SchedulingSimulator } from '../../lib/scheduling/simulator.ts';
import type { Cluster } from '../sandbox/cluster.ts';
import { CLUSTER_LABEL } from '../sandbox/kube/workloads.ts';
import { planned, pool, TEMPLATE } from '../sandbox/pools.ts';
import { until } from '../sandbox/until.ts';
import { nodeLabels, oneIn, podsFor, spreadingPodsFor, taints, ZONES } from '../unit/arbitrary-pods.ts';
import { connect, test } from './fixture.ts';

const ZONE = 'topology.kubernetes.io/zone';
const DRIVER = 'ebs.csi.aws.com';
const PROBES = 150;
/** ORACLE_SEEDS=50 tries more worlds. */
const SEEDS = Array.from({ length: Number(process.env.ORACLE_SEEDS ?? 6) }, (_, index) => index + 1);

/** Topology keys of the cluster's own, since other tests' nodes would count as domains of the usual ones. */
const keysOf = ({ name }: Cluster) => ({ zoneKey: `${name}.test/zone`, hostKey: `${name}.test/host` });

/** Waits until the scheduler has bound or refused a pod, and gives the pod. */
async function verdictOn({ admin }: Cluster, { metadata: { namespace, name } }) {
  for (;;) {
    const pod = await admin.get(`/api/v1/namespaces/${namespace}/pods/${name}`);
    if (pod.spec.nodeName || pod.status.conditions) return pod;
    await sleep(5);
  }
}

/** Claims of each kind: pinned by node affinity or by a label, free, and for one pod only. */
async function createClaims({ admin, name: namespace }: Cluster) {
  const inZone = {
    required: { nodeSelectorTerms: [{ matchExpressions: [{ key: ZONE, operator: 'In', values: [ZONES[0]] }] }] },
  };
  const kinds = {
    affine: { nodeAffinity: inZone },
    labelled: { labels: { [ZONE]: `${ZONES[1]}__${ZONES[2]}` } },
    free: {},
    other: {},
    exclusive: { accessModes: ['ReadWriteOncePod'] },
  };
  for (const [name, { labels, nodeAffinity, accessModes = ['ReadWriteMany'] }] of Object.entries(kinds)) {
    const [volumeName, storage] = [`${namespace}-${name}`, { storage: '1Gi' }];
    await admin.create('/api/v1/persistentvolumes', {
      metadata: { name: volumeName, labels },
      spec: { accessModes, nodeAffinity, capacity: storage, csi: { driver: DRIVER, volumeHandle: volumeName } },
    });
    await admin.create(`/api/v1/namespaces/${namespace}/persistentvolumeclaims`, {
      metadata: { name, annotations: { 'pv.kubernetes.io/bind-completed': 'yes' } },
      spec: { accessModes, volumeName, resources: { requests: storage } },
    });
  }
  return Object.keys(kinds);
}

/** Each node alone offers a resource of its name. Asking for it pins a pod without changing what spread counts. */
async function createNodes(cluster: Cluster, seed: number) {
  const { zoneKey, hostKey } = keysOf(cluster);
  const node = fc.record({
    labels: nodeLabels,
    taints: oneIn(2, taints),
    unschedulable: oneIn(10, fc.constant(true)),
    zone: fc.constantFrom(...ZONES, ...ZONES, undefined),
    size: fc.record({
      cpu: fc.constantFrom('4', '7910m', '16'),
      memory: fc.constantFrom('13Gi', '32G'),
      pods: fc.constantFrom('5', '30', '30'),
      'ephemeral-storage': fc.constantFrom('8Gi', '20Gi'),
      'nvidia.com/gpu': fc.constantFrom('0', '2'),
    }),
  });
  const create = async ({ labels, zone, size, ...spec }, index: number) => {
    const name = `${cluster.name}-${index}`;
    const allocatable = { ...size, [`pin.test/${name}`]: '1000' };
    const drivers = [{ name: DRIVER, nodeID: name, allocatable: { count: 1 + (index % 2) } }];
    await cluster.admin.create('/apis/storage.k8s.io/v1/csinodes', { metadata: { name }, spec: { drivers } });
    await cluster.admin.create('/api/v1/nodes', {
      metadata: {
        name,
        labels: { ...labels, [CLUSTER_LABEL]: cluster.name, [hostKey]: name, [zoneKey]: zone, [ZONE]: zone },
      },
      spec,
      status: { capacity: allocatable, allocatable },
    });
    return name;
  };
  return Promise.all(fc.sample(node, { seed, numRuns: 6, unbiased: true }).map(create));
}

function pinned({ metadata, spec }, name: string, node: string) {
  const pin = { name: 'pin', image: 'app', resources: { limits: { [`pin.test/${node}`]: '1' } } };
  return { metadata: { ...metadata, name }, spec: { ...spec, containers: [...spec.containers, pin] } };
}

describe.concurrent('the real scheduler', () => {
  test.for(SEEDS)('agrees on which pod fits which node, in world %i', async (seed, { cluster, expect }) => {
    const { admin, name } = cluster;
    const namespaces = [name, name, `${name}-other`];
    await admin.create('/api/v1/namespaces', { metadata: { name: namespaces[2], labels: { shared: 'yes' } } });
    await admin.create('/apis/node.k8s.io/v1/runtimeclasses', {
      metadata: { name },
      handler: 'kata',
      overhead: { podFixed: { cpu: '900m', memory: '1Gi' } },
    });
    const claims = await createClaims(cluster);
    const nodeNames = await createNodes(cluster, seed);
    const create = (pod) => admin.create(`/api/v1/namespaces/${pod.metadata.namespace}/pods`, pod);

    // These show that the scheduler knows of every node. They then stay as pods that are being deleted.
    const bound = [];
    for (const [index, node] of nodeNames.entries()) {
      const scout = {
        metadata: { namespace: name, labels: { app: 'a' } },
        spec: { containers: [], tolerations: [{ operator: 'Exists' }] },
      };
      const { metadata } = await create(pinned(scout, `scout-${index}`, node));
      await until('the node is known', async () => (await verdictOn(cluster, { metadata })).spec.nodeName);
      bound.push(apiPod.parse(await admin.delete(`${cluster.workloads.core}/pods/${metadata.name}`)));
    }
    const kube = connect(cluster);
    const [nodes, limits] = [await listNodes(kube), await listAttachLimits(kube)];
    const scalingData = {
      persistentVolumeClaims: await listPersistentVolumeClaims(kube),
      namespaces: await listNamespaces(kube),
    };

    const probes = fc.tuple(
      (seed % 3 === 0 ? spreadingPodsFor : podsFor)({ ...keysOf(cluster), namespaces, nodeNames, claims }),
      fc.constantFrom(...nodeNames),
      oneIn(8, fc.constant(name)),
    );
    const verdicts = [];
    for (const [index, [given, node, runtimeClassName]] of fc
      .sample(probes, { seed, numRuns: PROBES, unbiased: true })
      .entries()) {
      const volumes = given.metadata.namespace === name ? given.spec.volumes : undefined;
      const created = await create(
        pinned({ ...given, spec: { ...given.spec, volumes, runtimeClassName } }, `probe-${index}`, node),
      );
      const pod = apiPod.parse(created);
      const simulator = new SchedulingSimulator(
        [...bound, pod].map(({ requirements }) => requirements),
        scalingData,
      );
      const nodeInfos = nodes.map((each) => {
        const simulated = { ...each, attachLimits: limits.find((limit) => limit.node === each.name).limits };
        return simulator.add(
          simulated,
          bound.filter((other) => other.node === each.name),
          { open: true },
        );
      });
      const refusal = simulator.findRefusal(
        pod,
        nodeInfos.find((each) => each.node.name === node),
      );

      const judged = await verdictOn(cluster, created);
      const trace = `${JSON.stringify(created.spec)} on ${node}: ${refusal}; ${judged.status.conditions?.[0].message}`;
      expect(refusal ? undefined : node, trace).toBe(judged.spec.nodeName);
      expect(simulator.schedulePod(pod)?.node.name, trace).toBe(judged.spec.nodeName);
      verdicts.push(refusal?.split(' ').slice(0, 2).join(' '));
      if (judged.spec.nodeName) bound.push(apiPod.parse(judged));
      else await admin.delete(`/api/v1/namespaces/${pod.namespace}/pods/${pod.name}`, { gracePeriodSeconds: 0 });
    }

    await admin.delete(`/api/v1/namespaces/${namespaces[2]}/pods`, { gracePeriodSeconds: 0 });
    // A world in which nothing fits, or all for one reason, would prove nothing.
    expect(verdicts.filter((verdict) => !verdict).length).toBeGreaterThan(5);
    expect(new Set(verdicts).size).toBeGreaterThan(3);
  });

  test.for(SEEDS.slice(0, Math.ceil(SEEDS.length / 6)))(
    'binds the pods that pools scale up for, in world %i',
    async (seed, { cluster, expect }) => {
      const { zoneKey } = keysOf(cluster);
      const pools = [];
      for (const [index, zone] of ZONES.entries()) {
        const labels = { [zoneKey]: zone, tier: index === 0 ? 'db' : 'web' };
        const tags = Object.fromEntries(
          Object.entries(labels).map(([key, value]) => [`${TEMPLATE}/label/${key}`, value]),
        );
        // What an m5.large has for pods on EKS.
        const resources = { cpu: '1930m', memory: '6900Mi', pods: '29', 'ephemeral-storage': '17Gi' };
        pools.push((await pool(cluster, zone, 0, { zone: zone.at(-1), tags, node: { labels, resources } })).config);
      }
      cluster.configure({ scaling: true, pools });
      await cluster.workloads.create('DaemonSet', 'agent', 0);
      const vocabulary = {
        zoneKey,
        hostKey: 'kubernetes.io/hostname',
        namespaces: [cluster.name],
        nodeNames: ['none'],
        claims: [],
      };
      for (const [index, { metadata, spec }] of fc
        .sample(podsFor(vocabulary), { seed, numRuns: 30, unbiased: true })
        .entries()) {
        const own = (each) => ({ ...each, nodeAffinityPolicy: 'Honor' });
        const confined = {
          nodeSelector: { ...spec.nodeSelector, [CLUSTER_LABEL]: cluster.name },
          topologySpreadConstraints: spec.topologySpreadConstraints?.map(own),
        };
        const pod = { metadata: { ...metadata, name: `pod-${index}` }, spec: { ...spec, ...confined } };
        await verdictOn(cluster, await cluster.admin.create(`${cluster.workloads.core}/pods`, pod));
      }
      const unbound = async () => {
        const pods = await cluster.admin.list(
          `${cluster.workloads.core}/pods?fieldSelector=spec.nodeName=&labelSelector=app!=agent`,
        );
        return pods.map(({ metadata }) => `${cluster.name}/${metadata.name}`).sort();
      };

      // The scheduler takes pods in its own order and spreads them, so a pass may have to make up for that.
      const last = await until('no pool scales up and the scheduler is done', async () => {
        const plan = await planned(cluster, 'apply');
        const isOver = plan.having({ action: 'grow' }).length + plan.having({ reason: 'pod-fits' }).length === 0;
        return isOver && plan;
      });

      const hopeless = last.entries.filter(({ reason }) => reason === 'no-pool-fits').map(({ target }) => target);
      expect(await unbound()).toEqual(hopeless.sort());
      expect(hopeless.length).toBeLessThan(22);
    },
  );
});
