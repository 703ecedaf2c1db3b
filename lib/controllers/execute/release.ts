import { setTimeout as sleep } from 'node:timers/promises';
import { completeHook } from '../../aws/lifecycle.ts';
import { isOwnedBy, LEASE_DURATION, readPoolState } from '../../cluster/formats/pool-state.ts';
import { updateNode } from '../../kube/nodes.ts';
import { isPoolKey, toForecastsKey, toPricesKey, toRaisedKey, updateState } from '../../kube/state.ts';
import { removeMarks } from '../../planner/release/nodes.ts';
import type { Undoing } from '../../planner/release/undoing.ts';
import { InputError } from '../../primitives/errors.ts';
import { SECOND } from '../../primitives/time.ts';
import { findRules, identifyGroup } from '../../providers/kinds.ts';
import { findProvider, findScaler } from '../../providers/registry.ts';
import type { Cluster } from '../client-cache.ts';
import { HeldLease, observeLease } from '../lease.ts';
import { applyToWorkload } from './workloads.ts';

/** Returns whether things were still as they had been seen. */
export async function undo(cluster: Cluster, undoing: Undoing): Promise<boolean> {
  switch (undoing.on) {
    case 'nothing':
      return true;
    case 'node':
      await updateNode(cluster.kube, undoing.node, removeMarks);
      return true;
    case 'workload':
      await applyToWorkload(cluster, undoing.intent);
      return true;
    case 'hook':
      await completeHook(cluster.aws, undoing.action.hook, undoing.instanceId);
      return true;
    case 'limits':
      return runUnderLease(cluster, (lease) =>
        findProvider(undoing.pool.id).unfreeze(cluster, lease, undoing.pool, undoing.saved),
      );
    case 'size': {
      const scaler = findScaler(findRules(identifyGroup(undoing.group)));
      return runUnderLease(cluster, (lease) => scaler.resize(cluster, lease, undoing.group, undoing.action));
    }
  }
}

/** Drops what is stored of pools and workloads, so that a later deployment takes up no old request. */
export function forgetPools({ kube, config }: Cluster): Promise<void> {
  const isOurs = ([key, text]: [string, string]): boolean => {
    if ([toRaisedKey, toPricesKey, toForecastsKey].some((toKey) => key === toKey(config.owner))) return true;
    const state = readPoolState(text, key);
    if (!isPoolKey(key) || state instanceof InputError) return false;
    return isOwnedBy(state, config.owner);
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
  await runUnderLease(cluster, async () => undefined);
}

async function runUnderLease<Result>(cluster: Cluster, task: (lease: HeldLease) => Promise<Result>): Promise<Result> {
  for (const end = Date.now() + 1.5 * LEASE_DURATION; Date.now() < end; await sleep(SECOND)) {
    const lease = await HeldLease.begin(cluster, await observeLease(cluster, Date.now()), Date.now);
    if (lease) return task(lease).finally(() => lease.end());
  }
  throw new Error('Another run keeps the Lease');
}
