import type { Machine } from '../../sandbox/machines.ts';
import { pool } from '../../sandbox/pools.ts';
import { listUnmet, type Stage, type Work } from '../stage.ts';

/** How many ticks the slow pod takes to stop, once it is the last on its node. */
const STOPPING_TICKS = 6;

/** A pool that is to go. One of its pods may take two hours to stop, and its kubelet falls silent meanwhile. */
export async function decommission(stage: Stage): Promise<Work> {
  const { cluster, note } = stage;
  const { admin, workloads, machines } = cluster;
  const legacy = stage.addPool(await pool(cluster, 'legacy', 2, { input: { MinSize: 2 } }), { decommission: true });
  const options = { shutdownSeconds: 7200, spec: { terminationGracePeriodSeconds: 7200 } };
  await workloads.controller('Deployment', 'slow', 1, options);
  const stopping = new Map<string, number>();
  /** The machines whose slow pod is gone, and whose kubelet has not come back. */
  const silent = new Set<Machine>();

  return {
    async onTick() {
      for (const { metadata, spec } of await admin.list(`${workloads.core}/pods?labelSelector=app=slow`)) {
        const ticks = stopping.get(metadata.uid) ?? 0;
        const isAlone = async () => (await workloads.namesOn(spec.nodeName)).every((name) => name.startsWith('slow-'));
        if (!metadata.deletionTimestamp || (ticks === 0 && !(await isAlone()))) continue;
        stopping.set(metadata.uid, ticks + 1);
        const machine = legacy.machines.find(({ node }) => node === spec.nodeName);
        if (machine && ticks === 0) {
          note(`kubelet silent: ${machine.node}`);
          await machines.setReady(machine, 'Unknown');
        }
        if (ticks < STOPPING_TICKS) continue;
        if (machine) silent.add(machine);
        await admin.delete(`${workloads.core}/pods/${metadata.name}`, { gracePeriodSeconds: 0 });
      }
      // Nothing here keeps pods off a silent node that has been uncordoned, and only its kubelet can see to them.
      for (const machine of silent) {
        const node = await cluster.node(machine);
        if (node?.spec.unschedulable && (await workloads.namesOn(machine.node)).length === 0) continue;
        silent.delete(machine);
        if (node) await machines.setReady(machine, 'True');
      }
    },
    isBusy: async () => (await legacy.desired()) > 0,
    listUnrest: async () => listUnmet({ legacy: [await legacy.desired(), 0] }),
  };
}
