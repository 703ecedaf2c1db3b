import type { Cluster } from '../sandbox/cluster.ts';
import { CLUSTER_LABEL } from '../sandbox/kube/workloads.ts';
import type { GroupOptions } from '../sandbox/machines.ts';
import { until } from '../sandbox/until.ts';

export const TEMPLATE = 'k8s.io/cluster-autoscaler/node-template';

/** Scale-down without any of the waits. */
export const AT_ONCE = { after: '0s', delayAfterScaleUp: '0s' };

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
    members: async () => (await cluster.machines.describeGroup({ group })).members,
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
