import pMap from 'p-map';
import { latestLaunchFailure, refreshUnderWay } from '../aws/activities.ts';
import { describeGroups } from '../aws/groups.ts';
import { describeNodeGroup, type NodeGroup } from '../aws/node-groups.ts';
import { clustersNamedBy } from '../aws/tags.ts';
import type { PoolConfig } from '../config/schema.ts';
import { isDiscoverable } from '../decide/scale/tags.ts';
import { readState, stateKeyOf } from '../kube/state.ts';
import { InputError, messageOf } from '../model/errors.ts';
import { countedMembers, type Group, isGroupOf } from '../model/group.ts';
import type { PoolFacts } from '../model/inventory.ts';
import type { Cluster } from './fleet.ts';
import { observeLaunch } from './launch.ts';

/** All Auto Scaling calls of an account share one small rate limit. */
const POOLS_AT_ONCE = 4;
const UPDATING = ['CREATING', 'UPDATING'];
const SERVING = ['ACTIVE', 'DEGRADED'];

type Wanted = Pick<PoolConfig, 'name' | 'autoScalingGroup' | 'nodeGroup'>;

interface Found {
  facts: PoolFacts;
  group?: Group | undefined;
}

/** The pools to size, each read by itself so that one that cannot be stops no other, and the groups behind them. */
export async function observePools(cluster: Cluster, known: Group[]): Promise<{ pools: PoolFacts[]; groups: Group[] }> {
  const [state, found] = await Promise.all([
    readState(cluster.kube),
    pMap(wantedPools(cluster, known), (pool) => observePool(cluster, pool, known), { concurrency: POOLS_AT_ONCE }),
  ]);
  const groups = new Map(known.map((group) => [group.name, group]));
  const pools = found.map(({ facts, group }): PoolFacts => {
    if (!group) return facts;
    const first = found.find((each) => each.group?.name === group.name)?.facts ?? facts;
    if (first !== facts)
      return { name: facts.name, doubts: [], problem: `${group.name} is already the pool ${first.name}` };
    groups.set(group.name, group);
    return { ...facts, state: state[stateKeyOf(group.name)] };
  });
  return { pools, groups: [...groups.values()] };
}

function wantedPools({ config: { name: cluster, pools, scaling } }: Cluster, groups: Group[]): Wanted[] {
  const isListed = (group: Group): boolean => pools.some((pool) => isGroupOf(pool, group));
  const discovered = groups
    .filter((group) => scaling.discover && isDiscoverable(group, cluster) && !isListed(group))
    .map(({ name: autoScalingGroup, nodeGroup }) => {
      const name = nodeGroup ?? autoScalingGroup;
      return { name: pools.some((pool) => pool.name === name) ? `${name} (discovered)` : name, autoScalingGroup };
    });
  return [...pools.filter((pool) => pool.karpenter === undefined && pool.scaling !== false), ...discovered];
}

async function observePool(cluster: Cluster, wanted: Wanted, known: Group[]): Promise<Found> {
  const { aws } = cluster;
  const facts: PoolFacts = { name: wanted.name, doubts: [] };
  const orDoubt = <Value>(pending: Promise<Value>): Promise<Value | undefined> =>
    pending.catch((error: unknown) => void facts.doubts.push(messageOf(error)));
  try {
    const { group, nodeGroup } = await locate(cluster, wanted, known);
    refuseUnsizable(cluster.config.name, group, nodeGroup);
    const isUpdating = nodeGroup && UPDATING.includes(nodeGroup.status);
    const [launch, busy, failure] = await Promise.all([
      observeLaunch(aws, group, nodeGroup),
      isUpdating
        ? `the node group ${nodeGroup.name} is ${nodeGroup.status}`
        : orDoubt(refreshUnderWay(aws, group.name)),
      group.desired > countedMembers(group).length ? orDoubt(latestLaunchFailure(aws, group.name)) : undefined,
    ]);
    return { facts: { ...facts, group: group.name, launch, busy, failure }, group };
  } catch (error) {
    if (error instanceof InputError) return { facts: { ...facts, problem: error.message } };
    const group = known.find((each) => isGroupOf(wanted, each));
    return { facts: { ...facts, group: group?.name, error: messageOf(error) }, group };
  }
}

async function locate(
  { aws, config }: Cluster,
  wanted: Wanted,
  known: Group[],
): Promise<{ group: Group; nodeGroup: NodeGroup | undefined }> {
  const named = known.find(({ name }) => name === wanted.autoScalingGroup);
  if (wanted.autoScalingGroup && !named)
    throw new InputError(`there is no Auto Scaling group ${wanted.autoScalingGroup}`);
  const managed = wanted.nodeGroup ?? named?.nodeGroup;
  const nodeGroup = managed === undefined ? undefined : await describeNodeGroup(aws, config.name, managed);
  if (!named && !nodeGroup) throw new InputError(`the cluster ${config.name} has no node group ${managed}`);

  const behind = nodeGroup?.groups ?? [];
  const group =
    named ??
    known.find(({ name }) => behind.includes(name)) ??
    (await describeGroups(aws, behind))[0] ??
    known.find((each) => each.nodeGroup === managed);
  if (!group)
    throw new InputError(
      `the node group ${managed} has no Auto Scaling group (EKS names ${behind.join(', ') || 'none'})`,
    );
  const templateTags = Object.entries(nodeGroup?.tags ?? {}).filter(([key]) => key.includes('/node-template/'));
  return { group: { ...group, tags: { ...Object.fromEntries(templateTags), ...group.tags } }, nodeGroup };
}

function refuseUnsizable(cluster: string, { name, tags, unsizable }: Group, nodeGroup: NodeGroup | undefined): void {
  const owners = clustersNamedBy(new Map(Object.entries(tags)));
  if (owners.length > 0 && !owners.includes(cluster)) {
    throw new InputError(`the tags of ${name} name the cluster ${owners.join(', ')}, not ${cluster}`);
  }
  if (nodeGroup && ![...SERVING, ...UPDATING].includes(nodeGroup.status)) {
    throw new InputError(`the node group ${nodeGroup.name} is ${nodeGroup.status}`);
  }
  if (unsizable) throw new InputError(`${name}: ${unsizable}`);
}
