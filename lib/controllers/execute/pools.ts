import type { ClusterSnapshot } from '../../cluster/snapshot.ts';
import { hold } from '../../planner/blocker.ts';
import { toEntry, toPreviewStatus } from '../../planner/plan.ts';
import type { PoolsPlan } from '../../planner/pools-plan.ts';
import { listEntries, needsLease } from '../../planner/pools-plan.ts';
import { queuePass } from '../chain.ts';
import type { Cluster } from '../client-cache.ts';
import type { LeaseSighting } from '../lease.ts';
import { HeldLease } from '../lease.ts';
import type { PassTerms } from '../pass-terms.ts';
import { LEASE_RETRY, MAX_RETRIES, reportNotable } from '../pass-terms.ts';
import type { Run } from '../run.ts';
import { writesTo } from '../run.ts';
import { PlanExecutor } from './plan-executor.ts';

/** Carries the plan out, under the Lease if it needs that. A preview only reports it. Returns whether to plan again. */
export async function executePools(
  run: Run,
  cluster: Cluster,
  { plan, snapshot, sighting }: { plan: PoolsPlan; snapshot: ClusterSnapshot; sighting: LeaseSighting | undefined },
  terms: PassTerms,
): Promise<boolean> {
  const { config } = cluster;
  for (const measure of plan.measures) run.measure({ ...measure, cluster: config.id });
  if (!writesTo(run, cluster)) {
    reportNotable(run, terms, listEntries(plan, toPreviewStatus(config)));
    return false;
  }

  const lease = needsLease(plan) && sighting ? await HeldLease.begin(cluster, sighting, run.now) : undefined;
  if (needsLease(plan) && !lease) {
    const givesUp = terms.retries >= MAX_RETRIES;
    run.report(toEntry({ cluster: config.id }, hold('waiting-for-lease'), givesUp ? 'blocked' : 'held'));
    if (!givesUp) await queuePass(run, cluster, LEASE_RETRY, 'next', terms.retries + 1);
    return false;
  }
  return new PlanExecutor(run, cluster, plan, lease, terms).execute(snapshot);
}
