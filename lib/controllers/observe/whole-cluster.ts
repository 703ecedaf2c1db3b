import type { ClusterSnapshot } from '../../cluster/snapshot.ts';
import { listPods } from '../../kube/pods.ts';
import type { StateData } from '../../kube/state.ts';
import type { Cluster } from '../client-cache.ts';
import { ClusterObserver, type ObserverOptions, requireWhole } from './observer.ts';
import { completeSnapshot } from './previews.ts';
import { addInstances } from './scaling.ts';

/** What a pass would decide on, with all that the drains' previews need as well. It is complete or it fails. */
export async function recordCluster(
  cluster: Cluster,
  now: number,
  options?: ObserverOptions,
): Promise<ClusterSnapshot> {
  const snapshot = requireWhole(await new ClusterObserver(cluster, now, options).takeSnapshot());
  const [pods, instances] = await Promise.all([
    snapshot.scalingData ? snapshot.pods : listPods(cluster.kube),
    addInstances(cluster, snapshot.instances, snapshot.groups, snapshot.nodes),
  ]);
  return completeSnapshot(cluster, { ...snapshot, pods, instances }, now);
}

/** Every pool, read in full, with its nodes and pods. */
export async function recordPools(cluster: Cluster, now: number, supposed?: StateData): Promise<ClusterSnapshot> {
  return requireWhole(await new ClusterObserver(cluster, now, { reach: 'all', supposed }).takeSnapshot(['pools']));
}
