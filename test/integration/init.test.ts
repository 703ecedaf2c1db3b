import { readFileSync, writeFileSync } from 'node:fs';
import { describe } from 'vitest';
import { parse, stringify } from 'yaml';
import { parseConfig } from '../../lib/config/load.ts';
import type { Cluster } from '../sandbox/cluster.ts';
import { Driver } from '../sandbox/driver.ts';
import { isKubeWrite } from '../sandbox/kube/front.ts';
import { burst, pool, requesting } from '../sandbox/pools.ts';
import { credentialsFor, isAction, test } from './fixture.ts';

const ENABLED = 'k8s.io/cluster-autoscaler/enabled';
const AUTOSCALER = { name: 'own', image: 'registry.k8s.io/autoscaling/cluster-autoscaler:v1.34.0' };
const HANDLER = { name: 'own', image: 'public.ecr.aws/aws-ec2/aws-node-termination-handler:v1.25.0' };
const toVariables = (values: object) => Object.entries(values).map(([name, value]) => ({ name, value }));

function install({ workloads }: Cluster, kind: string, name: string, ...containers: object[]) {
  return workloads.create(kind, name, 0, { spec: { containers } });
}

/** Gives the caller the rights that the manual asks for, or some of them, and no others. */
async function grant({ name, admin, sandbox }: Cluster, listed = ['deployments', 'daemonsets']) {
  const header = { apiVersion: 'rbac.authorization.k8s.io/v1', metadata: { name: `${name}-init` } };
  const rules = [
    { apiGroups: ['apps'], resources: listed, verbs: ['list'] },
    { apiGroups: [''], resources: ['configmaps'], verbs: ['get'] },
  ];
  const roleRef = { kind: 'ClusterRole', name: `${name}-init` };
  await admin.applyRbac([
    { ...header, kind: 'ClusterRole', rules },
    { ...header, kind: 'ClusterRoleBinding', roleRef, subjects: [{ kind: 'Group', name }] },
  ]);
  sandbox.controlPlane.webhook.clusters.set(name, name);
}

async function runInit(cluster: Cluster, ...args: string[]) {
  const result = await cluster.cli(['init', '--force', '--cluster', cluster.name, ...args]);
  if (result.code !== 0) throw new Error(result.stderr);
  const text = readFileSync(cluster.configFile, 'utf8');
  return { ...result, text, entry: parse(text).clusters[0] };
}

describe.concurrent('init', () => {
  test('carries over what both programs and the priority expander are given', async ({ cluster, expect }) => {
    const { name, admin, machines, workloads, sandbox } = cluster;
    const tags = { [ENABLED]: 'true', [`k8s.io/cluster-autoscaler/${name}`]: 'owned' };
    for (const nodeGroup of [
      'general-20270104093012',
      'general-20270301120000',
      'general-spot-20270104093012345600000001',
    ])
      await machines.group(0, { name: `eks-${nodeGroup}-${name}`, tags: { ...tags, 'eks:nodegroup-name': nodeGroup } });
    await machines.group(0, { name: `${name}-fixed-20270104093012` });
    await machines.group(0, { name: `${name}-untagged`, input: { Tags: [] } });
    await sandbox.moto.autoScaling.putLifecycleHook({
      AutoScalingGroupName: `${name}-untagged`,
      LifecycleHookName: 'nth-drain',
      LifecycleTransition: 'autoscaling:EC2_INSTANCE_TERMINATING',
    });
    const configMaps = {
      'cluster-autoscaler-priority-expander': { priorities: '10:\n  - .*\n50:\n  - .*spot.*\n  - "(\\n\\e[2J"' },
      shared: { CORDON_ONLY: 'false', ENABLE_REBALANCE_DRAINING: 'true', until: '900' },
    };
    for (const [key, data] of Object.entries(configMaps))
      await admin.create(`${workloads.core}/configmaps`, { metadata: { name: key }, data });
    await install(
      cluster,
      'Deployment',
      'cluster-autoscaler',
      { name: 'sidecar', image: 'proxy' },
      {
        ...AUTOSCALER,
        command: [
          './cluster-autoscaler',
          '--namespace=$(OWN)',
          '--expander=priority,least-waste',
          `--nodes=1:4:${name}-untagged`,
        ],
        args: [
          `--node-group-auto-discovery=asg:tag=${ENABLED},k8s.io/cluster-autoscaler/$(CLUSTER)`,
          '--scale-down-unneeded-time',
          '5m0s',
          '--max-graceful-termination-sec=60',
        ],
        env: [
          ...toVariables({ CLUSTER: name }),
          { name: 'OWN', valueFrom: { fieldRef: { fieldPath: 'metadata.namespace' } } },
        ],
      },
    );
    await install(cluster, 'Deployment', 'handler', {
      ...HANDLER,
      envFrom: [{ configMapRef: { name: 'shared' } }, { secretRef: { name: 'more' } }],
      env: [
        ...toVariables({ ENABLE_SQS_TERMINATION_DRAINING: 'true', WEBHOOK_URL: 'https://hooks.invalid/hush' }),
        { name: 'HEARTBEAT_UNTIL', valueFrom: { configMapKeyRef: { name: 'shared', key: 'until' } } },
        { name: 'WEBHOOK_HEADERS', valueFrom: { secretKeyRef: { name: 'hook', key: 'headers' } } },
      ],
    });
    await grant(cluster);

    const { entry, text, stdout } = await runInit(cluster);
    const json = await runInit(cluster, '-o', 'json');

    expect(entry).toEqual({
      name,
      provision: { accessEntry: true },
      interruptions: { policies: { rebalance: 'drain' }, hookDeadline: '15m' },
      scaling: { enabled: true, discover: true, expander: 'least-waste', balance: false, scaleDown: { after: '5m' } },
      pools: [
        { name: `${name}-fixed`, autoScalingGroup: `${name}-fixed-*`, scaling: false },
        { name: `${name}-untagged`, autoScalingGroup: `${name}-untagged`, min: 1, max: 4, priority: 10 },
        { name: 'general', nodeGroup: 'general-20*', priority: 10 },
        { name: 'general-spot', nodeGroup: 'general-spot-*', priority: 50 },
      ],
    });
    expect(parseConfig(text, 'init').clusters[0].mode).toBe('observe');
    for (const printed of [text, stdout, json.stdout]) {
      for (const listed of [
        '--max-graceful-termination-sec',
        'WEBHOOK_URL',
        'WEBHOOK_HEADERS',
        'nth-drain',
        'from a Secret',
        '\\u001b[2J',
      ])
        expect(printed).toContain(listed);
      expect([printed.includes('hush'), printed.includes('\x1b')]).toEqual([false, false]);
    }
    expect(json.json()).toMatchObject({ clusters: [name], findings: [{ cluster: name }] });
    expect(json.json().findings[0].carried).toContainEqual({
      source: `Cluster Autoscaler (${name}/cluster-autoscaler)`,
      setting: '--scale-down-unneeded-time',
      key: 'scaling.scaleDown.after',
      value: '5m',
    });
    expect(cluster.kube.calls.filter((call) => isKubeWrite(call) || call.path.includes('secrets'))).toEqual([]);
  });

  test('reads a DaemonSet, says what it may not read, and leaves the ConfigMap of an expander that is off', async ({
    cluster,
    expect,
  }) => {
    await install(cluster, 'DaemonSet', 'handler', {
      ...HANDLER,
      env: toVariables({ ENABLE_REBALANCE_MONITORING: 'true' }),
    });
    await install(cluster, 'Deployment', 'scaler', { ...AUTOSCALER, args: ['--scan-interval=30s'] });

    await grant(cluster, ['daemonsets']);
    const partial = await runInit(cluster);
    await grant(cluster);
    const { entry } = await runInit(cluster);

    expect([partial.entry.interruptions, partial.entry.scaling]).toEqual([
      { policies: { rebalance: 'cordon' } },
      undefined,
    ]);
    for (const printed of [partial.text, partial.stdout])
      expect(printed).toContain('deployments could not be listed (403');
    expect(entry.scaling.interval).toBe('30s');
    expect(cluster.kube.calls.filter(({ path }) => path.includes('configmaps'))).toEqual([]);
  });

  test.for([
    ['hangs', ({ kube }) => kube.inject(() => true, 'hang'), /API could not be read \(GET \/version got no answer/],
    [
      'does not know the caller',
      ({ kube }) => kube.inject(() => true, { status: 401, body: '' }),
      /know your identity/,
    ],
    [
      'cannot be described',
      ({ aws }) => aws.inject(isAction('DescribeCluster'), { status: 403, body: '{}' }),
      /authentication mode could not/,
    ],
  ])('gives a cluster that %s its pools and a note', async ([, spoil, note], { cluster, expect }) => {
    await cluster.machines.group(0);
    spoil(cluster);

    const { entry, text, stdout } = await runInit(cluster);

    expect(entry.pools).toMatchObject([{ autoScalingGroup: `${cluster.name}-general` }]);
    for (const printed of [text, stdout]) expect(printed).toMatch(note);
  });

  test('writes a file that, once it enforces, follows a group to its next name', async ({ cluster, expect }) => {
    const [blue, green] = ['web-20270104093012', 'web-20270301120000'];
    const tags = { [ENABLED]: 'true', [`k8s.io/cluster-autoscaler/${cluster.name}`]: 'owned' };
    await pool(cluster, blue, 0, { tags });
    await pool(cluster, 'web-spot-20270104093012', 0);
    await install(cluster, 'Deployment', 'scaler', {
      ...AUTOSCALER,
      args: [`--node-group-auto-discovery=asg:tag=${ENABLED}`],
    });
    const { text } = await runInit(cluster);
    writeFileSync(cluster.configFile, text.replace('\nmode: observe', '\nmode: enforce'));
    await cluster.admin.delete(`/apis/apps/v1/namespaces/${cluster.name}/deployments/scaler`);
    await cluster.sandbox.moto.autoScaling.deleteAutoScalingGroup({ AutoScalingGroupName: `${cluster.name}-${blue}` });
    const next = await pool(cluster, green, 0);
    await burst(cluster, 'shop', 1, requesting({ cpu: '1' }));
    await cluster.grant();

    await new Driver(cluster).until('green has grown', async () => (await next.desired()) === 1);

    expect((await cluster.machines.describeGroup({ group: `${cluster.name}-web-spot-20270104093012` })).desired).toBe(
      0,
    );
  });

  test('goes by a kubeconfig, for one cluster', async ({ cluster, other, expect }) => {
    await install(cluster, 'Deployment', 'scaler', { ...AUTOSCALER, args: ['--scan-interval=30s'] });
    const token = (await credentialsFor(cluster).authorize(Date.now())).headers.Authorization.replace('Bearer ', '');
    cluster.kube.inject((call) => call.token !== token, { status: 401, body: '' });
    const file = `${cluster.configFile}.kube`;
    const kubeconfig = {
      clusters: [
        { name: 'it', cluster: { server: cluster.kube.url, 'certificate-authority-data': btoa(cluster.kube.ca) } },
      ],
      users: [{ name: 'me', user: { token } }],
      contexts: [{ name: 'mine', context: { cluster: 'it', user: 'me' } }],
    };
    writeFileSync(file, stringify(kubeconfig));
    const flags = ['--kubeconfig', file, '--context', 'mine'];

    expect((await runInit(cluster, ...flags)).entry.scaling.interval).toBe('30s');
    expect(await cluster.cli(['init', '--force', ...flags])).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(new RegExp(`Choose it with --cluster: .*${other.name}`)),
    });
  });
});
