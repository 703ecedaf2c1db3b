// A pass observes, plans and executes once, and again while its launches fall short.

import type { ClusterSnapshot, SnapshotPart } from '../cluster/snapshot.ts';
import { listObservedEntries, planObservedJobs } from '../planner/observed-jobs.ts';
import type { Entry } from '../planner/plan.ts';
import { planPools } from '../planner/planner.ts';
import { listEntries, type PoolsPlan } from '../planner/pools-plan.ts';
import { computeSearchBudget } from '../scheduling/search-budget.ts';
import { queuePass } from './chain.ts';
import type { Cluster } from './client-cache.ts';
import { executeCleanup } from './execute/cleanup.ts';
import { executePools } from './execute/pools.ts';
import { executeUnattached } from './execute/unattached.ts';
import { reconcileInstanceStatus } from './instance-status.ts';
import type { LeaseSighting } from './lease.ts';
import { observeLease } from './lease.ts';
import { ClusterObserver } from './observe/observer.ts';
import type { PassTerms } from './pass-terms.ts';
import { MAX_RETRIES, reportNotable } from './pass-terms.ts';
import { recordPrices } from './record/prices.ts';
import type { Run } from './run.ts';
import { writesTo } from './run.ts';
import { reconcileZones } from './zones.ts';

/** The shares of a pass's time by which its pools are to be read, and its plan made. The rest is for carrying that out. */
const READING = 0.6;
const DECIDING = 0.8;

/** How often one pass plans, if its launches keep falling short. Then it queues another. */
const MAX_ROUNDS = 5;

export interface Pass {
  run: Run;
  cluster: Cluster;
  terms: PassTerms;
  readBy: number | undefined;
  decideBy: number | undefined;
  fail(error: unknown): void;
}

interface Observation {
  observer: ClusterObserver;
  /** Read before all else, so that taking the Lease from this reading proves that no other run has written since. */
  sighting: Promise<LeaseSighting> | undefined;
}

export async function beginObservation({ run, cluster, readBy }: Pass, readsLease: boolean): Promise<Observation> {
  const sighting = readsLease && writesTo(run, cluster) ? observeLease(cluster, run.now()) : undefined;
  // Only the pools need it, so only they fail with it.
  await sighting?.catch(() => undefined);
  return { observer: new ClusterObserver(cluster, run.now(), { isDeployed: run.isDeployed, readBy }), sighting };
}

export async function reconcileSnapshot(pass: Pass, observation: Observation, parts: SnapshotPart[]): Promise<void> {
  const { run, cluster, terms, fail } = pass;
  const snapshot = await takeSnapshot(pass, observation, parts);
  const reconcileSizes = async (): Promise<void> => {
    const latest = await reconcilePools(pass, observation, snapshot).catch(fail);
    // Afterwards, since attaching changes a size that the plan has gone by.
    await executeUnattached(run, cluster, latest ?? snapshot, terms);
  };
  const cleansUp = parts.includes('cleanup') && !snapshot.failures?.some(({ part }) => part === 'cleanup');
  const reconcileHealth = async (): Promise<void> => {
    await reconcileZones(run, cluster, snapshot).catch(fail);
    await reconcileInstanceStatus(run, cluster, snapshot, terms).catch(fail);
  };
  await Promise.all([
    reconcileSizes().catch(fail),
    cleansUp && executeCleanup(run, cluster, snapshot).catch(fail),
    parts.includes('instance-status') && reconcileHealth(),
  ]);
  await recordPrices(run, cluster, observation.observer, snapshot);
}

/** Plans again for as long as launches fall short, so that the next cheapest is tried at once. Returns its last snapshot. */
async function reconcilePools(
  pass: Pass,
  { sighting }: Observation,
  snapshot: ClusterSnapshot,
  round = 1,
): Promise<ClusterSnapshot> {
  const { run, cluster, terms } = pass;
  const plan = planPools(snapshot, cluster.config, run.now());
  terms.loads.push(...(plan?.loads ?? []));
  const isShort = plan && (await executePools(run, cluster, { plan, snapshot, sighting: await sighting }, terms));
  if (round === 1) reportObservedJobs(pass, snapshot, plan);
  if (!isShort) return snapshot;

  const hasTime = run.deadline === undefined || run.deadline - run.now() > 2 * (run.now() - snapshot.takenAt);
  if (round >= MAX_ROUNDS || !hasTime) {
    if (terms.retries < MAX_RETRIES) await queuePass(run, cluster, 0, 'next', terms.retries + 1);
    return snapshot;
  }
  // Only the first round publishes metrics, or the cluster would count twice.
  const next = { ...pass, ...shareTime(run), run: { ...run, measure: () => undefined } };
  const observation = await beginObservation(next, true);
  return reconcilePools(next, observation, await takeSnapshot(next, observation, ['pools']), round + 1);
}

function reportObservedJobs(
  { run, cluster, terms }: Pass,
  snapshot: ClusterSnapshot,
  enforced: PoolsPlan | undefined,
): void {
  const { config } = cluster;
  const plan = planObservedJobs(snapshot, config, run.now());
  if (!plan) return;
  terms.loads.push(...plan.loads);
  if (!enforced) for (const measure of plan.measures) run.measure({ ...measure, cluster: config.id });
  const told = enforced ? listEntries(enforced, 'planned') : [];
  reportNotable(run, terms, listObservedEntries(listEntries(plan, 'observed'), told));
}

async function takeSnapshot(
  { run, fail, decideBy }: Pass,
  { observer }: Observation,
  parts: SnapshotPart[],
): Promise<ClusterSnapshot> {
  const observed = await observer.takeSnapshot(parts);
  for (const { error } of observed.failures ?? []) fail(error);
  return decideBy ? { ...observed, searchBudget: computeSearchBudget(decideBy - run.now()) } : observed;
}

export function shareTime({ deadline, now }: Run): Pick<Pass, 'readBy' | 'decideBy'> {
  const startedAt = now();
  const findTime = (share: number): number | undefined => deadline && startedAt + share * (deadline - startedAt);
  return { readBy: findTime(READING), decideBy: findTime(DECIDING) };
}

/** A pass that plans again comes to most of the same holds. */
export function reportHoldsOnce(run: Run): Run {
  const told = new Set<string>();
  const report = (entry: Entry): void => {
    const key = entry.action === 'hold' ? JSON.stringify(entry) : undefined;
    if (key === undefined || !told.has(key)) run.report(entry);
    if (key !== undefined) told.add(key);
  };
  return { ...run, report };
}
