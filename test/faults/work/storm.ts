import { pool } from '../../integration/pools.ts';
import { listUnmet, type Stage, type Work } from '../stage.ts';

const SIZE = 7;

/** A pool whose nodes are all warned at once. The seed says whether Auto Scaling replaces them by itself. */
export async function storm(stage: Stage): Promise<Work> {
  const { cluster, plot } = stage;
  const { node, pods } = stage.dedicate('spot', '100m');
  const spot = stage.addPool(await pool(cluster, 'spot', SIZE, { node, capacityRebalance: plot.chance(0.6) }), {
    scaling: false,
  });
  await cluster.workloads.controller('Deployment', 'batch', SIZE, pods);
  await cluster.workloads.budget('batch', { minAvailable: 2 });
  const warnAll = async () => {
    for (const machine of await stage.listVictims([spot])) stage.warn(machine);
  };
  return {
    happenings: [warnAll],
    listUnrest: async () =>
      listUnmet({
        spot: [await spot.desired(), SIZE],
        batch: [(await cluster.workloads.running('batch')).length, SIZE],
      }),
  };
}
