import pMap from 'p-map';
import { findRefresh } from '../../aws/activities.ts';
import type { NodeGroup } from '../../aws/node-groups.ts';
import { describeUpdate } from '../../aws/node-groups.ts';
import { listGroupClusters } from '../../aws/tags.ts';
import type { Group } from '../../cluster/group.ts';
import { findMember } from '../../cluster/group.ts';
import { ENABLED_TAG } from '../../cluster/group-tags.ts';
import type { Limits, PoolId, PoolKind, PoolResource } from '../../cluster/pool-resource.ts';
import { isRequested, OWNER_KEY, SAVED_KEY } from '../../cluster/pool-resource.ts';
import type { Cluster } from '../../controllers/client-cache.ts';
import { listDistinct } from '../../primitives/collections.ts';
import { toMessage } from '../../primitives/errors.ts';
import { findRules, isGroupOf, isMeantBy } from '../kinds.ts';
import type { KnownObjects, ListedPools } from '../provider.ts';
import { locateGroup, POOLS_AT_ONCE } from './find.ts';

const STACK_TAG = 'aws:cloudformation:stack-name';
const EKSCTL_TAG = 'alpha.eksctl.io/nodegroup-name';

/**
 * Reads each pool by itself, so that one that cannot be read stops no other. A pool that is remembered is looked up
 * by name too, since being missing from a listing by tag does not make it gone.
 */
export async function listGroupPools(
  cluster: Cluster,
  kind: PoolKind,
  names: (string | undefined)[],
  known: KnownObjects,
): Promise<ListedPools> {
  const remembered = known.remembered.filter((pool) => pool.kind === kind).map(({ name }) => name);
  const found = await pMap(
    listDistinct([...names, ...remembered]),
    (name) => observePool(cluster, { kind, name }, known),
    {
      concurrency: POOLS_AT_ONCE,
    },
  );
  return {
    resources: listDistinct(found.map(({ resource }) => resource)),
    groups: listDistinct(found.map(({ group }) => group)),
  };
}

export function readLimits({ min, tags, propagated = [] }: Group): Limits {
  const value = tags[ENABLED_TAG];
  return { min, autoscaler: value === undefined ? undefined : { value, propagates: propagated.includes(ENABLED_TAG) } };
}

async function observePool(
  cluster: Cluster,
  id: PoolId,
  known: KnownObjects,
): Promise<{ resource?: PoolResource; group?: Group | undefined }> {
  const reference = { [findRules(id).configKey]: id.name };
  const tagged = known.groups.find((group) => isGroupOf(reference, group));
  try {
    const { group = tagged, nodeGroup } = await locateGroup(cluster, reference, known.groups);
    if (!group && !nodeGroup) return {};
    const resource = { ...id, ...describeResource(cluster.config.name, group, nodeGroup) };
    if (id.kind === 'NodeGroup' && !nodeGroup) resource.problem ??= `EKS knows no node group ${id.name}`;
    const asks = group && !resource.busy && (known.reach === 'all' || isConcerned(cluster, resource, group, known));
    return { resource: asks ? { ...resource, busy: await findRefresh(cluster.aws, group.name) } : resource, group };
  } catch (error) {
    return { resource: { ...id, group: tagged?.name, limits: {}, error: toMessage(error) } };
  }
}

function isConcerned(
  { config }: Cluster,
  resource: PoolResource,
  group: Group,
  { nodes, remembered }: KnownObjects,
): boolean {
  const listed = config.pools.find((pool) => isGroupOf(pool, group) || isMeantBy(pool, resource));
  return (
    (listed ? listed.decommission === true : resource.owner === config.owner) ||
    remembered.some(({ kind, name }) => kind === resource.kind && name === resource.name) ||
    nodes.some(({ labels, instanceId = '' }) => isRequested(labels) && findMember(group, instanceId))
  );
}

function describeResource(
  cluster: string,
  group: Group | undefined,
  nodeGroup: NodeGroup | undefined,
): Omit<PoolResource, keyof PoolId> {
  const tags = { ...group?.tags, ...nodeGroup?.tags };
  const stack = tags[STACK_TAG] ?? (EKSCTL_TAG in tags ? 'that eksctl made' : undefined);
  const warmPool = group?.hasWarmPool && !nodeGroup ? 'it has a warm pool' : undefined;
  const others = group ? listGroupClusters(group).filter((name) => name !== cluster) : [];
  const isBeingDeleted = nodeGroup?.status === 'DELETING' || group?.isBeingDeleted;
  const problems = [
    !group && !isBeingDeleted && `the node group ${nodeGroup?.name} has no Auto Scaling group`,
    others.length > 0 && `the tags of ${group?.name} name the cluster ${others.join(', ')}`,
    group &&
      group.desired > 0 &&
      group.members.some(({ weight }) => weight > group.max) &&
      `an instance of ${group.name} weighs more than its maximum size`,
    group?.terminateSuspended && `the process Terminate of ${group.name} is suspended`,
  ];
  return {
    group: group?.name,
    identity: String((nodeGroup ?? group)?.createdAt),
    owner: tags[OWNER_KEY],
    tags,
    // Without them it could pass for an orphan.
    error: group?.tagsError,
    limits: group ? readLimits(group) : {},
    saved: group?.tags[SAVED_KEY],
    keeper: stack ? `it belongs to the CloudFormation stack ${stack}` : warmPool,
    role: nodeGroup?.role,
    isBeingDeleted,
    busy: describeUpdate(nodeGroup),
    problem: problems.find((problem) => typeof problem === 'string'),
  };
}
