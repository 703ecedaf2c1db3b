import type { ClusterState } from '../cluster/cluster-state.ts';
import { findPause } from '../cluster/formats/pause.ts';
import { MAX_REVERTS } from '../cluster/formats/pool-state.ts';
import type { RetirablePool } from '../cluster/node-pool.ts';
import { exists } from '../cluster/node-pool.ts';
import { planFreeze } from '../decommission/advance.ts';
import type { DecommissionPlan } from '../decommission/decommission-plan.ts';
import { planIdle } from '../decommission/decommission-plan.ts';
import { countReverts } from '../decommission/reverts.ts';
import { planRestore } from '../decommission/stages.ts';
import { hold } from '../planner/blocker.ts';
import { findRules } from '../providers/kinds.ts';
import { findPoolSleep } from './schedule.ts';

/**
 * A pool that another controller sizes sleeps frozen, as a decommission freezes it, and wakes with its saved limits.
 * Undefined if its sleep is not what the pool's limits go by.
 */
export function planSleepByLimit(pool: RetirablePool, cluster: ClusterState): DecommissionPlan | undefined {
  const { config, snapshot, now } = cluster;
  const { resource, state, saved, blocker } = pool.lifecycle;
  const { retirement: stored, request } = state;
  const sleep = findPoolSleep(cluster.sleep, pool.config, stored?.isAsleep);
  const isOurs = stored ? stored.isAsleep && stored.owner === config.owner : sleep && !saved && exists(pool);
  if (!isOurs || !findRules(pool.id).sizedBy || request || pool.config?.decommission) return undefined;
  // EKS Auto Mode's pools are left alone, as their nodes are.
  if (resource.problem && !stored) return undefined;

  const idle = planIdle(pool);
  const standstill =
    blocker ?? (sleep ? cluster.findDisruptionPause(pool.name) : findPause(snapshot.pauses, { pool: pool.name }, now));
  if (standstill) return { ...idle, actions: [standstill] };
  if (!sleep || !exists(pool))
    return saved
      ? { ...idle, actions: [planRestore(resource, saved, 'awake')] }
      : { ...idle, change: { retirement: undefined } };

  const { kind, name } = resource;
  const retirement = {
    ...countReverts(stored ?? { kind, name, owner: config.owner, since: now }, pool),
    isAsleep: true,
  };
  if ((retirement.reverts ?? 0) >= MAX_REVERTS)
    return { ...idle, change: { retirement }, actions: [hold('reverted', `the limit of ${name} is back again`)] };
  return { ...idle, change: { retirement }, actions: [...planFreeze(pool, 'sleep'), sleep.blocker], nodes: 'sleep' };
}
