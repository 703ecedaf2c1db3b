import { parse } from 'yaml';
import { sumBy } from '../../../lib/primitives/collections.ts';
import { readDocumented } from '../../sandbox/aws/iam/roles.ts';
import { awsEnvironment, KEYS } from '../../sandbox/aws/moto.ts';
import type { Cluster } from '../../sandbox/cluster.ts';
import { WITHOUT_POLLING } from '../../sandbox/pools.ts';
import { getInstanceType } from '../cost/instance-types.ts';
import { createGroup, setPrices } from '../cost/pools.ts';
import { createAtPeak, scaleToTrough } from '../cost/replica-sets.ts';
import { Trial } from '../cost/trial.ts';
import type { Workload } from '../cost/workloads.ts';

/** Runs a command with no configuration, and with only the rights that the manual lists for cost. */
export async function runAsNewcomer(cluster: Cluster, args: string[]) {
  const { admin, name, sandbox } = cluster;
  const [role, group] = [parse(readDocumented('### For cost', 'yaml')), `${name}-newcomers`];
  const binding = {
    apiVersion: role.apiVersion,
    kind: 'ClusterRoleBinding',
    metadata: { name: group },
    roleRef: { kind: role.kind, name: role.metadata.name },
    subjects: [{ kind: 'Group', name: group }],
  };
  await admin.applyRbac([role, binding]);
  const { clusters } = sandbox.controlPlane.webhook;
  const before = clusters.get(name);
  clusters.set(name, group);
  const env = { ...awsEnvironment(cluster.aws.url, KEYS.newcomer), POOLKEEPER_CONFIG: undefined };
  return cluster.cli(args, { env, cwd: sandbox.processes.folder }).finally(() => clusters.set(name, before));
}

/** A cluster of fixed size in its trough, as a team has before it adopts Poolkeeper. `sizes` are by instance type. */
export async function buildFixedCluster(cluster: Cluster, workload: Workload, sizes: Record<string, number>) {
  const trial = new Trial(cluster, workload, { arrival: 'together' });
  // The sandbox's nodes have a size only for these.
  cluster.aws.prices.onDemand.clear();
  setPrices(cluster, workload.zones);
  for (const [type, size] of Object.entries(sizes)) {
    const { group } = await createGroup(cluster, workload, { name: type, type });
    for (const [index, zone] of workload.zones.entries()) {
      const count = Math.ceil((size - index) / workload.zones.length);
      if (count > 0) await cluster.machines.launch(group, zone, count);
    }
  }
  await createAtPeak(cluster, workload);
  await trial.settle('peak');
  await scaleToTrough(cluster, workload);
  await trial.settle('trough');
  return trial;
}

/** Asks what a scenario would cost, sets what the answer says, and runs the cluster to rest. */
export async function adopt(cluster: Cluster, trial: Trial, scenario: string) {
  const asked = await runAsNewcomer(cluster, ['cost', '--cluster', cluster.name, '-o', 'json']);
  if (asked.code !== 0) throw new Error(asked.stdout + asked.stderr);
  const [before] = asked.json().clusters;
  const promised = before.scenarios.find(({ name }) => name === scenario);
  cluster.writeConfig({
    mode: 'observe',
    clusters: [{ name: cluster.name, ...WITHOUT_POLLING, ...promised.settings }],
  });
  await cluster.grant();
  const outcome = await trial.runToRest('trough');
  return { before, promised, outcome, hourly: sumBy(outcome.instances, ({ price }) => price) };
}

/** Two groups that each have three quarters of what the peak requests of its scarcer resource, and two that are empty. */
export function sizeForPeak({ replicaSets }: Workload, types: string[]) {
  const count = ({ allocatable }) =>
    Math.max(...['cpu', 'memory'].map((key) => sumBy(replicaSets, (set) => set[key] * set.peak) / allocatable[key]));
  return Object.fromEntries(
    types.map((type, index) => [type, index < 2 ? Math.ceil(0.75 * count(getInstanceType(type))) : 0]),
  );
}
