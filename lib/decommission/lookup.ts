import { type EstateFacts, estateKey, isEstateOf, type Register } from '../cluster/pool-resource.ts';
import type { ClusterConfig } from '../config/schema.ts';
import { InputError } from '../primitives/errors.ts';

/** The pool that a name means: a listed one, or else one that has that name itself. Throws if that is not known. */
export function findEstate(
  register: Register,
  name: string,
  { pools }: ClusterConfig,
): EstateFacts | InputError | undefined {
  const listed = pools.find((pool) => pool.name === name);
  const isMeant = (facts: EstateFacts): boolean =>
    listed ? isEstateOf(listed, facts) : [facts.name, facts.group, estateKey(facts)].includes(name);
  const meant = register.estates.filter(isMeant);
  const existing = meant.filter(({ identity, error }) => identity ?? error);
  const [found, ...others] = existing.length > 0 ? existing : meant;
  const failure = found?.error ?? (found && (listed || found.kind.endsWith('Group')) ? undefined : register.error);
  if (failure && (found || !listed || listed.karpenter)) throw new Error(failure);
  if (!found || others.length === 0) return found;
  return new InputError(`Several pools are called "${name}": ${[found, ...others].map(estateKey).join(', ')}`);
}
