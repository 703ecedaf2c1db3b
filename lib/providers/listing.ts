import pMap from 'p-map';
import { refreshUnderWay } from '../aws/activities.ts';
import { type NodeGroup, updateOf } from '../aws/node-groups.ts';
import { clustersNamedBy } from '../aws/tags.ts';
import { readPoolState } from '../cluster/formats/pool-state.ts';
import { type Group, isGroupOf, memberOf } from '../cluster/group.ts';
import { ENABLED_TAG } from '../cluster/group-tags.ts';
import type { Node } from '../cluster/node.ts';
import {
  estateKey,
  isRequested,
  type Limits,
  OWNER_KEY,
  type PoolId,
  type PoolListing,
  type PoolResource,
  SAVED_KEY,
} from '../cluster/pool-resource.ts';
import type { PoolConfig } from '../config/schema.ts';
import type { Cluster } from '../controllers/client-cache.ts';
import { POOLS_AT_ONCE } from '../controllers/observe/pools.ts';
import { clusterKeyOf, type StateData, stateKeyOf } from '../kube/state.ts';
import { distinct } from '../primitives/collections.ts';
import { InputError, messageOf } from '../primitives/errors.ts';
import { findGroupOf } from './groups.ts';
import { generationOf, karpenterPoolIn } from './karpenter/generations.ts';
import { listKarpenter } from './karpenter/pools.ts';

const STACK_TAG = 'aws:cloudformation:stack-name';
const EKSCTL_TAG = 'alpha.eksctl.io/nodegroup-name';

/** Whether every pool is read in full, or only those that something may happen to. */
export type Reach = 'concerned' | 'all';

interface Known {
  groups: Group[];
  nodes: Node[];
  state: StateData;
}

type Wanted = Pick<PoolConfig, 'autoScalingGroup' | 'nodeGroup'>;

/** Every pool that exists, and those that are gone while nodes or a record of them are left. */
export async function observeEstates(
  cluster: Cluster,
  known: Known,
  reach: Reach,
): Promise<{ listing: PoolListing; groups: Group[] }> {
  const { config, kube } = cluster;
  const [{ resources: pools, ...karpenter }, found] = await Promise.all([
    listKarpenter(kube).catch((error: unknown) => ({
      resources: [],
      claims: [],
      classes: [],
      error: messageOf(error),
    })),
    pMap(wantedGroups(cluster, known), (wanted) => observeGroup(cluster, wanted, known, reach), {
      concurrency: POOLS_AT_ONCE,
    }),
  ]);
  const labelled = known.nodes.filter(({ compute }) => compute === 'ec2').map(({ labels }) => karpenterPoolIn(labels));
  const gone = [...distinct(labelled), ...rememberedEstates(known.state)]
    .filter(({ kind }) => !('error' in karpenter && generationOf(kind)))
    .map(({ kind, name }): PoolResource => ({ kind, name, limits: {} }));

  const estates = new Map<string, PoolResource>();
  const taken = new Set<string | undefined>();
  for (const estate of [...found.flatMap(({ estate }) => estate ?? []), ...pools, ...gone]) {
    const key = estateKey(estate);
    // A node group comes first, and its group need not carry the tag that says so.
    if (estates.has(key) || (estate.group && taken.has(estate.group))) continue;
    estates.set(key, { ...estate, state: known.state[stateKeyOf(key)] });
    taken.add(estate.group);
  }
  const added = distinct(found.map(({ group }) => group)).filter(
    ({ name }) => !known.groups.some((group) => group.name === name),
  );
  return {
    listing: { ...karpenter, resources: [...estates.values()], state: known.state[clusterKeyOf(config.owner)] },
    groups: [...known.groups, ...added],
  };
}

/** The pools that a request or an unfinished decommission is stored for. */
export function rememberedEstates(data: StateData): PoolId[] {
  return Object.entries(data).flatMap(([key, text]) => {
    const state = readPoolState(text, key);
    return state instanceof InputError ? [] : (state.retirement ?? state.request ?? []);
  });
}

export function limitsOfGroup({ min, tags, propagated = [] }: Group): Limits {
  const value = tags[ENABLED_TAG];
  return { min, autoscaler: value === undefined ? undefined : { value, propagates: propagated.includes(ENABLED_TAG) } };
}

/** A pool that is remembered is looked up by name, since being missing from a listing by tag does not make it gone. */
function wantedGroups({ config }: Cluster, { groups, state }: Known): Wanted[] {
  const remembered = rememberedEstates(state);
  const named = (wanted: PoolId['kind']): string[] =>
    remembered.filter(({ kind }) => kind === wanted).map(({ name }) => name);
  const managed = [...config.pools, ...groups].map(({ nodeGroup }) => nodeGroup);
  const plain = groups.filter(({ nodeGroup }) => !nodeGroup).map(({ name }) => name);
  return [
    ...distinct([...managed, ...named('NodeGroup')]).map((nodeGroup) => ({ nodeGroup })),
    ...distinct([...plain, ...named('AutoScalingGroup')]).map((autoScalingGroup) => ({ autoScalingGroup })),
  ];
}

async function observeGroup(
  cluster: Cluster,
  wanted: Wanted,
  known: Known,
  reach: Reach,
): Promise<{ estate?: PoolResource; group?: Group | undefined }> {
  const called: PoolId = wanted.nodeGroup
    ? { kind: 'NodeGroup', name: wanted.nodeGroup }
    : { kind: 'AutoScalingGroup', name: wanted.autoScalingGroup ?? '' };
  const tagged = known.groups.find((group) => isGroupOf(wanted, group));
  try {
    const { group = tagged, nodeGroup } = await findGroupOf(cluster, wanted, known.groups);
    if (!group && !nodeGroup) return {};
    const estate = { ...called, ...factsOf(cluster.config.name, group, nodeGroup) };
    if (called.kind === 'NodeGroup' && !nodeGroup) estate.problem ??= `EKS knows no node group ${called.name}`;
    const asks = group && !estate.busy && (reach === 'all' || isConcerned(cluster, estate, group, known));
    return { estate: asks ? { ...estate, busy: await refreshUnderWay(cluster.aws, group.name) } : estate, group };
  } catch (error) {
    return { estate: { ...called, group: tagged?.name, limits: {}, error: messageOf(error) } };
  }
}

function isConcerned({ config }: Cluster, estate: PoolResource, group: Group, { nodes, state }: Known): boolean {
  const listed = config.pools.find((pool) => isGroupOf(pool, group) || pool.nodeGroup === estate.name);
  return (
    (listed ? listed.decommission === true : estate.owner === config.owner) ||
    rememberedEstates(state).some((each) => estateKey(each) === estateKey(estate)) ||
    nodes.some(({ labels, instanceId = '' }) => isRequested(labels) && memberOf(group, instanceId))
  );
}

function factsOf(
  cluster: string,
  group: Group | undefined,
  nodeGroup: NodeGroup | undefined,
): Omit<PoolResource, keyof PoolId> {
  const tags = { ...group?.tags, ...nodeGroup?.tags };
  const stack = tags[STACK_TAG] ?? (EKSCTL_TAG in tags ? 'that eksctl made' : undefined);
  const warmPool = group?.hasWarmPool && !nodeGroup ? 'it has a warm pool' : undefined;
  const others = clustersNamedBy(new Map(Object.entries(group?.tags ?? {}))).filter((name) => name !== cluster);
  const isBeingDeleted = nodeGroup?.status === 'DELETING' || group?.isBeingDeleted;
  const problems = [
    !group && !isBeingDeleted && `the node group ${nodeGroup?.name} has no Auto Scaling group`,
    others.length > 0 && `the tags of ${group?.name} name the cluster ${others.join(', ')}`,
    group?.terminateSuspended && `the process Terminate of ${group.name} is suspended`,
  ];
  return {
    group: group?.name,
    identity: String((nodeGroup ?? group)?.createdAt),
    owner: tags[OWNER_KEY],
    limits: group ? limitsOfGroup(group) : {},
    saved: group?.tags[SAVED_KEY],
    keeper: stack ? `it belongs to the CloudFormation stack ${stack}` : warmPool,
    role: nodeGroup?.role,
    isBeingDeleted,
    busy: updateOf(nodeGroup),
    problem: problems.find((problem) => typeof problem === 'string'),
  };
}
