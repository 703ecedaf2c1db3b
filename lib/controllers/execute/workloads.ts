import pMap from 'p-map';
import { encodeDeploymentState } from '../../cluster/formats/deployment-state.ts';
import { pickUnstored } from '../../cluster/formats/pool-state.ts';
import type { Hpa, Workloads } from '../../cluster/workload.ts';
import { toWorkloadKey } from '../../cluster/workload.ts';
import { createHpa, deleteHpa, updateHpa } from '../../kube/hpas.ts';
import { writeScale } from '../../kube/scales.ts';
import { toRaisedKey, updateState } from '../../kube/state.ts';
import type { Entry } from '../../planner/plan.ts';
import { toFailureEntry, toOutcomeEntry } from '../../report/entries.ts';
import { applyFloor } from '../../workloads/hpas.ts';
import type { WorkloadPlan, WorkloadWrite } from '../../workloads/workload-plan.ts';
import { lowers, previewWorkload, toWorkloadSubject } from '../../workloads/workload-plan.ts';
import { listRaised, planWorkloads } from '../../workloads/workloads.ts';
import type { Cluster } from '../client-cache.ts';
import type { PassTerms } from '../pass-terms.ts';
import { saveState } from '../record/state.ts';
import type { Run } from '../run.ts';
import { writesTo } from '../run.ts';
import { attemptWrite } from './attempt.ts';

/** Sizes a cluster's workloads. Kubernetes can compare and swap, so this needs no Lease. */
export async function executeWorkloads(
  run: Run,
  cluster: Cluster,
  observed: Workloads,
  { tellsAll, loads }: PassTerms,
): Promise<void> {
  const { config, kube } = cluster;
  const plans = planWorkloads(observed, config, run.now());
  loads.push(...plans.flatMap((plan) => plan.loads ?? []));
  // A log is told the signals when they lead to something.
  const tell = (entries: Entry[]): void => {
    if (tellsAll || entries.some(({ status }) => status !== 'held')) entries.forEach(run.report);
  };
  if (!writesTo(run, cluster)) return plans.map((each) => previewWorkload(each, config)).forEach(tell);

  // Without its history a workload can still scale up, and does not scale down.
  const changes = plans.flatMap(({ name, memory }) =>
    memory ? [[toWorkloadKey(name), pickUnstored(memory.change, memory.state)] as const] : [],
  );
  const isSaved = await saveState(kube, changes, run.now()).then(
    () => true,
    (error: unknown) => void run.report(toFailureEntry({ cluster: config.id }, error)),
  );
  const written: WorkloadWrite[] = [];
  const carryOut = async (plan: WorkloadPlan): Promise<void> => {
    const { write, isPreview } = plan;
    if (!write || isPreview) return tell(previewWorkload(plan, config));
    if (!isSaved && lowers(plan)) return tell(previewWorkload({ ...plan, write: undefined }, config));
    const outcome = await attemptWrite(write.action, () => applyToWorkload(cluster, write.intent));
    if (outcome.result === 'done') written.push(write.intent);
    tell([
      ...previewWorkload({ ...plan, write: undefined }, config),
      toOutcomeEntry(toWorkloadSubject(config, plan), outcome),
    ]);
  };
  await pMap(plans, carryOut, { concurrency: 10 });

  const raised = listRaised(observed.hpas, written, config.owner);
  const text = raised.length > 0 ? encodeDeploymentState({ version: 1, raised }) : undefined;
  if (text !== observed.raised) await updateState(kube, () => ({ [toRaisedKey(config.owner)]: text ?? null }));
}

/** Returns whether the object was still there to be written. */
export async function applyToWorkload({ kube, config: { owner } }: Cluster, intent: WorkloadWrite): Promise<boolean> {
  if ('scale' in intent) return writeScale(kube, intent.scale, intent.replicas);
  if ('prune' in intent) return deleteHpa(kube, intent.prune);
  if ('raise' in intent)
    return (await updateHpa(kube, intent.raise, (hpa) => applyFloor(hpa, intent.floor, owner))) !== undefined;

  const { manage, spec } = intent;
  const applySpec = (hpa: Hpa): Hpa => {
    if (hpa.owner !== owner) throw new Error(`The HPA ${hpa.name} has become another's`);
    return { ...hpa, ...spec };
  };
  const known = intent.known ?? (await createHpa(kube, manage, spec, owner));
  return known !== undefined && (await updateHpa(kube, known, applySpec)) !== undefined;
}
