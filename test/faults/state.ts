import type { Cluster } from '../sandbox/cluster.ts';

/** The state ConfigMap, as text to search. */
export async function readState({ admin, workloads }: Cluster) {
  return JSON.stringify((await admin.get(`${workloads.core}/configmaps/poolkeeper-state`))?.data ?? {});
}
