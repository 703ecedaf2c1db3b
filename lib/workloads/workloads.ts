import { findDisruptionPause, findPause } from '../cluster/formats/pause.ts';
import { readPoolState } from '../cluster/formats/pool-state.ts';
import type { ClusterSnapshot, Stored } from '../cluster/snapshot.ts';
import type { Hpa } from '../cluster/workload.ts';
import { formatTarget, type Workloads } from '../cluster/workload.ts';
import type { ClusterConfig, WorkloadConfig } from '../config/schema.ts';
import { hold } from '../planner/blocker.ts';
import type { Entry } from '../planner/plan.ts';
import { InputError } from '../primitives/errors.ts';
import { recommend } from '../signals/recommender.ts';
import { collectRecommendations } from '../signals/sources/registry.ts';
import { manageHpa, planUnlistedHpas, raiseExisting } from './hpa-scaling.ts';
import { applyFloor, controls, findHpaName, findOwnRaise } from './hpas.ts';
import { scaleDirectly } from './replicas.ts';
import type { WorkloadWrite } from './workload-plan.ts';
import { lowers, previewWorkload, type Steer, type WorkloadPlan } from './workload-plan.ts';

export function planWorkloads(observed: Workloads, cluster: ClusterConfig, now: number): WorkloadPlan[] {
  const decide = (workload: WorkloadConfig): WorkloadPlan => {
    const about = { name: workload.name, isPreview: workload.mode === 'observe' };
    const pause = findPause(observed.pauses, { workload: workload.name }, now);
    if (pause) return { ...about, lines: [pause] };
    try {
      const plan = { ...about, ...decideWorkload(workload, observed, cluster.owner, now) };
      const stop = lowers(plan) && findDisruptionPause(observed.pauses, { workload: workload.name }, cluster, now);
      return stop ? { ...plan, write: undefined, lines: [...plan.lines, stop] } : plan;
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      return { ...about, lines: [hold('cannot-scale', error.message)] };
    }
  };
  return [
    ...cluster.workloads.map(decide),
    ...(findDisruptionPause(observed.pauses, {}, cluster, now) ? [] : planUnlistedHpas(observed, cluster)),
  ];
}

export function previewWorkloads({ workloads }: ClusterSnapshot, cluster: ClusterConfig, now: number): Entry[] {
  const decisions = planWorkloads(workloads ?? { targets: [], hpas: [], readings: [] }, cluster, now);
  return decisions.flatMap((decision) => previewWorkload(decision, cluster));
}

/** Throws an InputError that says why the workload is refused. */
function decideWorkload(
  workload: WorkloadConfig,
  { targets, hpas, readings, forecasts }: Workloads,
  owner: string,
  now: number,
): Pick<WorkloadPlan, 'lines' | 'loads' | 'write' | 'memory'> {
  const { name, target, signals = [], behavior } = workload;
  const {
    scale,
    problem,
    error,
    state: text,
  } = targets.find((each) => each.name === name) ?? { problem: 'it is not in the snapshot' };
  const state = readPoolState(text, name);
  if (state instanceof InputError) return { lines: [hold('state-unreadable', state.message)] };
  if (error) return { lines: [hold('call-failed', error)] };
  if (!scale) throw new InputError(problem);

  const own = hpas.find((each) => each.namespace === target.namespace && each.name === findHpaName(workload));
  const rival = hpas.find((each) => each !== own && controls(each, target));
  if (rival) {
    const advice =
      rival.owner === owner
        ? 'It is ours, and "prune: true" removes it'
        : `To raise its minimum, write hpa: { existing: ${rival.name} }`;
    throw new InputError(`the HPA ${rival.name} controls ${formatTarget(target)}. ${advice}`);
  }
  const extent = { size: scale.desired ?? scale.observed, observed: scale.observed, tolerance: behavior.tolerance };
  const recommendations = collectRecommendations(signals, { readings, forecasts, extent, now });
  const steer: Steer = (subject) => recommend(recommendations, { ...subject, history: state.signals }, workload, now);

  const outcome = workload.hpa?.existing
    ? raiseExisting(workload, own, steer, owner)
    : ((workload.hpa && manageHpa(workload, own, steer, owner)) ??
      scaleDirectly(
        workload,
        extent.size,
        steer,
        state.signals?.before,
        recommendations.some(({ silence }) => silence),
      ));
  const { desired, write, standing } = outcome;
  const { lines, loads, history, size, reason, detail } = desired;
  const verdict = hold(
    reason,
    [`it stays at ${workload.hpa ? 'a minimum of ' : ''}${size}`, detail].filter(Boolean).join(', as '),
  );
  return {
    lines: write ? lines : [...lines, standing ?? verdict],
    loads,
    write,
    memory: { state, change: { signals: history } },
  };
}

/** The HPAs that are raised after these writes. Without the right to list HPAs, only this tells of them. */
export function listRaised(hpas: Hpa[], written: WorkloadWrite[], owner: string): Stored['raised']['hpas'] {
  const intents = written.filter((intent) => 'raise' in intent);
  return hpas.flatMap((hpa) => {
    const intent = intents.find(({ raise }) => raise === hpa);
    const raise = findOwnRaise(intent ? applyFloor(hpa, intent.floor, owner) : hpa, owner);
    return raise ? { namespace: hpa.namespace, name: hpa.name, min: raise.min } : [];
  });
}
