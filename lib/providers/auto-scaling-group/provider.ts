import { removeTag, setMinimum, setTag } from '../../aws/group-writes.ts';
import { ENABLED_TAG } from '../../cluster/group-tags.ts';
import type { Estate } from '../../cluster/node-pool.ts';
import { liveClaims } from '../../cluster/node-pool.ts';
import { encodeSaved, isStopped, SAVED_KEY, type Saved, stoppedLimits } from '../../cluster/pool-resource.ts';
import type { Cluster } from '../../controllers/client-cache.ts';
import type { HeldLease } from '../../controllers/lease.ts';
import { generationOf } from '../karpenter/generations.ts';
import { type Settings, updatePool } from '../karpenter/pools.ts';
import { limitsOfGroup } from '../listing.ts';
import { freshGroup } from './sizes.ts';

// A pool's limits are saved on the pool before they are changed, and forgotten only after they are back.

/** Returns whether the pool is then seen to be stopped. */
export async function stopGrowth(cluster: Cluster, lease: HeldLease, estate: Estate): Promise<boolean> {
  const { facts, group } = estate;
  const { owner } = cluster.config;
  if (!group) {
    return changeKarpenter(cluster, lease, estate, ({ limits, saved }) => ({
      limits: stoppedLimits(limits, liveClaims(estate)),
      saved: saved ?? encodeSaved(owner, limits),
    }));
  }
  const { name } = group;
  const { limits, saved } = facts;
  const value = encodeSaved(owner, limits);
  if (saved === undefined) await lease.write((aws) => setTag(aws, name, SAVED_KEY, { value, propagates: false }));
  if (limits.min !== 0) await lease.write((aws) => setMinimum(aws, name, 0));
  if (limits.autoscaler) await lease.write((aws) => removeTag(aws, name, ENABLED_TAG));
  const fresh = await freshGroup(cluster, name);
  return fresh !== undefined && isStopped(limitsOfGroup(fresh));
}

/** A value that someone has set since the pool was stopped is newer than the saved one, and stays. */
export async function restoreLimits(
  cluster: Cluster,
  lease: HeldLease,
  estate: Estate,
  saved: Saved,
): Promise<boolean> {
  const { facts, group } = estate;
  if (!group) {
    return changeKarpenter(cluster, lease, estate, ({ limits }) => ({
      limits: isStopped(limits)
        ? { limit: saved.limit, replicas: saved.replicas && Math.max(saved.replicas, limits.replicas ?? 0) }
        : limits,
      saved: undefined,
    }));
  }
  const { name, max } = group;
  const { min = 0, autoscaler } = saved;
  if (facts.limits.min === 0 && min > 0) await lease.write((aws) => setMinimum(aws, name, Math.min(min, max)));
  if (autoscaler && !facts.limits.autoscaler) await lease.write((aws) => setTag(aws, name, ENABLED_TAG, autoscaler));
  await lease.write((aws) => removeTag(aws, name, SAVED_KEY));
  return true;
}

async function changeKarpenter(
  { kube }: Cluster,
  lease: HeldLease,
  { facts }: Estate,
  change: (current: Settings) => Settings,
): Promise<boolean> {
  const generation = generationOf(facts.kind);
  lease.check();
  return generation !== undefined && updatePool(kube, generation, facts, change);
}
