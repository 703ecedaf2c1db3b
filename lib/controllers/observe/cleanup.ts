import pMap from 'p-map';
import { findDetachedInstances } from '../../aws/ec2.ts';
import { describeGroups } from '../../aws/groups.ts';
import { isDetaching } from '../../cleanup/detached.ts';
import { readDeploymentState } from '../../cluster/formats/deployment-state.ts';
import { isReleased } from '../../cluster/formats/pause.ts';
import { readPoolState } from '../../cluster/formats/pool-state.ts';
import type { Group } from '../../cluster/group.ts';
import { toDetachedTag } from '../../cluster/instance.ts';
import type { Node } from '../../cluster/node.ts';
import type { ClusterSnapshot, Stored } from '../../cluster/snapshot.ts';
import type { ClusterConfig } from '../../config/schema.ts';
import { unless } from '../../kube/errors.ts';
import { getNode } from '../../kube/nodes.ts';
import { listPods } from '../../kube/pods.ts';
import type { StateData } from '../../kube/state.ts';
import {
  clusterKeyOf,
  findNameIn,
  isClusterKey,
  PAUSES_KEY,
  raisedKeyOf,
  readState,
  stateKeyOf,
} from '../../kube/state.ts';
import { hasOpenWork, isOverLimit } from '../../kube/state-size.ts';
import { distinct } from '../../primitives/collections.ts';
import { InputError } from '../../primitives/errors.ts';
import type { Cluster } from '../client-cache.ts';
import { pausesIn } from './pauses.ts';

const AT_ONCE = 10;

/** Adds what a clean-up needs: the state, the groups that only it still names, and the instances that we detached. */
export async function observeCleanup(cluster: Cluster, known: ClusterSnapshot): Promise<ClusterSnapshot> {
  const { config, aws, kube } = cluster;
  const [data = {}, detached] = await Promise.all([
    unless([403], readState(kube)),
    findDetachedInstances(aws, toDetachedTag(config)),
  ]);
  const stored = summarizeState(data, known.groups, config);
  const forgotten = stored.unfinished
    .map(({ name }) => name)
    .filter((name) => name && !name.includes('/') && !known.groups.some((group) => group.name === name));

  // The listing may be older than the drain that tagged an instance, or incomplete, so its Node is read by name.
  const nodeOf = (id: string): Node | undefined => known.nodes.find(({ instanceId }) => instanceId === id);
  const names = distinct(
    detached.filter(({ id }) => !isDetaching(nodeOf(id))).map((each) => each.detached?.node || undefined),
  );
  const [groups, fresh, pods] = await Promise.all([
    describeGroups(aws, distinct(forgotten)),
    pMap(names, (name) => getNode(kube, name), { concurrency: AT_ONCE }),
    pMap(names, (name) => listPods(kube, name), { concurrency: AT_ONCE }),
  ]);
  return {
    ...known,
    nodes: [...known.nodes.filter(({ name }) => !names.includes(name)), ...distinct(fresh)],
    pods: [...known.pods.filter(({ node = '' }) => !names.includes(node)), ...pods.flat()],
    instances: [...known.instances.filter(({ id }) => !detached.some((each) => each.id === id)), ...detached],
    groups: [...known.groups, ...groups],
    pauses: pausesIn(data, config),
    stored,
  };
}

export function summarizeState(data: StateData, groups: Group[], { owner }: ClusterConfig): Stored {
  const own = clusterKeyOf(owner);
  const isAtWork = (key: string): boolean => {
    const state = readDeploymentState(data[key]);
    return !(state instanceof InputError) && state.configuration !== undefined && !isReleased(state.pauses);
  };
  const raised = readDeploymentState(data[raisedKeyOf(owner)]);
  return {
    state: data[own],
    isShared: Object.keys(data).some((key) => key !== own && isClusterKey(key) && isAtWork(key)),
    isFull: isOverLimit(data, new Set(groups.map(({ name }) => stateKeyOf(name)))),
    unreadable: [own, PAUSES_KEY].flatMap((key) => {
      const state = readDeploymentState(data[key], key);
      return state instanceof InputError ? state.message : [];
    }),
    unfinished: Object.entries(data).flatMap(([key, text]) => {
      const state = readPoolState(text, key);
      if (state instanceof InputError || !hasOpenWork(state)) return [];
      return { key, name: groups.find(({ name }) => stateKeyOf(name) === key)?.name ?? findNameIn(key), state: text };
    }),
    raised: { key: raisedKeyOf(owner), hpas: (raised instanceof InputError ? undefined : raised.raised) ?? [] },
  };
}
