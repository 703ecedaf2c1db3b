import type { ClusterConfig, WorkloadConfig } from '../../config/schema.ts';
import { foreignnessOf } from '../../model/cluster-state.ts';
import { InputError } from '../../model/errors.ts';
import { pauseOn } from '../../model/pause.ts';
import { type Action, type Entry, entryFor, hold, type Status, type Subject } from '../../model/plan.ts';
import { type PoolState, readPoolState, type StateChange } from '../../model/pool-state.ts';
import type { Snapshot } from '../../model/snapshot.ts';
import { type Hpa, nameOfTarget, readRaise, type Workloads } from '../../model/workload.ts';
import { statusOfTrouble } from '../scale/decision.ts';
import { hasOnlyCeilings } from './ceiling.ts';
import {
  controls,
  differences,
  type HpaSpec,
  hpaNameOf,
  isHalted,
  raiseOn,
  specFor,
  specOf,
  withFloor,
} from './hpas.ts';
import { opinionsOf } from './opinions.ts';
import { type Recommendation, recommend, type Subject as Steered } from './recommend.ts';

/** A write, as the intent that is laid on whatever the object is by then. */
export type Intent =
  | { scale: WorkloadConfig['target']; replicas: number }
  | { manage: { namespace: string; name: string }; spec: HpaSpec; known: Hpa | undefined }
  | { raise: Hpa; floor: number }
  | { prune: Hpa };

export interface WorkloadDecision {
  name: string;
  isPreview: boolean;
  lines: Action[];
  write?: { action: Action; intent: Intent } | undefined;
  memory?: { state: PoolState; change: StateChange };
}

type Steer = (subject: Omit<Steered, 'history'>) => Recommendation;
type Outcome = Pick<WorkloadDecision, 'write'> & { recommendation: Recommendation; standing?: Action | undefined };

export function decideWorkloads(observed: Workloads, cluster: ClusterConfig, now: number): WorkloadDecision[] {
  const decide = (workload: WorkloadConfig): WorkloadDecision => {
    const about = { name: workload.name, isPreview: workload.mode === 'observe' };
    const pause = pauseOn(observed.pauses, { workload: workload.name });
    if (pause) return { ...about, lines: [pause] };
    try {
      return { ...about, ...decideWorkload(workload, observed, cluster.owner, now) };
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      return { ...about, lines: [hold('cannot-scale', error.message)] };
    }
  };
  return [...cluster.workloads.map(decide), ...(pauseOn(observed.pauses, {}) ? [] : leftoverHpas(observed, cluster))];
}

/** Whether its write takes replicas away, or lets an HPA do so. */
export function lowers({ write }: WorkloadDecision): boolean {
  const { action, intent } = write ?? {};
  if (intent && 'raise' in intent) return intent.floor < intent.raise.min;
  if (intent && 'manage' in intent) return intent.spec.min < (intent.known?.min ?? 0);
  return action?.type === 'scale' && action.size.to < action.size.from;
}

export function workloadSubject({ id }: ClusterConfig, { name }: WorkloadDecision): Subject {
  return { cluster: id, workload: name };
}

export function previewWorkloads({ workloads }: Snapshot, cluster: ClusterConfig, now: number): Entry[] {
  const decisions = decideWorkloads(workloads ?? { targets: [], hpas: [], readings: [] }, cluster, now);
  return decisions.flatMap((decision) => previewWorkload(decision, cluster));
}

export function previewWorkload(decision: WorkloadDecision, cluster: ClusterConfig): Entry[] {
  const status: Status = cluster.mode === 'observe' || decision.isPreview ? 'observed' : 'planned';
  const actions = [...decision.lines, ...(decision.write ? [decision.write.action] : [])];
  return actions.map((action) => entryFor(workloadSubject(cluster, decision), action, statusOfTrouble(action, status)));
}

/** Throws an InputError that says why the workload is refused. */
function decideWorkload(
  workload: WorkloadConfig,
  { targets, hpas, readings }: Workloads,
  owner: string,
  now: number,
): Pick<WorkloadDecision, 'lines' | 'write' | 'memory'> {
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

  const own = hpas.find((each) => each.namespace === target.namespace && each.name === hpaNameOf(workload));
  const rival = hpas.find((each) => each !== own && controls(each, target));
  if (rival) {
    const advice =
      rival.owner === owner
        ? 'It is ours, and "prune: true" removes it'
        : `To raise its minimum, write hpa: { existing: ${rival.name} }`;
    throw new InputError(`the HPA ${rival.name} controls ${nameOfTarget(target)}. ${advice}`);
  }
  const extent = { size: scale.desired ?? scale.observed, observed: scale.observed, tolerance: behavior.tolerance };
  const opinions = signals.flatMap((signal) => opinionsOf(signal, readings, extent, now));
  const steer: Steer = (subject) => recommend(opinions, { ...subject, history: state.signals }, workload, now);

  const outcome = workload.hpa?.existing
    ? raiseExisting(workload, own, steer, owner)
    : ((workload.hpa && manageHpa(workload, own, steer, owner)) ??
      scaleDirectly(
        workload,
        extent.size,
        steer,
        state.signals?.before,
        opinions.some(({ silence }) => silence),
      ));
  const { recommendation, write, standing } = outcome;
  const { lines, history, size, reason, detail } = recommendation;
  const verdict = hold(
    reason,
    [`it stays at ${workload.hpa ? 'a minimum of ' : ''}${size}`, detail].filter(Boolean).join(', as '),
  );
  return {
    lines: write ? lines : [...lines, standing ?? verdict],
    write,
    memory: { state, change: { signals: history } },
  };
}

function scaleDirectly(
  workload: WorkloadConfig,
  current: number,
  steer: Steer,
  before: number | undefined,
  isSilent: boolean,
): Outcome {
  const { target, signals = [], min = defaultMinimum(workload), max = min } = workload;
  const isUnled = hasOnlyCeilings({ signals });
  // With no replicas a source may have no data, so until one speaks the size from before a ceiling counts.
  const floor = Math.max(min, isUnled || isSilent ? (before ?? 0) : 0);
  const steered = steer({ current, min: floor, max, resting: isUnled ? current : min });
  const { size, ceiling, detail, history } = steered;
  const reason = steered.reason === 'minimum' && floor > min ? 'window-closed' : steered.reason;
  const isLowered = ceiling !== undefined && size < current;
  const isBack = ceiling === undefined && size <= current;
  const recommendation = {
    ...steered,
    reason,
    history: { ...history, before: isBack ? undefined : (before ?? (isLowered ? current : undefined)) },
  };
  if (size === current) return { recommendation };
  const action: Action = {
    type: 'scale',
    reason,
    detail,
    target: nameOfTarget(target),
    size: { from: current, to: size },
  };
  return { recommendation, write: { action, intent: { scale: target, replicas: size } } };
}

/** Zero only where a signal can bring it back from there, or none takes it there. */
function defaultMinimum({ signals = [] }: WorkloadConfig): number {
  return hasOnlyCeilings({ signals }) || signals.some(({ queue, metric }) => queue ?? metric?.averageValue) ? 0 : 1;
}

function manageHpa(workload: WorkloadConfig, known: Hpa | undefined, steer: Steer, owner: string): Outcome {
  const {
    name,
    target: { namespace = '' },
    min = 1,
    max = min,
  } = workload;
  if (known && known.owner !== owner) {
    throw new InputError(
      `the HPA ${name} exists and is not ours. Label it poolkeeper.dev/owner=${owner}, or write hpa: { existing: ${name} }`,
    );
  }
  const recommendation = steer({ current: known?.min ?? min, min, max, resting: min });
  const { size, ceiling = max, reason, detail } = recommendation;
  const spec = specFor(workload, size, Math.max(size, Math.min(max, ceiling)));
  const changes = known ? differences(known, spec) : [`min ${spec.min}, max ${spec.max}`];
  if (changes.length === 0) return { recommendation };
  const action: Action = {
    type: known ? 'update-hpa' : 'create-hpa',
    reason: known && known.min !== size ? reason : 'hpa-configured',
    target: `${namespace}/${name}`,
    detail: [...changes, detail ?? []].flat().join(', '),
    change: { before: known ? specOf(known) : null, after: spec },
  };
  return { recommendation, write: { action, intent: { manage: { namespace, name }, spec, known } } };
}

function raiseExisting(
  { target, hpa: wanted, min = 0, max }: WorkloadConfig,
  hpa: Hpa | undefined,
  steer: Steer,
  owner: string,
): Outcome {
  if (!hpa) throw new InputError(`there is no HPA ${wanted?.existing} in ${target.namespace}`);
  if (!controls(hpa, target))
    throw new InputError(
      `the HPA ${hpa.name} controls ${hpa.target.kind} ${hpa.target.name}, not ${nameOfTarget(target)}`,
    );
  const before = raiseOn(hpa, owner);
  const recommendation = steer({
    current: before?.raisedTo ?? hpa.min,
    min,
    max: Math.min(max ?? hpa.max, hpa.max),
    resting: min,
  });
  const write = raising(hpa, recommendation, owner);
  const standing =
    before && isHalted(before) ? hold('reverted', `the minimum of the HPA ${hpa.name} is ${hpa.min} again`) : undefined;
  return { recommendation: { ...recommendation, size: hpa.min }, write, standing };
}

export function raising(
  hpa: Hpa,
  { size, reason, detail }: Pick<Recommendation, 'size' | 'reason' | 'detail'>,
  owner: string,
): WorkloadDecision['write'] {
  const { min, saved } = withFloor(hpa, size, owner);
  if (min === hpa.min && saved === hpa.saved) return undefined;
  const action: Action = {
    type: 'update-hpa',
    reason: saved ? reason : 'hpa-restored',
    target: `${hpa.namespace}/${hpa.name}`,
    detail: [`min from ${hpa.min} to ${min}`, detail ?? []].flat().join(', '),
    change: { before: { min: hpa.min }, after: { min } },
  };
  return { action, intent: { raise: hpa, floor: size } };
}

/** The HPAs that we made or raised for a workload that has since left the configuration. */
function leftoverHpas({ hpas, state }: Workloads, cluster: ClusterConfig): WorkloadDecision[] {
  const { workloads, owner, prune, fingerprint } = cluster;
  const foreignness = foreignnessOf(state, fingerprint);
  return hpas
    .filter((hpa) => !workloads.some((each) => each.target.namespace === hpa.namespace && hpaNameOf(each) === hpa.name))
    .flatMap((hpa): WorkloadDecision | [] => {
      const about = { name: hpa.name, isPreview: false, lines: [] };
      const raise = readRaise(hpa);
      const isRaised = !(raise instanceof InputError) && raise?.owner === owner;
      if (!isRaised && !(prune && hpa.owner === owner)) return [];
      if (foreignness) return { ...about, lines: [hold('hpa-unlisted', `it stays, since ${foreignness}`)] };
      if (isRaised)
        return { ...about, write: raising(hpa, { size: 0, reason: 'hpa-restored', detail: undefined }, owner) };
      const action: Action = { type: 'delete-hpa', reason: 'hpa-unlisted', target: `${hpa.namespace}/${hpa.name}` };
      return { ...about, write: { action, intent: { prune: hpa } } };
    });
}
