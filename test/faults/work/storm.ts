import type { Machine } from '../../sandbox/machines.ts';
import { pool } from '../../sandbox/pools.ts';
import { listUnmet, type Stage, type Work } from '../stage.ts';

const SIZE = 7;

/** A pool whose nodes are all warned at once. The seed says whether Auto Scaling replaces them by itself, whether it then scales one in, and whether there are faults. */
export async function storm(stage: Stage): Promise<Work> {
  const { cluster, plot } = stage;
  const { node, pods } = stage.dedicate('spot', '100m');
  const capacityRebalance = plot.chance(0.6);
  const spot = stage.addPool(await pool(cluster, 'spot', SIZE, { node, capacityRebalance }), {
    scaling: false,
  });
  await cluster.workloads.controller('Deployment', 'batch', SIZE, pods);
  await cluster.workloads.budget('batch', { minAvailable: 2 });
  const isCalm = plot.chance(0.25);
  let toHold: Machine | undefined;
  let size = SIZE;
  const warnAll = async () => {
    const victims = await stage.listVictims([spot]);
    for (const machine of victims) stage.warn(machine);
    toHold = capacityRebalance && plot.chance(0.5) ? victims[0] : undefined;
  };
  return {
    ...(isCalm ? { onCalm: warnAll } : { happenings: [warnAll] }),
    async onTick() {
      if (!toHold || plot.chance(0.5)) return;
      const machine = toHold;
      toHold = undefined;
      if (!stage.doomed.has(machine)) return;
      size -= 1;
      stage.note(`terminate hook in a storm: ${machine.node}`);
      stage.publish(await cluster.machines.hold(machine, 'terminate'));
    },
    listUnrest: async () =>
      listUnmet({
        spot: [await spot.desired(), size],
        batch: [(await cluster.workloads.running('batch')).length, SIZE],
      }),
  };
}
