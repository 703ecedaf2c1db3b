// What `pause` and `resume` are asked about. A pause on a misspelt name would stop nothing.

import { nameZones } from '../aws/zones.ts';
import type { Paused } from '../cluster/formats/pause.ts';
import { findZone } from '../cluster/node.ts';
import { withAllJobs } from '../config/jobs.ts';
import type { Cluster } from '../controllers/client-cache.ts';
import { observePauses } from '../controllers/observe/pauses.ts';
import { recordCluster } from '../controllers/observe/whole-cluster.ts';
import { listNodes } from '../kube/nodes.ts';
import { hold } from '../planner/blocker.ts';
import { type Entry, toEntry } from '../planner/plan.ts';
import { listDistinct } from '../primitives/collections.ts';
import { listShownPools, NO_POOL } from '../report/pools.ts';

/** Writes only if the cluster has such a thing, and gives `write` the name by which the cluster knows it. */
export async function withTarget(
  cluster: Cluster,
  paused: Paused,
  write: (target: Paused) => Promise<Entry[]>,
): Promise<Entry[]> {
  const [[kind, name] = []] = Object.entries(paused);
  if (kind === undefined || name === undefined) return write(paused);
  const known: Map<string | undefined, string | undefined> =
    kind === 'zone' ? await indexZones(cluster, name) : toIndex(await listNames(cluster, paused, name));
  if (known.has(name)) return write({ [kind]: known.get(name) });

  const { id } = cluster.config;
  const lack = `${id} has no ${kind} "${name}". It has: ${listDistinct(known.values()).join(', ') || 'none'}.`;
  return [toEntry({ cluster: id, ...paused }, hold('pool-gone', lack), 'held')];
}

function toIndex(names: (string | undefined)[]): Map<string | undefined, string | undefined> {
  return new Map(names.map((name) => [name, name]));
}

/** By name and by id. EC2 is asked last, since it may be what is failing. */
async function indexZones(cluster: Cluster, wanted: string): Promise<Map<string | undefined, string | undefined>> {
  const [pauses, nodes] = await Promise.all([observePauses(cluster), listNodes(cluster.kube)]);
  const seen = toIndex([...pauses.map(({ zone }) => zone), ...nodes.map(findZone)]);
  if (seen.has(wanted)) return seen;
  const byId = await nameZones(cluster.aws);
  return new Map([...toIndex([...byId.values()]), ...byId]);
}

/** The cluster is read only for a name that is not listed. */
async function listNames(cluster: Cluster, { pool, workload }: Paused, name: string): Promise<string[]> {
  const { pools, workloads } = withAllJobs(cluster.config);
  const listed = (workload ? workloads : pools).map((each) => each.name);
  if (listed.includes(name)) return listed;
  if ((await observePauses(cluster)).some((each) => each.pool === pool && each.workload === workload)) return [name];
  return workload
    ? listed
    : listShownPools(await recordCluster(cluster, Date.now()), cluster.config, Date.now())
        .map((each) => each.name)
        .filter((each) => each !== NO_POOL);
}
