import { HOSTNAME_LABEL, ZONE_LABEL } from '../../../lib/cluster/selector.ts';
import type { Cluster } from '../../sandbox/cluster.ts';
import { requesting } from '../../sandbox/pools.ts';
import { affinity, spreadOver } from '../../unit/world.ts';
import type { Requests } from './instance-types.ts';
import type { Workload } from './workloads.ts';

const CONSTRAINTS = {
  'zone spread': (app: string) => spreadOver(ZONE_LABEL, app).spec,
  'host anti-affinity': (app: string) => affinity('podAntiAffinity', HOSTNAME_LABEL, app).spec,
};
const DAEMON = { priorityClassName: 'system-node-critical', tolerations: [{ operator: 'Exists' }] };

export const toQuantities = ({ cpu, memory }: Requests) => ({ cpu: `${cpu}m`, memory: `${memory}Mi` });

/** A ReplicaSet goes by its place in the workload, since the name in a file need not be one that Kubernetes takes. */
export const nameApp = (index: number) => `app-${index}`;

export async function createAtPeak({ workloads }: Cluster, { daemons, replicaSets }: Workload) {
  for (const daemon of daemons)
    await workloads.create('DaemonSet', daemon.name, 0, requesting(toQuantities(daemon), DAEMON));
  for (const [index, set] of replicaSets.entries()) {
    const spec = CONSTRAINTS[set.constraint]?.(nameApp(index));
    await workloads.create('ReplicaSet', nameApp(index), set.peak, requesting(toQuantities(set), spec));
  }
}

export async function scaleToTrough({ admin, name }: Cluster, { replicaSets }: Workload) {
  for (const [index, { trough: replicas }] of replicaSets.entries())
    await admin.patch(`/apis/apps/v1/namespaces/${name}/replicasets/${nameApp(index)}`, { spec: { replicas } });
}
