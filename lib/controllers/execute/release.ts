import { setTimeout as sleep } from 'node:timers/promises';
import { completeHook } from '../../aws/lifecycle.ts';
import { type Undoing, withoutMarks } from '../../cleanup/release.ts';
import { LEASE_DURATION, readPoolState } from '../../cluster/formats/pool-state.ts';
import { updateNode } from '../../kube/nodes.ts';
import { isPoolKey, raisedKeyOf, updateState } from '../../kube/state.ts';
import { InputError } from '../../primitives/errors.ts';
import { SECOND } from '../../primitives/time.ts';
import { restoreMinimum } from '../../providers/auto-scaling-group/minimum.ts';
import { restoreLimits } from '../../providers/auto-scaling-group/provider.ts';
import { growGroup, unprotect } from '../../providers/auto-scaling-group/sizes.ts';
import type { Cluster } from '../client-cache.ts';
import { HeldLease, seeLease } from '../lease.ts';
import { applyToWorkload } from './workloads.ts';

/** Returns whether things were still as they had been seen. */
export async function undo(cluster: Cluster, { action, on }: Undoing): Promise<boolean> {
  if (!on) return true;
  if ('node' in on) await updateNode(cluster.kube, on.node, withoutMarks);
  if ('intent' in on) await applyToWorkload(cluster, on.intent);
  if ('instanceId' in on && 'hook' in action) await completeHook(cluster.aws, action.hook, on.instanceId);
  if (!('estate' in on || 'group' in on)) return true;

  const lease = await awaitLease(cluster);
  try {
    if ('estate' in on) return !!on.estate.saved && (await restoreLimits(cluster, lease, on.estate, on.estate.saved));
    if (action.type === 'grow') return (await growGroup(cluster, lease, on.group, action.size)) === 'done';
    if (action.type === 'wake') await restoreMinimum(lease, on.group, action.min, true);
    else await unprotect(lease, on.group, on.ids ?? []);
    return true;
  } finally {
    await lease.end();
  }
}

/** Drops what is stored of pools and workloads, so that a later deployment takes up no old request. */
export function forgetPools({ kube, config }: Cluster): Promise<void> {
  const isOurs = ([key, text]: [string, string]): boolean => {
    if (key === raisedKeyOf(config.owner)) return true;
    const state = readPoolState(text, key);
    if (!isPoolKey(key) || state instanceof InputError) return false;
    return [state.request, state.retirement].every((each) => (each?.owner ?? config.owner) === config.owner);
  };
  return updateState(kube, (data) =>
    Object.fromEntries(
      Object.entries(data)
        .filter(isOurs)
        .map(([key]) => [key, null]),
    ),
  );
}

/** A pass that has read the Lease before this cannot take it afterwards. */
export async function awaitRunningPass(cluster: Cluster): Promise<void> {
  await (await awaitLease(cluster)).end();
}

async function awaitLease(cluster: Cluster): Promise<HeldLease> {
  for (const end = Date.now() + 1.5 * LEASE_DURATION; Date.now() < end; await sleep(SECOND)) {
    const lease = await HeldLease.begin(cluster, await seeLease(cluster, Date.now()), Date.now);
    if (lease) return lease;
  }
  throw new Error('Another run keeps the Lease');
}
