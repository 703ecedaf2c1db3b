import pMap from 'p-map';
import { latestLaunchFailure, refreshUnderWay } from '../../aws/activities.ts';
import { type NodeGroup, updateOf } from '../../aws/node-groups.ts';
import { clustersNamedBy } from '../../aws/tags.ts';
import { readPoolState } from '../../cluster/formats/pool-state.ts';
import { countedMembers, type Group, isGroupOf } from '../../cluster/group.ts';
import { isDiscoverable } from '../../cluster/group-tags.ts';
import { namesOtherClusters } from '../../cluster/instance.ts';
import type { ObservedPool } from '../../cluster/scaling-data.ts';
import type { PoolConfig } from '../../config/schema.ts';
import { isSteered } from '../../config/settings.ts';
import { type StateData, stateKeyOf } from '../../kube/state.ts';
import { InputError, messageOf } from '../../primitives/errors.ts';
import { observeLaunch, resolveImages } from '../../providers/auto-scaling-group/launch.ts';
import { findGroupOf } from '../../providers/groups.ts';
import type { Cluster } from '../client-cache.ts';

/** All Auto Scaling calls of an account share one small rate limit. */
export const POOLS_AT_ONCE = 4;
const SERVING = ['ACTIVE', 'DEGRADED'];

type Wanted = Pick<PoolConfig, 'name' | 'autoScalingGroup' | 'nodeGroup' | 'roll' | 'scaling'>;

interface Found {
  facts: ObservedPool;
  group?: Group | undefined;
}

/** The pools to size or roll, each read by itself so that one that cannot be stops no other, and the groups behind them. */
export async function observePools(
  cluster: Cluster,
  known: Group[],
  state: StateData,
): Promise<{ pools: ObservedPool[]; groups: Group[] }> {
  const found = await pMap(wantedPools(cluster, known, state), (pool) => observePool(cluster, pool, known), {
    concurrency: POOLS_AT_ONCE,
  });
  const groups = new Map(known.map((group) => [group.name, group]));
  const pools = found.map(({ facts, group }): ObservedPool => {
    if (!group) return facts;
    const first = found.find((each) => each.group?.name === group.name)?.facts ?? facts;
    if (first !== facts)
      return { name: facts.name, doubts: [], problem: `${group.name} is already the pool ${first.name}` };
    groups.set(group.name, group);
    return { ...facts, state: state[stateKeyOf(group.name)] };
  });
  return { pools, groups: [...groups.values()] };
}

function wantedPools(
  { config: { name: cluster, pools, scaling } }: Cluster,
  groups: Group[],
  state: StateData,
): Wanted[] {
  const isListed = (group: Group): boolean => pools.some((pool) => isGroupOf(pool, group));
  const discovered = groups
    .filter((group) => scaling.enabled && scaling.discover && isDiscoverable(group, cluster) && !isListed(group))
    .map(({ name: autoScalingGroup, nodeGroup }) => {
      const name = nodeGroup ?? autoScalingGroup;
      return { name: pools.some((pool) => pool.name === name) ? `${name} (discovered)` : name, autoScalingGroup };
    });
  const isWanted = (pool: PoolConfig): boolean =>
    (scaling.enabled && pool.scaling !== false) || !!pool.roll?.enabled || isSteered(pool);
  const wanted = [...pools.filter((pool) => pool.karpenter === undefined && isWanted(pool)), ...discovered];
  // Settings that are taken away midway leave a roll to forget, a pool to wake, or protection to lift.
  const abandoned = groups
    .filter((group) => isUnfinished(state[stateKeyOf(group.name)]) && !wanted.some((pool) => isGroupOf(pool, group)))
    .map(({ name }) => ({ name, autoScalingGroup: name, scaling: false }));
  return [...wanted, ...abandoned];
}

async function observePool(cluster: Cluster, wanted: Wanted, known: Group[]): Promise<Found> {
  const { aws } = cluster;
  const unsized = !cluster.config.scaling.enabled || wanted.scaling === false || undefined;
  const facts: ObservedPool = { name: wanted.name, unsized, doubts: [] };
  const orDoubt = <Value>(pending: Promise<Value>): Promise<Value | undefined> =>
    pending.catch((error: unknown) => void facts.doubts.push(messageOf(error)));
  const noteRefreshError = (error: unknown): undefined => {
    facts.refreshError = messageOf(error);
  };
  try {
    const { group, nodeGroup } = await locate(cluster, wanted, known);
    refuseUnsizable(cluster.config.name, group, nodeGroup);
    const [launch, busy, failure] = await Promise.all([
      observeLaunch(aws, group, nodeGroup),
      updateOf(nodeGroup) ?? refreshUnderWay(aws, group.name).catch(noteRefreshError),
      group.desired > countedMembers(group).length ? orDoubt(latestLaunchFailure(aws, group.name)) : undefined,
    ]);
    const isAliased = wanted.roll?.enabled && !launch.images;
    const images = isAliased ? await orDoubt(resolveImages(aws, group)) : launch.images;
    return { facts: { ...facts, group: group.name, launch: { ...launch, images }, busy, failure }, group };
  } catch (error) {
    if (error instanceof InputError) return { facts: { ...facts, problem: error.message } };
    const group = known.find((each) => isGroupOf(wanted, each));
    return { facts: { ...facts, group: group?.name, error: messageOf(error) }, group };
  }
}

async function locate(
  cluster: Cluster,
  wanted: Wanted,
  known: Group[],
): Promise<{ group: Group; nodeGroup: NodeGroup | undefined }> {
  const { group, nodeGroup } = await findGroupOf(cluster, wanted, known);
  if (!group) {
    if (wanted.autoScalingGroup) throw new InputError(`there is no Auto Scaling group ${wanted.autoScalingGroup}`);
    if (!nodeGroup) throw new InputError(`the cluster ${cluster.config.name} has no node group ${wanted.nodeGroup}`);
    throw new InputError(
      `the node group ${nodeGroup.name} has no Auto Scaling group (EKS names ${nodeGroup.groups.join(', ') || 'none'})`,
    );
  }
  const templateTags = Object.entries(nodeGroup?.tags ?? {}).filter(([key]) => key.includes('/node-template/'));
  return { group: { ...group, tags: { ...Object.fromEntries(templateTags), ...group.tags } }, nodeGroup };
}

function refuseUnsizable(cluster: string, { name, tags, unsizable }: Group, nodeGroup: NodeGroup | undefined): void {
  const owners = clustersNamedBy(new Map(Object.entries(tags)));
  if (namesOtherClusters(owners, cluster)) {
    throw new InputError(`the tags of ${name} name the cluster ${owners.join(', ')}, not ${cluster}`);
  }
  if (nodeGroup && !SERVING.includes(nodeGroup.status) && !updateOf(nodeGroup)) {
    throw new InputError(`the node group ${nodeGroup.name} is ${nodeGroup.status}`);
  }
  if (unsizable) throw new InputError(`${name}: ${unsizable}`);
}

/** Whether its state is that of a roll, of a pool under a ceiling, or of instances that we have protected. */
export function isUnfinished(text: string | undefined): boolean {
  const state = readPoolState(text, '');
  return !(state instanceof InputError) && (state.roll ?? state.sleep ?? state.scaleInProtection) !== undefined;
}
