import { sizesPools } from '../config/settings.ts';
import { listUnboundPods } from '../kube/pods.ts';
import { entryFor, hold, previewStatus } from '../planner/plan.ts';
import { decideScaling } from '../planner/planner.ts';
import { entriesOf, needsLease } from '../planner/pool-plan.ts';
import { SECOND } from '../primitives/time.ts';
import { hasNewWork } from '../provisioning/pending-pods.ts';
import { queuePass } from './chain.ts';
import type { Cluster } from './client-cache.ts';
import { isRoutine, MAX_RETRIES, PlanExecutor, type ScalingTerms } from './execute/plan-executor.ts';
import { HeldLease, seeLease } from './lease.ts';
import { probeRetirement } from './observe/retirement.ts';
import { observeScaling } from './observe/scaling.ts';
import { recordConfiguration } from './record/configuration.ts';
import { type Run, writesTo } from './run.ts';

/** With the most retries, longer than a Lease that was left to run out. */
const LEASE_RETRY = 5 * SECOND;

/** Sizes, rolls and decommissions a cluster's pools. Given `since`, only if a pod has begun to wait since then. */
export async function takeScaling(run: Run, cluster: Cluster, terms: ScalingTerms, since?: number): Promise<void> {
  const { config, kube } = cluster;
  const { scaling } = config;
  if (since !== undefined && !(scaling.enabled && hasNewWork(await listUnboundPods(kube), since, scaling, run.now())))
    return;
  const sizes = sizesPools(config);
  const writes = writesTo(run, cluster);
  // Before all else, so that taking the Lease from this reading proves that no other run has written since.
  const early = writes && sizes ? await seeLease(cluster, run.now()) : undefined;
  const { reach, state } = await probeRetirement(cluster);
  const own = run.isDeployed && state !== null ? await recordConfiguration(run, cluster, state) : undefined;
  if (!sizes && !reach) return;
  const seen = writes && !sizes ? await seeLease(cluster, run.now()) : early;

  const snapshot = await observeScaling(cluster, run.now(), reach);
  const { listing } = snapshot.scalingData;
  if (listing && own && !writes) listing.state = own;
  const decision = decideScaling(snapshot, snapshot.scalingData, config, run.now());
  for (const measure of decision.measures) run.measure({ ...measure, cluster: config.id });
  if (!writes) {
    const entries = entriesOf(decision, previewStatus(config));
    for (const entry of entries) if (terms.tellsAll || !isRoutine(entry)) run.report(entry);
    return;
  }

  const lease = needsLease(decision) && seen ? await HeldLease.begin(cluster, seen, run.now) : undefined;
  if (needsLease(decision) && !lease) {
    const givesUp = terms.retries >= MAX_RETRIES;
    run.report(entryFor({ cluster: decision.cluster }, hold('waiting-for-lease'), givesUp ? 'blocked' : 'held'));
    if (!givesUp) await queuePass(run, cluster, LEASE_RETRY, 'next', terms.retries + 1);
    return;
  }
  await new PlanExecutor(run, cluster, decision, terms).carryOut(lease, snapshot);
}
