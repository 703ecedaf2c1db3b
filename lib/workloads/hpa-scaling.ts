import { explainForeignness } from '../cluster/formats/deployment-state.ts';
import { formatTarget, type Hpa, type Workloads } from '../cluster/workload.ts';
import type { ClusterConfig, WorkloadConfig } from '../config/schema.ts';
import type { WorkloadAction } from '../planner/actions.ts';
import { hold } from '../planner/blocker.ts';
import { InputError } from '../primitives/errors.ts';
import type { DesiredSize } from '../signals/recommender.ts';
import {
  applyFloor,
  buildSpec,
  controls,
  findHpaName,
  findOwnRaise,
  isHalted,
  listDifferences,
  pickSpec,
  requireOwnRaise,
} from './hpas.ts';
import type { Sizing, Steer, WorkloadPlan } from './workload-plan.ts';

export function manageHpa(workload: WorkloadConfig, known: Hpa | undefined, steer: Steer, owner: string): Sizing {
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
  const desired = steer({ current: known?.min ?? min, min, max, resting: min });
  const { size, ceiling = max, reason, detail } = desired;
  const spec = buildSpec(workload, size, Math.max(size, Math.min(max, ceiling)));
  const changes = known ? listDifferences(known, spec) : [`min ${spec.min}, max ${spec.max}`];
  if (changes.length === 0) return { desired };
  const action: WorkloadAction = {
    type: known ? 'update-hpa' : 'create-hpa',
    reason: known && known.min !== size ? reason : 'hpa-configured',
    target: `${namespace}/${name}`,
    detail: [...changes, detail ?? []].flat().join(', '),
    change: { before: known ? pickSpec(known) : null, after: spec },
  };
  return { desired, write: { action, intent: { manage: { namespace, name }, spec, known } } };
}

export function raiseExisting(
  { target, hpa: wanted, min = 0, max }: WorkloadConfig,
  hpa: Hpa | undefined,
  steer: Steer,
  owner: string,
): Sizing {
  if (!hpa) throw new InputError(`there is no HPA ${wanted?.existing} in ${target.namespace}`);
  if (!controls(hpa, target))
    throw new InputError(
      `the HPA ${hpa.name} controls ${hpa.target.kind} ${hpa.target.name}, not ${formatTarget(target)}`,
    );
  const before = requireOwnRaise(hpa, owner);
  const desired = steer({
    current: before?.raisedTo ?? hpa.min,
    min,
    max: Math.min(max ?? hpa.max, hpa.max),
    resting: min,
  });
  const write = planRaise(hpa, desired, owner);
  const standing =
    before && isHalted(before) ? hold('reverted', `the minimum of the HPA ${hpa.name} is ${hpa.min} again`) : undefined;
  return { desired: { ...desired, size: hpa.min }, write, standing };
}

export function planRaise(
  hpa: Hpa,
  { size, reason, detail }: Pick<DesiredSize, 'size' | 'reason' | 'detail'>,
  owner: string,
): WorkloadPlan['write'] {
  const { min, saved } = applyFloor(hpa, size, owner);
  if (min === hpa.min && saved === hpa.saved) return undefined;
  const action: WorkloadAction = {
    type: 'update-hpa',
    reason: saved ? reason : 'hpa-restored',
    target: `${hpa.namespace}/${hpa.name}`,
    detail: [`min from ${hpa.min} to ${min}`, detail ?? []].flat().join(', '),
    change: { before: { min: hpa.min }, after: { min } },
  };
  return { action, intent: { raise: hpa, floor: size } };
}

/** The HPAs that we made or raised for a workload that has since left the configuration, or is now only observed. */
export function planUnlistedHpas({ hpas, state }: Workloads, cluster: ClusterConfig): WorkloadPlan[] {
  const { workloads, owner, prune, fingerprint } = cluster;
  const foreignness = explainForeignness(state, fingerprint);
  return hpas.flatMap((hpa): WorkloadPlan | [] => {
    const about = { name: hpa.name, isPreview: false, lines: [] };
    const listed = workloads.find((each) => each.target.namespace === hpa.namespace && findHpaName(each) === hpa.name);
    const isRaised = findOwnRaise(hpa, owner) !== undefined;
    const isLeft = isRaised ? !listed || listed.mode === 'observe' : !listed && prune && hpa.owner === owner;
    if (!isLeft) return [];
    if (foreignness) return { ...about, lines: [hold('hpa-unlisted', `it stays, since ${foreignness}`)] };
    if (isRaised)
      return { ...about, write: planRaise(hpa, { size: 0, reason: 'hpa-restored', detail: undefined }, owner) };
    const action: WorkloadAction = {
      type: 'delete-hpa',
      reason: 'hpa-unlisted',
      target: `${hpa.namespace}/${hpa.name}`,
    };
    return { ...about, write: { action, intent: { prune: hpa } } };
  });
}
