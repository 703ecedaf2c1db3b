import pMap from 'p-map';
import { encodeDeploymentState } from '../cluster/formats/deployment-state.ts';
import { pickUnstored } from '../cluster/formats/pool-state.ts';
import { workloadKey } from '../cluster/workload.ts';
import { raisedKeyOf, updateState } from '../kube/state.ts';
import type { Entry } from '../planner/plan.ts';
import { entryOfOutcome, failureEntry } from '../report/entries.ts';
import type { WorkloadWrite } from '../workloads/workload-plan.ts';
import { lowers, previewWorkload, type WorkloadDecision, workloadSubject } from '../workloads/workload-plan.ts';
import { decideWorkloads, listRaised } from '../workloads/workloads.ts';
import type { Cluster } from './client-cache.ts';
import { attempt } from './execute/drain.ts';
import { applyToWorkload } from './execute/workloads.ts';
import { observeWorkloads } from './observe/workloads.ts';
import { recordConfiguration } from './record/configuration.ts';
import { saveState } from './record/state.ts';
import { type Run, writesTo } from './run.ts';

/** Sizes a cluster's workloads. Kubernetes can compare and swap, so this needs no Lease. */
export async function takeWorkloads(run: Run, cluster: Cluster, { tellsAll }: { tellsAll: boolean }): Promise<void> {
  const { config, kube } = cluster;
  const observed = await observeWorkloads(cluster, run.now());
  const state = await recordConfiguration(run, cluster, observed.state);
  const decisions = decideWorkloads({ ...observed, state }, config, run.now());
  // A log is told the signals when they lead to something.
  const tell = (entries: Entry[]): void => {
    if (tellsAll || entries.some(({ status }) => status !== 'held')) entries.forEach(run.report);
  };
  if (!writesTo(run, cluster)) return decisions.map((each) => previewWorkload(each, config)).forEach(tell);

  // Without its history a workload can still grow, and does not shrink.
  const changes = decisions.flatMap(({ name, memory }) =>
    memory ? [[workloadKey(name), pickUnstored(memory.change, memory.state)] as const] : [],
  );
  const isSaved = await saveState(kube, changes, run.now()).then(
    () => true,
    (error: unknown) => void run.report(failureEntry({ cluster: config.id }, error)),
  );
  const written: WorkloadWrite[] = [];
  const carryOut = async (decision: WorkloadDecision): Promise<void> => {
    const { write, isPreview } = decision;
    if (!write || isPreview) return tell(previewWorkload(decision, config));
    if (!isSaved && lowers(decision)) return tell(previewWorkload({ ...decision, write: undefined }, config));
    const outcome = await attempt(write.action, async () => ({
      result: (await applyToWorkload(cluster, write.intent)) ? 'done' : 'absent',
    }));
    if (outcome.result === 'done') written.push(write.intent);
    tell([
      ...previewWorkload({ ...decision, write: undefined }, config),
      entryOfOutcome(workloadSubject(config, decision), outcome),
    ]);
  };
  await pMap(decisions, carryOut, { concurrency: 10 });

  const raised = listRaised(observed.hpas, written, config.owner);
  const text = raised.length > 0 ? encodeDeploymentState({ version: 1, raised }) : undefined;
  if (text !== observed.raised) await updateState(kube, () => ({ [raisedKeyOf(config.owner)]: text ?? null }));
}
