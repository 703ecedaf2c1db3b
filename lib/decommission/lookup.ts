import type { PoolListing, PoolResource } from '../cluster/pool-resource.ts';
import type { ClusterConfig } from '../config/schema.ts';
import { findListedPool, selectsGroups } from '../config/settings.ts';
import { InputError } from '../primitives/errors.ts';
import { findConfiguredRules, isMeantBy, toStateName } from '../providers/kinds.ts';

/** The pool that a name means: a listed one, or else one that has that name itself. Throws if that is not known. */
export function findPoolResource(
  listing: PoolListing,
  name: string,
  config: ClusterConfig,
): PoolResource | InputError | undefined {
  const listed = findListedPool(config, name);
  const isMeant = (resource: PoolResource): boolean =>
    listed ? isMeantBy(listed, resource) : [resource.name, resource.group, toStateName(resource)].includes(name);
  const meant = listing.resources.filter(isMeant);
  const existing = meant.filter(({ identity, error }) => identity ?? error);
  const [found, ...others] = existing.length > 0 ? existing : meant;

  // A name that is not listed may be that of a pool of any kind.
  const unlisted = listed ? findConfiguredRules(listed)?.findListingError?.(listing) : listing.error;
  const failure = found ? found.error : unlisted;
  if (failure) throw new Error(failure);
  if (!found || others.length === 0) return found;
  if (listed && selectsGroups(listed))
    return new InputError(
      `The pool ${name} has several groups. Name one: ${[found, ...others].map((each) => each.name).join(', ')}`,
    );
  return new InputError(`Several pools are called "${name}": ${[found, ...others].map(toStateName).join(', ')}`);
}
