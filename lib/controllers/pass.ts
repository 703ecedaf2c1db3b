import pMap from 'p-map';
import { DRAIN_KEY, findRecord } from '../cluster/formats/drain-record.ts';
import type { PassWork } from '../cluster/formats/work.ts';
import type { ClusterSnapshot, SnapshotFailure } from '../cluster/snapshot.ts';
import { hasWorkloads, plansRetirement, sizesPools } from '../config/settings.ts';
import { listNodes } from '../kube/nodes.ts';
import { listUnboundPods } from '../kube/pods.ts';
import { block } from '../planner/blocker.ts';
import { type Entry, toEntry } from '../planner/plan.ts';
import { planPools } from '../planner/planner.ts';
import { toMessage } from '../primitives/errors.ts';
import { hasNewWork } from '../provisioning/pending-pods.ts';
import { toFailureEntry } from '../report/entries.ts';
import { computeSearchBudget } from '../scheduling/search-budget.ts';
import { queuePass } from './chain.ts';
import type { Cluster } from './client-cache.ts';
import { executeCleanup } from './execute/cleanup.ts';
import type { PassTerms } from './execute/plan-executor.ts';
import { MAX_RETRIES } from './execute/plan-executor.ts';
import { executePools } from './execute/pools.ts';
import { executeUnattached } from './execute/unattached.ts';
import { executeWorkloads } from './execute/workloads.ts';
import type { LeaseSighting } from './lease.ts';
import { observeLease } from './lease.ts';
import { ClusterObserver } from './observe/observer.ts';
import { recordConfiguration } from './record/configuration.ts';
import type { Scope } from './recovery.ts';
import { recoverDrains, resumeDrains } from './recovery.ts';
import type { Run } from './run.ts';
import { writesTo } from './run.ts';

/** The shares of a pass's time by which its pools are to be read, and its plan made. The rest is for carrying that out. */
const READING = 0.6;
const DECIDING = 0.8;

/** How often one pass plans, if its launches keep falling short. Then it queues another. */
const MAX_ROUNDS = 5;

export interface PassOptions extends Pick<PassWork, 'since' | 'retries'> {
  /** Its invocation has work for other clusters too. */
  isShared?: boolean;
}

/** One pass over a cluster. It reports its failures and does not throw, since the next pass is on its way. */
export async function reconcileCluster(
  run: Run,
  cluster: Cluster,
  scope: Scope,
  { since, retries = 0, isShared = false }: PassOptions = {},
): Promise<void> {
  const terms = { tellsAll: scope === 'all', retries };
  // Parts that share a reading share its failure, which is told once.
  const told = new Set<string>();
  const fail = (error: unknown): void => {
    if (!told.has(toMessage(error))) run.report(toFailureEntry({ cluster: cluster.config.id }, error));
    told.add(toMessage(error));
  };
  const pass = { run: reportHoldsOnce(run), cluster, terms, fail, ...shareTime(run) };
  await (since === undefined ? runFullPass(pass, scope) : runQuickPass(pass, since, isShared));
  if (run.deadline && cluster.aws.options.abortSignal.aborted)
    run.report(toEntry({ cluster: cluster.config.id }, block('pass-cut-short', 'its time ran out'), 'held'));
}

/** A pass that an operator asked for: over every cluster, and every drain in it. */
export async function reconcileClusters(run: Run): Promise<void> {
  await pMap(run.registry.listNamed(), (cluster) => reconcileCluster(run, cluster, 'all'), { concurrency: 10 });
}

interface Pass {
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
async function runQuickPass(pass: Pass, since: number, isShared: boolean): Promise<void> {
  const { run, cluster, fail } = pass;
  const { config, kube } = cluster;
  const resume = async (): Promise<void> => {
    if (writesTo(run, cluster))
      await resumeDrains(run, cluster, (await listNodes(kube, DRAIN_KEY)).filter(findRecord), 'overdue');
  };
  const scale = async (): Promise<void> => {
    if (!config.scaling.enabled || !hasNewWork(await listUnboundPods(kube), since, config.scaling, run.now())) return;
    if (isShared) await queuePass(run, cluster, 0, 'next');
    else await reconcileSnapshot(pass, await beginObservation(pass, true), ['pools']);
  };
  await Promise.all([resume().catch(fail), scale().catch(fail)]);
}

async function beginObservation({ run, cluster, readBy }: Pass, readsLease: boolean): Promise<Observation> {
  const sighting = readsLease && writesTo(run, cluster) ? observeLease(cluster, run.now()) : undefined;
  // Only the pools need it, so only they fail with it.
  await sighting?.catch(() => undefined);
  return { observer: new ClusterObserver(cluster, run.now(), { isDeployed: run.isDeployed, readBy }), sighting };
}

async function reconcileSnapshot(
  pass: Pass,
  observation: Observation,
  parts: SnapshotFailure['part'][],
): Promise<void> {
  const { run, cluster, terms, fail } = pass;
  const snapshot = await takeSnapshot(pass, observation, parts);
  const reconcileSizes = async (): Promise<void> => {
    const latest = await reconcilePools(pass, observation, snapshot).catch(fail);
    // Afterwards, since attaching changes a size that the plan has gone by.
    await executeUnattached(run, cluster, latest ?? snapshot, terms);
  };
  const cleansUp = parts.includes('cleanup') && !snapshot.failures?.some(({ part }) => part === 'cleanup');
  await Promise.all([reconcileSizes().catch(fail), cleansUp && executeCleanup(run, cluster, snapshot).catch(fail)]);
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
  const isShort = plan && (await executePools(run, cluster, { plan, snapshot, sighting: await sighting }, terms));
  if (!isShort) return snapshot;

  const hasTime = run.deadline === undefined || run.deadline - run.now() > 2 * (run.now() - snapshot.takenAt);
  if (round >= MAX_ROUNDS || !hasTime) {
    if (terms.retries < MAX_RETRIES) await queuePass(run, cluster, 0, 'next', terms.retries + 1);
    return snapshot;
  }
  // The cluster has been measured once.
  const next = { ...pass, ...shareTime(run), run: { ...run, measure: () => undefined } };
  const observation = await beginObservation(next, true);
  return reconcilePools(next, observation, await takeSnapshot(next, observation, ['pools']), round + 1);
}

async function takeSnapshot(
  { run, fail, decideBy }: Pass,
  { observer }: Observation,
  parts: SnapshotFailure['part'][],
): Promise<ClusterSnapshot> {
  const observed = await observer.takeSnapshot(parts);
  for (const { error } of observed.failures ?? []) fail(error);
  return decideBy ? { ...observed, searchBudget: computeSearchBudget(decideBy - run.now()) } : observed;
}

function shareTime({ deadline, now }: Run): Pick<Pass, 'readBy' | 'decideBy'> {
  const startedAt = now();
  const findTime = (share: number): number | undefined => deadline && startedAt + share * (deadline - startedAt);
  return { readBy: findTime(READING), decideBy: findTime(DECIDING) };
}

/** A pass that plans again comes to most of the same holds. */
function reportHoldsOnce(run: Run): Run {
  const told = new Set<string>();
  const report = (entry: Entry): void => {
    const key = entry.action === 'hold' ? JSON.stringify(entry) : undefined;
    if (key === undefined || !told.has(key)) run.report(entry);
    if (key !== undefined) told.add(key);
  };
  return { ...run, report };
}
