import type { Cluster } from '../sandbox/cluster.ts';

/** How many ticks the slow pod takes to stop, once it is the last on its node. */
const STOPPING_TICKS = 6;

/** What befalls nodes in the middle of their drains. */
export class Mishaps {
  readonly #stopping = new Map<string, number>();
  readonly #orphaned = new Set<string>();

  constructor(
    private readonly cluster: Cluster,
    private readonly note: (fault: string) => void,
  ) {}

  /** A pod that takes two hours to stop, unless `finishSlowPods` ends it sooner. */
  createSlowPod() {
    const options = { shutdownSeconds: 7200, spec: { terminationGracePeriodSeconds: 7200 } };
    return this.cluster.workloads.controller('Deployment', 'slow', 1, options);
  }

  /** A pod whose budget never lets it go, and whose grace period is longer than a spot warning's notice. */
  async createGuardedPod(machine: { id: string; node: string }) {
    const node = await this.cluster.node(machine);
    const isReady = node?.status.conditions.some(({ type, status }) => type === 'Ready' && status === 'True');
    if (!isReady || node.spec.unschedulable) return;
    const options = { spec: { terminationGracePeriodSeconds: 600 } };
    await this.cluster.workloads.guardedPod(`guarded-${machine.id}`, machine.node, options);
  }

  /** On one of the `fragile` machines, the kubelet is silent while such a pod stops. */
  async finishSlowPods(fragile: { node: string }[]) {
    const { admin, workloads, machines } = this.cluster;
    for (const { metadata, spec } of await admin.list(`${workloads.core}/pods?labelSelector=app=slow`)) {
      if (!metadata.deletionTimestamp || (await workloads.namesOn(spec.nodeName)).length > 1) continue;
      const ticks = this.#stopping.get(metadata.uid) ?? 0;
      this.#stopping.set(metadata.uid, ticks + 1);
      const machine = fragile.find(({ node }) => node === spec.nodeName);
      if (machine && ticks === 0) await machines.setReady(machine, 'Unknown').then(() => this.note('kubelet silent'));
      if (ticks >= STOPPING_TICKS)
        await admin.delete(`${workloads.core}/pods/${metadata.name}`, { gracePeriodSeconds: 0 });
    }
  }

  /** Deletes the Node of a machine that has left its group, and its pods as Kubernetes would. */
  async deleteNodeOnceDetached(machine: { id: string; node: string }, members: string[]) {
    const { admin, workloads, machines } = this.cluster;
    if (members.includes(machine.id) || this.#orphaned.has(machine.id) || machines.stateOf(machine) !== 'running')
      return;
    this.#orphaned.add(machine.id);
    this.note('Node deleted');
    await admin.delete(`/api/v1/nodes/${machine.node}`);
    await admin.delete(`${workloads.core}/pods?fieldSelector=spec.nodeName=${machine.node}`, { gracePeriodSeconds: 0 });
  }
}
