import { ACCOUNT, NODE_TEMPLATE } from './aws/moto.ts';
import type { Cluster } from './cluster.ts';
import { CLUSTER_LABEL } from './kube/workloads.ts';
import type { GroupOptions } from './machines.ts';
import { until } from './until.ts';

export const TEMPLATE = 'k8s.io/cluster-autoscaler/node-template';

/** Scale-down without any of the waits. */
export const AT_ONCE = { after: '0s', delayAfterScaleUp: '0s' };

/** A group that mixes spot with on demand cannot launch directly, and so has its size set. */
export const MIXED = {
  LaunchTemplate: undefined,
  MixedInstancesPolicy: {
    LaunchTemplate: {
      LaunchTemplateSpecification: { LaunchTemplateName: 'node', Version: '1' },
      Overrides: [{ InstanceType: 'm5.large' }],
    },
    InstancesDistribution: { OnDemandBaseCapacity: 1, OnDemandPercentageAboveBaseCapacity: 0 },
  },
};

/** A group of m5.large whose tags tell of the label that the sandbox's pods select. */
export async function pool(cluster: Cluster, name: string, size: number, options: GroupOptions = {}) {
  const group = `${cluster.name}-${name}`;
  const tags = { [`${TEMPLATE}/label/${CLUSTER_LABEL}`]: cluster.name, ...options.tags };
  const machines = await cluster.machines.group(size, { ...options, name: group, tags });
  return {
    group,
    machines,
    config: { name, autoScalingGroup: group },
    desired: async () =>
      cluster.aws.launches.desiredOf(group) ?? (await cluster.machines.describeGroup({ group })).desired,
    /** Its bounds and tags, or undefined once it is deleted. */
    described: async () => {
      const { MinSize: min, Tags } = (await cluster.machines.rawGroup(group)) ?? {};
      return Tags && { min, tags: Object.fromEntries(Tags.map(({ Key, Value }) => [Key, Value])) };
    },
    members: async () => (await cluster.machines.describeGroup({ group })).members,
  };
}

/** A managed node group, with the group that EKS would have made for it. */
export async function managedPool(cluster: Cluster, name: string, size: number, tags = {}) {
  const behind = await pool(cluster, `eks-${name}`, size, {
    tags: { 'eks:nodegroup-name': name, 'eks:cluster-name': cluster.name, ...discoveryTags(cluster) },
    input: { MinSize: size },
  });
  const { eks } = cluster.sandbox.moto;
  const names = { clusterName: cluster.name, nodegroupName: name };
  await eks.createNodegroup({ ...names, nodeRole: `arn:aws:iam::${ACCOUNT}:role/node`, subnets: ['subnet-1'], tags });
  cluster.aws.nodeGroups.set(name, { resources: { autoScalingGroups: [{ name: behind.group }] } });
  const exists = async () => (await eks.listNodegroups(names)).nodegroups.includes(name);
  return { ...behind, config: { name, nodeGroup: name }, exists };
}

/** A pool that follows the latest version of a template of its own. */
export async function rolledPool(cluster: Cluster, name: string, size: number, input = {}) {
  const { ec2, inTurn } = cluster.sandbox.moto;
  const template = { LaunchTemplateName: `${cluster.name}-${name}` };
  const LaunchTemplateData = NODE_TEMPLATE;
  await inTurn(() => ec2.createLaunchTemplate({ ...template, LaunchTemplateData }));
  const made = await pool(cluster, name, size, {
    input: { LaunchTemplate: { ...template, Version: '$Latest' }, ...input },
  });
  return {
    ...made,
    newVersion: () => inTurn(() => ec2.createLaunchTemplateVersion({ ...template, LaunchTemplateData })),
    versions: async () => (await made.members()).map((id) => cluster.aws.launches.versions.get(id)),
  };
}

/** Replicas under a budget that lets one go at a time. `fewest` says how low they ever fell. */
export async function guardedService(cluster: Cluster, replicas: number, options = {}) {
  const { workloads, admin } = cluster;
  await workloads.controller('Deployment', 'web', replicas, { startupSeconds: 1, ...options });
  await workloads.budget('web', { minAvailable: replicas - 1 });
  const { metadata, items } = await admin.get(`${workloads.core}/pods?labelSelector=app=web`);
  return {
    nodes: async () => new Set((await workloads.running('web')).map(({ spec }) => spec.nodeName)),
    async fewest() {
      await until('every replica runs', async () => (await workloads.running('web')).length === replicas);
      const running = new Set(items.map((pod) => pod.metadata.uid));
      const counts = (
        await admin.changes(`${workloads.core}/pods?labelSelector=app=web`, metadata.resourceVersion)
      ).map(({ type, object }) => {
        const serves = type !== 'DELETED' && object.status.phase === 'Running' && !object.metadata.deletionTimestamp;
        running[serves ? 'add' : 'delete'](object.metadata.uid);
        return running.size;
      });
      return Math.min(...counts);
    },
  };
}

export function discoveryTags({ name }: Cluster) {
  return { 'k8s.io/cluster-autoscaler/enabled': 'true', [`k8s.io/cluster-autoscaler/${name}`]: 'owned' };
}

export const requesting = (requests: object, spec = {}) => ({
  spec: { containers: [{ name: 'app', image: 'app', resources: { requests } }], ...spec },
});

/** A Deployment, once the scheduler has bound or refused each of its pods. */
export async function burst(cluster: Cluster, name: string, replicas: number, options = requesting({ cpu: '1500m' })) {
  await cluster.workloads.create('Deployment', name, replicas, options);
  await until(`the scheduler has seen ${name}`, async () => {
    const pods = await cluster.admin.list(`${cluster.workloads.core}/pods?labelSelector=app=${name}`);
    return pods.filter(({ status }) => status.conditions).length === replicas;
  });
}

/** Runs a command, and gives the lines of its plan that have all the given fields. */
export async function planned(cluster: Cluster, ...args: string[]) {
  const result = await cluster.cli([...args, '-o', 'json']);
  if (!result.stdout) throw new Error(result.stderr);
  const { entries } = result.json();
  const having = (fields: object) =>
    entries.filter((entry) => Object.entries(fields).every(([key, value]) => entry[key] === value));
  return { code: result.code, entries, having };
}

/** EC2 tells launches apart by the second. */
export const nextSecond = () => {
  const second = Math.floor(Date.now() / 1000);
  return until('the next second', () => Math.floor(Date.now() / 1000) > second);
};

/** A pass gives EC2's status four seconds, and a search or a fit can hold up the test's process, and so its AWS, for longer. */
export const WITHOUT_POLLING = { interruptions: { policies: { statusCheck: 'ignore', maintenance: 'ignore' } } };
