// Where only some jobs enforce, what is carried out is planned without the others, so that it counts on nothing that they
// would do. What they would do is whatever a plan with every job has besides.

import type { ClusterSnapshot } from '../cluster/snapshot.ts';
import { withAllJobs } from '../config/jobs.ts';
import type { ClusterConfig } from '../config/schema.ts';
import { plansRetirement, sizesPools } from '../config/settings.ts';
import type { Entry } from './plan.ts';
import { planPools } from './planner.ts';
import type { PoolsPlan } from './pools-plan.ts';

/** The plan with every job, if one that observes could add to it. */
export function planObservedJobs(snapshot: ClusterSnapshot, config: ClusterConfig, now: number): PoolsPlan | undefined {
  const [all, { scaling, retirement }] = [withAllJobs(config), config.modes];
  const mayRetire = plansRetirement(all) || snapshot.scalingData?.listing !== undefined;
  const mayAdd = (scaling === 'observe' && sizesPools(all)) || (retirement === 'observe' && mayRetire);
  return config.allJobs && mayAdd ? planPools(snapshot, all, now) : undefined;
}

/** A job that observes is doing no work that could be blocked, so it raises no alarm and fails no command by that. */
export function listObservedEntries(all: Entry[], enforced: Entry[]): Entry[] {
  const identify = ({ pool, group, node, instanceId, action, reason, target, size }: Entry): string =>
    JSON.stringify([pool, group, node, instanceId, action, reason, target, size]);
  const told = new Set(enforced.map(identify));
  return all
    .filter((entry) => !told.has(identify(entry)))
    .map((entry) => (entry.status === 'blocked' ? { ...entry, status: 'held' } : entry));
}
