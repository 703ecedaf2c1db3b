import pMap from 'p-map';
import { DRAIN_KEY, findRecord } from '../cluster/formats/drain-record.ts';
import type { PassWork } from '../cluster/formats/work.ts';
import { watchesPools } from '../config/features.ts';
import { hasWorkloads, plansRetirement, sizesPools } from '../config/settings.ts';
import { listNodes } from '../kube/nodes.ts';
import { listUnboundPods } from '../kube/pods.ts';
import { block } from '../planner/blocker.ts';
import { toEntry } from '../planner/plan.ts';
import { toMessage } from '../primitives/errors.ts';
import { hasNewWork } from '../provisioning/pending-pods.ts';
import { toFailureEntry } from '../report/entries.ts';
import { queuePass } from './chain.ts';
import type { Cluster } from './client-cache.ts';
import { executeWorkloads } from './execute/workloads.ts';
import { recordConfiguration } from './record/configuration.ts';
import { ForecastRecorder } from './record/forecasts.ts';
import type { Scope } from './recovery.ts';
import { recoverDrains, resumeDrains } from './recovery.ts';
import { beginObservation, type Pass, reconcileSnapshot, reportHoldsOnce, shareTime } from './rounds.ts';
import type { Run } from './run.ts';
import { toJobCluster, writesTo } from './run.ts';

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
  const terms = { tellsAll: scope === 'all', retries, loads: [] };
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

/** Drains and workloads need little of the snapshot, and do not wait for the rest. */
async function runFullPass(pass: Pass, scope: Scope): Promise<void> {
  const { run, cluster, terms, fail } = pass;
  const { config } = cluster;
  run.measure({ name: 'Passes', cluster: config.id, value: 1 });
  const first = await beginObservation(pass, sizesPools(config) || (plansRetirement(config) && watchesPools(config)));
  const { observer } = first;
  const recorded = recordConfiguration(run, cluster, observer).catch(fail);
  const forecasts = new ForecastRecorder(run, cluster, observer.readStoredState);

  const reconcileRest = async (): Promise<void> => {
    const isLeaseMissing =
      !first.sighting && writesTo(run, cluster) && watchesPools(config) && (await observer.findReach().catch(fail));
    const observation = isLeaseMissing ? await beginObservation(pass, true) : first;
    await reconcileSnapshot(pass, observation, ['pools', 'cleanup', 'instance-status']);
  };
  const reconcileWorkloads = async (): Promise<void> => {
    const own = toJobCluster(cluster, 'workloads');
    if (hasWorkloads(own.config)) await executeWorkloads(run, own, await observer.observeWorkloads(), terms);
  };
  await Promise.all([
    recoverDrains(run, cluster, observer, scope).catch(fail),
    recorded.then(reconcileRest).catch(fail),
    recorded.then(reconcileWorkloads).catch(fail),
    recorded.then(() => forecasts.refit()).catch(fail),
  ]);
  await forecasts.record(terms.loads).catch(fail);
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
