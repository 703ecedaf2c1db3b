import { type PoolListing, REQUEST_LABEL } from '../../cluster/pool-resource.ts';
import { allowsRetirement, plansRetirement, sizesPools } from '../../config/settings.ts';
import { unless } from '../../kube/errors.ts';
import { listNodes } from '../../kube/nodes.ts';
import { clusterKeyOf, readState } from '../../kube/state.ts';
import { observeGroups } from '../../providers/groups.ts';
import { observeEstates, type Reach, rememberedEstates } from '../../providers/listing.ts';
import type { Cluster } from '../client-cache.ts';
import { isUnfinished } from './pools.ts';

export interface Probe {
  /** Set if anything is, or may have to be, retired. */
  reach?: Reach | undefined;
  /** The text of the cluster's own state, or null if that was not read. */
  state: string | undefined | null;
}

/** Two small reads, which spare most passes a reading of every pool and pod. */
export async function probeRetirement({ config, kube }: Cluster): Promise<Probe> {
  if (!allowsRetirement(config)) return { state: null };
  const isPlanned = plansRetirement(config);
  // Settings that only list pools may run under rights that were made for interruptions alone.
  const mayLackRights = !isPlanned && !sizesPools(config) && config.retirement.enabled === undefined;
  const data = await unless(mayLackRights ? [403] : [], readState(kube));
  if (!data) return { state: null };
  const hasWork =
    isPlanned ||
    rememberedEstates(data).length > 0 ||
    Object.values(data).some(isUnfinished) ||
    (await listNodes(kube, `${REQUEST_LABEL}=true`)).length > 0;
  return { reach: hasWork ? 'concerned' : undefined, state: data[clusterKeyOf(config.owner)] };
}

export async function observeRegister(cluster: Cluster): Promise<PoolListing> {
  const [groups, nodes, state] = await Promise.all([
    observeGroups(cluster),
    listNodes(cluster.kube),
    readState(cluster.kube),
  ]);
  return (await observeEstates(cluster, { groups, nodes, state }, 'concerned')).listing;
}
