import { MAX_REVERTS } from '../cluster/formats/pool-state.ts';
import { type Hpa, parseApiGroup, type Raise, readRaise, type Target } from '../cluster/workload.ts';
import type { WorkloadConfig } from '../config/schema.ts';
import { toCanonical } from '../primitives/collections.ts';
import { InputError } from '../primitives/errors.ts';

/** The fields of a managed HPA that are ours. What the server or others add to it is never compared. */
export type HpaSpec = Pick<Hpa, 'target' | 'min' | 'max' | 'metrics'>;

export function findHpaName({ name, hpa }: WorkloadConfig): string | undefined {
  return hpa && (hpa.existing ?? name);
}

export function controls({ namespace, target }: Hpa, wanted: Target): boolean {
  // An HPA may leave the version out, or name the group that the kind was in long ago.
  const isOtherGroup = ![parseApiGroup(wanted), '', 'extensions'].includes(parseApiGroup(target));
  return namespace === wanted.namespace && target.kind === wanted.kind && target.name === wanted.name && !isOtherGroup;
}

export function buildSpec(
  { target: { apiVersion, kind, name }, hpa }: WorkloadConfig,
  min: number,
  max: number,
): HpaSpec {
  const metrics = { ...(hpa?.cpu && { cpu: hpa.cpu }), ...(hpa?.memory && { memory: hpa.memory }) };
  return { target: { apiVersion, kind, name }, min, max, metrics };
}

export function pickSpec({ target, min, max, metrics }: Hpa): HpaSpec {
  return { target, min, max, metrics };
}

/** How the HPA differs from the spec, in words. */
export function listDifferences(hpa: Hpa, spec: HpaSpec): string[] {
  return (['min', 'max', 'metrics', 'target'] as const)
    .filter((key) => toCanonical(hpa[key]) !== toCanonical(spec[key]))
    .map((key) => (key === 'min' || key === 'max' ? `${key} from ${hpa[key]} to ${spec[key]}` : `its ${key}`));
}

/** What we have done to another's HPA. Throws if that cannot be read, or is another deployment's doing. */
export function requireOwnRaise(hpa: Hpa, owner: string): Raise | undefined {
  const raise = readRaise(hpa);
  if (raise instanceof InputError) throw raise;
  if (raise && raise.owner !== owner)
    throw new InputError(`the deployment ${raise.owner} has raised the HPA ${hpa.name}`);
  return raise;
}

export function isHalted({ reverts = 0 }: Raise): boolean {
  return reverts >= MAX_REVERTS;
}

/**
 * Another's HPA with its minimum at the floor, or back at its own. A minimum that is not the one we set is its owner's
 * latest word, and is what it goes back to.
 */
export function applyFloor(hpa: Hpa, floor: number, owner: string): Hpa {
  const before = requireOwnRaise(hpa, owner);
  const isUntouched = before?.raisedTo === hpa.min;
  const own = Math.min(isUntouched ? before.min : hpa.min, hpa.max);
  const wanted = Math.min(floor, hpa.max);
  if (wanted <= own) return { ...hpa, min: own, saved: undefined };
  const reverts = before && !isUntouched ? (before.reverts ?? 0) + 1 : before?.reverts;
  const raise: Raise = { version: 1, owner, min: own, raisedTo: wanted, reverts };
  const min = isHalted(raise) ? own : wanted;
  return { ...hpa, min, saved: JSON.stringify({ ...raise, raisedTo: min }) };
}

export function findOwnRaise(hpa: Hpa, owner: string): Raise | undefined {
  const raise = readRaise(hpa);
  return raise instanceof InputError || raise?.owner !== owner ? undefined : raise;
}
