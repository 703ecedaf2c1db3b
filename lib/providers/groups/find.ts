import pMap from 'p-map';
import type { Aws } from '../../aws/account.ts';
import { describeGroups, describeHooks, findGroups } from '../../aws/groups.ts';
import { describeNodeGroup, type NodeGroup } from '../../aws/node-groups.ts';
import type { Group } from '../../cluster/group.ts';
import { toDiscoveryTag } from '../../cluster/group-tags.ts';
import { countUnattached } from '../../cluster/unattached.ts';
import { withAllJobs } from '../../config/jobs.ts';
import { listNamedGroups } from '../../config/settings.ts';
import type { Cluster } from '../../controllers/client-cache.ts';
import type { Resize } from '../../planner/actions.ts';
import { listDistinct } from '../../primitives/collections.ts';
import { toMessage } from '../../primitives/errors.ts';
import type { PoolReference } from '../pool-rules.ts';

/** Enough for the most pools that a cluster may have, where a call takes 150 ms. */
export const POOLS_AT_ONCE = 16;

export async function readGroup({ aws }: Cluster, name: string): Promise<Group | undefined> {
  return (await describeGroups(aws, [name]))[0];
}

/** The group, if it can still be scaled up so. A size is absolute, so set from a stale reading it could be a scale-in. */
export async function readUnchanged(cluster: Cluster, seen: Group, { from, to }: Resize): Promise<Group | undefined> {
  const fresh = await readGroup(cluster, seen.name);
  return fresh?.desired === from - countUnattached(seen) && fresh.max >= to ? fresh : undefined;
}

/** The groups that are tagged for the cluster or named in its settings. */
export async function observeGroups(cluster: Cluster): Promise<Group[]> {
  const { config, aws } = cluster;
  const { name, scaling } = withAllJobs(config);
  const tagKeys = scaling.enabled && scaling.discover ? [toDiscoveryTag(name)] : [];
  return addNodeGroupTags(cluster, await findGroups(aws, name, listNamedGroups(config), tagKeys));
}

/** Terraform tags a managed node group, and not the group behind it. Without a pool that is chosen by tags, nothing is read. */
export async function addNodeGroupTags({ config, aws }: Cluster, groups: Group[]): Promise<Group[]> {
  if (!config.pools.some(({ tags }) => tags)) return groups;
  const addOwn = async (group: Group): Promise<Group> => {
    if (group.nodeGroup === undefined) return group;
    return describeNodeGroup(aws, config.name, group.nodeGroup).then(
      (nodeGroup) => ({ ...group, nodeGroupTags: nodeGroup?.tags }),
      (error: unknown) => ({ ...group, tagsError: toMessage(error) }),
    );
  };
  return pMap(groups, addOwn, { concurrency: POOLS_AT_ONCE });
}

/** The group that a pool means, and the managed node group in front of it, as far as they exist. */
export async function locateGroup(
  { aws, config }: Cluster,
  wanted: PoolReference,
  known: Group[],
): Promise<{ group: Group | undefined; nodeGroup: NodeGroup | undefined }> {
  const named =
    known.find(({ name }) => name === wanted.autoScalingGroup) ??
    (await describeGroups(aws, listDistinct([wanted.autoScalingGroup])))[0];
  const managed = wanted.nodeGroup ?? named?.nodeGroup;
  const nodeGroup = managed === undefined ? undefined : await describeNodeGroup(aws, config.name, managed);
  if (named || !nodeGroup) return { group: named, nodeGroup };
  const group =
    known.find(({ name }) => nodeGroup.groups.includes(name)) ??
    (await describeGroups(aws, nodeGroup.groups))[0] ??
    known.find((each) => each.nodeGroup === managed);
  return { group, nodeGroup };
}

/** Adds the hooks of the groups that even out their zones. Where they cannot be read, none is counted on. */
export function addHooks(
  aws: Aws,
  groups: Group[],
  isInspected: (group: Group) => boolean = () => true,
): Promise<Group[]> {
  const addOwn = async (group: Group): Promise<Group> => {
    const { rebalancesZones, nodeGroup, members, hooks, name } = group;
    if (!rebalancesZones || nodeGroup || members.length < 2 || hooks.length > 0 || !isInspected(group)) return group;
    return { ...group, hooks: await describeHooks(aws, name).catch(() => []) };
  };
  return pMap(groups, addOwn, { concurrency: POOLS_AT_ONCE });
}
