import type { Cluster } from '../../controllers/client-cache.ts';
import { ClusterObserver, requireWhole } from '../../controllers/observe/observer.ts';
import { listNodePools } from '../../planner/node-pools.ts';
import { type Check, examine } from './check.ts';
import { judgeLaunches } from './launches.ts';
import { judgePrices, type PoolsReading } from './prices.ts';

/** The checks that need the pools as a pass sees them. */
export async function examineScaling(cluster: Cluster): Promise<Check[]> {
  const { config } = cluster;
  const reading = readPools(cluster);
  const checks = await Promise.all([
    examine(config.id, 'prices', async () => judgePrices(await reading, config)),
    examine(config.id, 'launches', async () => judgeLaunches((await reading).pools, Date.now())),
  ]);
  return checks.flat();
}

async function readPools(cluster: Cluster): Promise<PoolsReading> {
  const observer = new ClusterObserver(cluster, Date.now());
  const snapshot = requireWhole(await observer.takeSnapshot(['pools']));
  const pools = listNodePools(snapshot, cluster.config);
  return { snapshot, pools, state: await observer.readStoredState() };
}
