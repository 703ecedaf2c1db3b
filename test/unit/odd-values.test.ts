import fc from 'fast-check';
import { expect, test } from 'vitest';
import { encodeRecord } from '../../lib/cluster/formats/drain-record.ts';
import { encodePoolState } from '../../lib/cluster/formats/pool-state.ts';
import { decodeSnapshot, encodeSnapshot } from '../../lib/cluster/snapshot.ts';
import { summarizeState } from '../../lib/controllers/observe/stored.ts';
import { decideIntake } from '../../lib/interruption/intake.ts';
import { listAutoscalers } from '../../lib/kube/autoscalers.ts';
import { listAttachLimits, listPersistentVolumeClaims } from '../../lib/kube/claims.ts';
import { Kube } from '../../lib/kube/client.ts';
import { listNodes } from '../../lib/kube/nodes.ts';
import { listPods } from '../../lib/kube/pods.ts';
import { hasInstanceTargets } from '../../lib/kube/services.ts';
import { toStateKey } from '../../lib/kube/state.ts';
import { listDaemons, listNamespaces, listPodDisruptionBudgets } from '../../lib/kube/workloads.ts';
import { planPools } from '../../lib/planner/planner.ts';
import { previewAll } from '../../lib/planner/preview.ts';
import { DAY, formatTime } from '../../lib/primitives/time.ts';
import { summarizeCluster } from '../../lib/report/status.ts';
import { event, NOW, SEED } from './builders.ts';
import { World } from './world.ts';

const CA = 'cluster-autoscaler.kubernetes.io';
const TAG = 'k8s.io/cluster-autoscaler/node-template';
const [EARLIER, LATER] = [formatTime(NOW - DAY), formatTime(NOW + DAY)];

const TEXTS = [
  ...['', ' ', 'true', 'null', '{}', '[]', '{"version":1}', '{"version":2}', 'constructor', '__proto__', 'toString'],
  ...['-1', '0', '1e400', '9'.repeat(10), '9'.repeat(400), '9999999999h', '1e30Ei', 'NaN', '\u0000\u001b[2J', '\ud800'],
  ...['0000-01-01T00:00:00Z', '9999-12-31T23:59:59Z', '10000-01-01T00:00:00Z', '-0001-12-31T23:00:00Z', LATER],
  ...[`${TAG}/resources/constructor`, `${TAG}/label/__proto__`],
];
const NUMBERS = [0, -1, 2 ** 31 - 1, -(2 ** 31), 2 ** 53 - 1, 2 ** 63];

const requests = { cpu: '100m', memory: '1Gi' };
const term = {
  topologyKey: 'kubernetes.io/hostname',
  namespaces: ['odd'],
  labelSelector: { matchLabels: { app: 'odd' } },
};
const spec = {
  priority: 1,
  terminationGracePeriodSeconds: 30,
  schedulerName: 'default-scheduler',
  nodeSelector: { pool: 'odd' },
  tolerations: [{ key: 'pool', operator: 'Equal', value: 'odd', effect: 'NoSchedule' }],
  containers: [
    {
      name: 'app',
      image: 'app',
      resources: { requests, limits: requests },
      ports: [{ containerPort: 80, hostPort: 80 }],
    },
  ],
  overhead: requests,
  volumes: [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }],
  topologySpreadConstraints: [{ ...term, maxSkew: 1, minDomains: 1, whenUnsatisfiable: 'DoNotSchedule' }],
  affinity: {
    podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [term] },
    nodeAffinity: {
      requiredDuringSchedulingIgnoredDuringExecution: {
        nodeSelectorTerms: [{ matchExpressions: [{ key: 'pool', operator: 'In', values: ['odd'] }] }],
      },
    },
  },
};
const named = (name: string, more = {}) => ({ namespace: 'odd', name, uid: name, resourceVersion: '1', ...more });
const apiPod = (name: string, nodeName?: string, more = {}) => ({
  metadata: named(name, {
    labels: { app: 'odd' },
    annotations: {
      [`${CA}/pod-scale-up-delay`]: '1s',
      [`${CA}/safe-to-evict`]: 'true',
      'karpenter.sh/do-not-disrupt': 'false',
    },
    ownerReferences: [{ kind: 'ReplicaSet', controller: true }],
    managedFields: [{ manager: 'kubelet', fieldsV1: { 'f:status': {} } }],
    ...more,
  }),
  spec: { ...spec, ...(nodeName && { nodeName }) },
  status: {
    phase: 'Pending',
    conditions: [
      {
        type: 'PodScheduled',
        status: String(nodeName ? 'True' : 'False'),
        reason: 'Unschedulable',
        lastTransitionTime: EARLIER,
      },
    ],
  },
});
const size = { cpu: '4', memory: '16Gi', pods: '110', 'example.com/fpga': '1' };
const apiNode = (name: string, id: string, annotations = {}) => ({
  metadata: named(name, { labels: { pool: 'odd', 'eks.amazonaws.com/compute-type': 'ec2' }, annotations }),
  spec: {
    providerID: `aws:///us-east-1a/${id}`,
    taints: [
      { key: 'pool', value: 'odd', effect: 'NoSchedule' },
      { key: 'poolkeeper.dev/unneeded', value: '1772366400', effect: 'PreferNoSchedule' },
    ],
  },
  status: {
    capacity: size,
    allocatable: size,
    conditions: [{ type: 'Ready', status: 'True', lastTransitionTime: EARLIER }],
  },
});

/** One pool with all that others can write about it. Under `stored` are the texts that hold JSON, which may hold anything. */
const SOUND = JSON.stringify({
  pods: [apiPod('pending'), apiPod('running', 'idle'), apiPod('stopping', 'draining', { deletionTimestamp: LATER })],
  nodes: [apiNode('idle', 'i-1', { [`${CA}/scale-down-disabled`]: 'false' }), apiNode('draining', 'i-2')],
  daemonsets: [{ metadata: named('agent'), spec: { template: { metadata: { labels: { app: 'agent' } }, spec } } }],
  deployments: [{ metadata: named('web'), spec: { template: { spec } } }],
  poddisruptionbudgets: [
    { metadata: named('odd'), spec: { selector: term.labelSelector }, status: { disruptionsAllowed: 1 } },
  ],
  namespaces: [
    { metadata: { name: 'odd', labels: { team: 'odd' }, annotations: { 'poolkeeper.dev/do-not-disrupt': 'false' } } },
  ],
  services: [{ metadata: { annotations: { note: 'odd' } }, spec: { ports: [{ nodePort: 30_000 }] } }],
  persistentvolumeclaims: [{ metadata: named('data'), spec: { volumeName: 'data', accessModes: ['ReadWriteOnce'] } }],
  persistentvolumes: [
    {
      metadata: named('data', { labels: { 'topology.kubernetes.io/zone': 'us-east-1a' } }),
      spec: { csi: { driver: 'ebs' } },
    },
  ],
  csinodes: [{ metadata: { name: 'idle' }, spec: { drivers: [{ name: 'ebs', allocatable: { count: 25 } }] } }],
  tags: {
    [`${TAG}/label/pool`]: 'odd',
    [`${TAG}/taint/pool`]: 'odd:NoSchedule',
    [`${TAG}/resources/cpu`]: '4',
    [`${TAG}/resources/example.com/fpga`]: '1',
    [`${TAG}/autoscaling-options/scaledownunneededtime`]: '1m',
    [`${TAG}/autoscaling-options/scaledownutilizationthreshold`]: '0.5',
  },
  stored: {
    drain: {
      ...{ version: 1, phase: 'draining', step: 1, due: EARLIER, instanceId: 'i-2', launchedAt: EARLIER, group: 'odd' },
      ...{ cordonedAt: EARLIER, evictingSince: EARLIER, removal: { floor: 0, pods: [], evictedAt: EARLIER } },
      causes: [{ reason: 'scale-down', policy: 'remove', since: EARLIER, deadline: LATER, expiresAt: LATER }],
      hooks: [{ name: 'poolkeeper-1', group: 'odd', since: EARLIER, heartbeatAt: EARLIER }],
    },
    state: {
      ...{
        version: 1,
        writtenAt: EARLIER,
        scaledUpAt: EARLIER,
        scalingUpSince: EARLIER,
        scaledDownAt: EARLIER,
        undoneAt: EARLIER,
      },
      ...{
        shortSince: EARLIER,
        refusedAt: EARLIER,
        unregistered: [{ id: 'i-9', since: EARLIER }],
        sleep: { min: 0, reverts: 0 },
      },
      backoff: { failedAt: EARLIER, until: EARLIER, cause: 'none' },
      scaleInProtection: { since: EARLIER, members: 'only', ids: ['i-1'] },
    },
    awake: { version: 1, owner: 'poolkeeper', min: 0, desired: 2 },
    saved: { version: 1, owner: 'poolkeeper', min: 1 },
  },
});

/** The mappings whose keys are others' to choose. */
const OPEN = /^(labels|annotations|matchLabels|nodeSelector|requests|limits|overhead|capacity|allocatable|tags)$/;

/** Every change of one value or key, within the types that the API server and AWS enforce. */
function changesOf(value, path: string[] = []) {
  const isStored = path[0] === 'stored' && path.length > 1;
  if (typeof value !== 'object') {
    const odd = isStored ? [...TEXTS, ...NUMBERS, null, {}] : ({ string: TEXTS, number: NUMBERS }[typeof value] ?? []);
    return odd.map((to) => ({ path, to }));
  }
  const isOpen = OPEN.test(path.at(-1)) && path[0] !== 'csinodes';
  return [
    ...(isStored && path.length === 2 ? TEXTS.map((to) => ({ path, to })) : []),
    ...Object.entries(value).flatMap(([key, inner]) => [
      ...changesOf(inner, [...path, key]),
      ...(isOpen ? TEXTS.map((as) => ({ path: [...path, as], to: inner })) : []),
    ]),
  ];
}

/** Reads and decides as a pass does, and returns the lines about all but the odd pool. */
async function passWith(changes) {
  const outside = JSON.parse(SOUND);
  for (const { path, to } of changes) {
    const holder = path.slice(0, -1).reduce((within, key) => within?.[key], outside);
    if (holder && typeof holder === 'object')
      Object.defineProperty(holder, path.at(-1), { value: to, enumerable: true, writable: true, configurable: true });
  }
  const textOf = (name: string) =>
    typeof outside.stored[name] === 'string' ? outside.stored[name] : JSON.stringify(outside.stored[name]);
  outside.nodes[1].metadata.annotations['poolkeeper.dev/drain'] = textOf('drain');
  // Only the API server writes this.
  for (const { metadata } of [...outside.pods, ...outside.nodes]) metadata.creationTimestamp = EARLIER;
  const documents = {
    '/apis/policy': { versions: [{ groupVersion: 'policy/v1' }] },
    '/apis/policy/v1': { resources: [{ name: 'poddisruptionbudgets', kind: 'PodDisruptionBudget', namespaced: true }] },
  };
  const send = async ({ path }) =>
    JSON.stringify(documents[path] ?? { items: outside[path.split('/').at(-1)] ?? [], metadata: {} });
  const kube = new Kube({ send }, new AbortController().signal);

  const world = new World({ scaleDown: { after: '0s', delayAfterScaleUp: '0s' } });
  const tags = { ...outside.tags, 'poolkeeper.dev/awake': textOf('awake'), 'poolkeeper.dev/saved': textOf('saved') };
  const state = textOf('state');
  world.pool('odd', { group: { tags }, facts: { state }, resource: { state, saved: textOf('saved') } });
  for (const _ of outside.nodes) world.instance('odd');
  for (const pool of ['short', 'roomy'])
    world.pool(pool, { labels: { pool }, taints: [{ key: pool, effect: 'NoSchedule' }] });
  const within = (pool: string) => ({
    spec: { nodeSelector: { pool }, tolerations: [{ key: pool, operator: 'Exists' }] },
  });
  world.pods(2, { cpu: '3' }, within('short'));
  for (const cpu of ['3', '3', '3', '0'])
    if (cpu === '0') world.node('roomy');
    else world.pods(1, { cpu }, { on: world.node('roomy'), ...within('roomy') });

  const { snapshot, scalingData, config } = world;
  const nodes = await listNodes(kube);
  snapshot.nodes.push(...nodes);
  snapshot.pods.push(...(await listPods(kube)));
  Object.assign(scalingData, {
    daemons: await listDaemons(kube),
    podDisruptionBudgets: await listPodDisruptionBudgets(kube),
    namespaces: await listNamespaces(kube),
    persistentVolumeClaims: await listPersistentVolumeClaims(kube),
    attachLimits: await listAttachLimits(kube),
    autoscalers: await listAutoscalers(kube),
  });
  const stored = summarizeState({ [toStateKey('odd')]: state }, snapshot.groups, config);
  Object.assign(snapshot, { scalingData, stored, hasInstanceTargets: await hasInstanceTargets(kube) });

  // All that a pass writes has to be writable, and all that is recorded has to open again.
  const plan = planPools(snapshot, config, NOW);
  for (const { pool, change } of plan.scaling) encodePoolState({ ...pool.scaling.state, ...change });
  for (const { record } of plan.nodes) if (record) encodeRecord(record);
  const entries = previewAll(decodeSnapshot(encodeSnapshot(snapshot), 'The snapshot'), config, NOW);
  summarizeCluster(snapshot, config, entries, NOW);

  const arrival = { instance: snapshot.instances[1], events: [event('spot-interruption', { instanceId: 'i-2' })] };
  const { node, refusal } = decideIntake(arrival, nodes[1], config, NOW);
  const isWarnable = nodes[1].compute === 'ec2' && !refusal?.message.includes('has format version');
  return {
    rest: entries.filter(({ pool }) => pool === 'short' || pool === 'roomy'),
    isWarningLost: isWarnable && !(node.unschedulable && node.drain.includes('spot-interruption')),
  };
}

test('odd values in any field that comes from outside hold only their own pod, node or pool', async () => {
  const before = await passWith([]);
  expect(before.rest.map(({ action }) => action)).toEqual(expect.arrayContaining(['grow', 'cordon']));
  expect(before.isWarningLost).toBe(false);
  const all = changesOf(JSON.parse(SOUND));
  const change = fc.nat(all.length - 1).map((index) => all[index]);
  await fc.assert(
    fc.asyncProperty(fc.noBias(fc.array(change, { minLength: 1, maxLength: 12 })), async (changes) => {
      expect(await passWith(changes)).toEqual(before);
    }),
    { ...SEED, numRuns: Number(process.env.WORLDS ?? 500) },
  );
});
