import type { ClusterConfig, WorkloadConfig } from '../../config/schema.ts';
import { foreignnessOf } from '../../model/cluster-state.ts';
import { InputError } from '../../model/errors.ts';
import { type Action, type Entry, entryFor, hold, type Status, type Subject } from '../../model/plan.ts';
import { type PoolState, readPoolState, type StateChange } from '../../model/pool-state.ts';
import type { Snapshot } from '../../model/snapshot.ts';
import { type Hpa, nameOfTarget, readRaise, type Scale, type Workloads } from '../../model/workload.ts';
import { statusOfTrouble } from '../scale/decision.ts';
import { controls, differences, type HpaSpec, hpaNameOf, isHalted, raiseOn, specFor, withFloor } from './hpas.ts';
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
    try {
      return { ...about, ...decideWorkload(workload, observed, cluster.owner, now) };
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      return { ...about, lines: [hold('cannot-scale', error.message)] };
    }
  };
  return [...cluster.workloads.map(decide), ...leftoverHpas(observed, cluster)];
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
    : ((workload.hpa && manageHpa(workload, own, steer, owner)) ?? scaleDirectly(workload, scale, steer, state));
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
  { desired, observed }: Scale,
  steer: Steer,
  state: PoolState,
): Outcome {
  const { target, min = 0, max = min, signals = [] } = workload;
  const current = desired ?? observed;
  // With nothing but ceilings to say how large it should be, it goes back to what it was.
  const isUnled = signals.every(({ window }) => window && window.min === undefined);
  const before = isUnled ? state.signals?.before : undefined;
  const steered = steer({ current, min, max, resting: isUnled ? Math.max(before ?? 0, current) : min });
  const { size, ceiling, reason, detail, history } = steered;
  const kept = ceiling !== undefined && size < current && isUnled ? (before ?? current) : undefined;
  const isBack = ceiling === undefined && current >= Math.min(before ?? 0, max);
  const recommendation = { ...steered, history: { ...history, before: isBack ? undefined : (kept ?? before) } };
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
    current: before?.raisedTo ?? min,
    min,
    max: Math.min(max ?? hpa.max, hpa.max),
    resting: min,
  });
  const write = raising(hpa, recommendation, owner);
  const standing =
    before && isHalted(before) ? hold('reverted', `the minimum of the HPA ${hpa.name} is ${hpa.min} again`) : undefined;
  return { recommendation: { ...recommendation, size: hpa.min }, write, standing };
}

function raising(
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
