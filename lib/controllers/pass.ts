import pMap from 'p-map';
import { DRAIN_KEY, findRecord } from '../cluster/formats/drain-record.ts';
import type { PassWork } from '../cluster/formats/work.ts';
import type { SnapshotFailure } from '../cluster/snapshot.ts';
import { hasWorkloads, plansRetirement, sizesPools } from '../config/settings.ts';
import { listNodes } from '../kube/nodes.ts';
import { listUnboundPods } from '../kube/pods.ts';
import { planPools } from '../planner/planner.ts';
import { toMessage } from '../primitives/errors.ts';
import { hasNewWork } from '../provisioning/pending-pods.ts';
import { toFailureEntry } from '../report/entries.ts';
import type { Cluster } from './client-cache.ts';
import { executeCleanup } from './execute/cleanup.ts';
import type { PassTerms } from './execute/plan-executor.ts';
import { executePools } from './execute/pools.ts';
import { executeWorkloads } from './execute/workloads.ts';
import type { LeaseSighting } from './lease.ts';
import { observeLease } from './lease.ts';
import { ClusterObserver } from './observe/observer.ts';
import { recordConfiguration } from './record/configuration.ts';
import type { Scope } from './recovery.ts';
import { recoverDrains, resumeDrains } from './recovery.ts';
import type { Run } from './run.ts';
import { writesTo } from './run.ts';

/** One pass over a cluster. It reports its failures and does not throw, since the next pass is on its way. */
export async function reconcileCluster(
  run: Run,
  cluster: Cluster,
  scope: Scope,
  { since, retries = 0 }: Pick<PassWork, 'since' | 'retries'> = {},
): Promise<void> {
  const terms = { tellsAll: scope === 'all', retries };
  // Parts that share a reading share its failure, which is told once.
  const told = new Set<string>();
  const fail = (error: unknown): void => {
    if (!told.has(toMessage(error))) run.report(toFailureEntry({ cluster: cluster.config.id }, error));
    told.add(toMessage(error));
  };
  const pass = { run, cluster, terms, fail };
  await (since === undefined ? runFullPass(pass, scope) : runQuickPass(pass, since));
}

/** A pass that an operator asked for: over every cluster, and every drain in it. */
export async function reconcileClusters(run: Run): Promise<void> {
  await pMap(run.registry.listNamed(), (cluster) => reconcileCluster(run, cluster, 'all'), { concurrency: 10 });
}

interface Pass {
  run: Run;
  cluster: Cluster;
  terms: PassTerms;
  fail(error: unknown): void;
}

interface Observation {
  observer: ClusterObserver;
  /** Read before all else, so that taking the Lease from this reading proves that no other run has written since. */
  sighting: Promise<LeaseSighting> | undefined;
}

/** Drains and workloads need little of the snapshot, and do not wait for the rest. */
async function runFullPass(pass: Pass, scope: Scope): Promise<void> {
  const { run, cluster, terms, fail } = pass;
  const { config } = cluster;
  run.measure({ name: 'Passes', value: 1 });
  const first = await beginObservation(pass, sizesPools(config) || plansRetirement(config));
  const { observer } = first;
  const recorded = recordConfiguration(run, cluster, observer).catch(fail);

  const reconcileRest = async (): Promise<void> => {
    const isLeaseMissing = !first.sighting && writesTo(run, cluster) && (await observer.findReach().catch(fail));
    const observation = isLeaseMissing ? await beginObservation(pass, true) : first;
    await reconcileSnapshot(pass, observation, ['pools', 'cleanup']);
  };
  const reconcileWorkloads = async (): Promise<void> => {
    if (hasWorkloads(config)) await executeWorkloads(run, cluster, await observer.observeWorkloads(), terms);
  };
  await Promise.all([
    recoverDrains(run, cluster, observer, scope).catch(fail),
    recorded.then(reconcileRest).catch(fail),
    recorded.then(reconcileWorkloads).catch(fail),
  ]);
}

/** Lists only unbound pods and the nodes that are being drained, and goes further if a pod has begun to wait. */
async function runQuickPass(pass: Pass, since: number): Promise<void> {
  const { run, cluster, fail } = pass;
  const { config, kube } = cluster;
  const resume = async (): Promise<void> => {
    if (writesTo(run, cluster))
      await resumeDrains(run, cluster, (await listNodes(kube, DRAIN_KEY)).filter(findRecord), 'overdue');
  };
  const scale = async (): Promise<void> => {
    if (!config.scaling.enabled || !hasNewWork(await listUnboundPods(kube), since, config.scaling, run.now())) return;
    await reconcileSnapshot(pass, await beginObservation(pass, true), ['pools']);
  };
  await Promise.all([resume().catch(fail), scale().catch(fail)]);
}

async function beginObservation({ run, cluster }: Pass, readsLease: boolean): Promise<Observation> {
  const sighting = readsLease && writesTo(run, cluster) ? observeLease(cluster, run.now()) : undefined;
  // Only the pools need it, so only they fail with it.
  await sighting?.catch(() => undefined);
  return { observer: new ClusterObserver(cluster, run.now(), { isDeployed: run.isDeployed }), sighting };
}

async function reconcileSnapshot(
  pass: Pass,
  { observer, sighting }: Observation,
  parts: SnapshotFailure['part'][],
): Promise<void> {
  const { run, cluster, terms, fail } = pass;
  const snapshot = await observer.takeSnapshot(parts);
  const { failures = [] } = snapshot;
  for (const { error } of failures) fail(error);

  const reconcilePools = async (): Promise<void> => {
    const plan = planPools(snapshot, cluster.config, run.now());
    if (plan) await executePools(run, cluster, { plan, snapshot, sighting: await sighting }, terms);
  };
  const cleansUp = parts.includes('cleanup') && !failures.some(({ part }) => part === 'cleanup');
  await Promise.all([reconcilePools().catch(fail), cleansUp && executeCleanup(run, cluster, snapshot).catch(fail)]);
}
