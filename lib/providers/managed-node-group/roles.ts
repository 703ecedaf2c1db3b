import pMap from 'p-map';
import { listProfileRoles } from '../../aws/instance-profiles.ts';
import type { Group, Member } from '../../cluster/group.ts';
import type { Instance } from '../../cluster/instance.ts';
import type { PoolListing, PoolResource } from '../../cluster/pool-resource.ts';
import type { Cluster } from '../../controllers/client-cache.ts';
import { remember } from '../../primitives/collections.ts';
import { toMessage } from '../../primitives/errors.ts';
import { isMeantBy } from '../kinds.ts';

/**
 * Notes, on each empty node group that is to be deleted, which other nodes have its role. EKS takes the role's mapping
 * away with the last node group that has it, and those nodes then lose the cluster.
 * https://docs.aws.amazon.com/eks/latest/userguide/delete-managed-node-group.html
 */
export async function observeRoleUsers(
  { config, aws }: Cluster,
  listing: PoolListing,
  groups: Group[],
  instances: Instance[],
): Promise<PoolListing> {
  const listMembers = ({ group }: PoolResource): Member[] => groups.find(({ name }) => name === group)?.members ?? [];
  const managed = listing.resources.filter(({ role, isBeingDeleted }) => role && !isBeingDeleted);
  const ofManaged = new Set(managed.flatMap(listMembers).map(({ id }) => id));
  const others = instances.filter(({ id, state, profile }) => profile && state !== 'terminated' && !ofManaged.has(id));
  const isAtRisk = (resource: PoolResource): boolean => {
    const listed = config.pools.find((pool) => isMeantBy(pool, resource));
    const deletes = listed
      ? listed.delete === true
      : config.orphans.enabled && config.orphans.delete && resource.owner === config.owner;
    const isKeptMapped = managed.some((each) => each.role === resource.role && listMembers(each).length > 0);
    return deletes && managed.includes(resource) && !isKeptMapped;
  };
  const roles = new Map<string, Promise<string[]>>();
  const findUsers = async ({ role = '' }: PoolResource): Promise<string | undefined> => {
    for (const { id, profile = '' } of others) {
      if ((await remember(roles, profile, () => listProfileRoles(aws, profile))).includes(role))
        return `${id} has ${role}`;
    }
    return undefined;
  };
  const resources = await pMap(listing.resources, async (resource) =>
    isAtRisk(resource)
      ? {
          ...resource,
          roleUsers: await findUsers(resource).catch((error: unknown) => `perhaps, since ${toMessage(error)}`),
        }
      : resource,
  );
  return { ...listing, resources };
}
