import { estateKey, isEstateOf, type PoolListing, type PoolResource } from '../cluster/pool-resource.ts';
import type { ClusterConfig } from '../config/schema.ts';
import { InputError } from '../primitives/errors.ts';

/** The pool that a name means: a listed one, or else one that has that name itself. Throws if that is not known. */
export function findEstate(
  listing: PoolListing,
  name: string,
  { pools }: ClusterConfig,
): PoolResource | InputError | undefined {
  const listed = pools.find((pool) => pool.name === name);
  const isMeant = (facts: PoolResource): boolean =>
    listed ? isEstateOf(listed, facts) : [facts.name, facts.group, estateKey(facts)].includes(name);
  const meant = listing.resources.filter(isMeant);
  const existing = meant.filter(({ identity, error }) => identity ?? error);
  const [found, ...others] = existing.length > 0 ? existing : meant;
  const failure = found?.error ?? (found && (listed || found.kind.endsWith('Group')) ? undefined : listing.error);
  if (failure && (found || !listed || listed.karpenter)) throw new Error(failure);
  if (!found || others.length === 0) return found;
  return new InputError(`Several pools are called "${name}": ${[found, ...others].map(estateKey).join(', ')}`);
}
