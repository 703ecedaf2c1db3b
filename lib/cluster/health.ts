import type { Scaling } from '../config/schema.ts';
import type { Blocker } from '../planner/blocker.ts';
import { hold } from '../planner/blocker.ts';
import { listDistinct } from '../primitives/collections.ts';
import { findEarliest, findLatest, MINUTE, SECOND } from '../primitives/time.ts';
import type { PoolState } from './formats/pool-state.ts';
import { findFirstSighting } from './formats/sightings.ts';
import type { Instance } from './instance.ts';
import { isWorking } from './pod.ts';
import type { ClusterSnapshot } from './snapshot.ts';
import type { StateNode } from './state-node.ts';

// When so much is wrong that the cause is unlikely to be in the nodes, removing them would only make it worse.

/**
 * Cluster Autoscaler's `ok-total-unready-count`.
 * https://github.com/kubernetes/autoscaler/blob/cluster-autoscaler-release-1.34/cluster-autoscaler/FAQ.md#how-does-ca-deal-with-unready-nodes
 */
const TOLERATED_UNREADY = 3;

/** Passes run each minute, so an instance that had never joined would have been noticed by then. */
const NOTICED_WITHIN = 5 * MINUTE;

/** Between our clock and EC2's. */
const SKEW = 5 * SECOND;

/** Why a pool is not to scale up. A small pool may: new nodes are all that can help its pods. */
export function findScaleUpGate(stateNodes: StateNode[], { brake: gate }: Scaling): Blocker | undefined {
  const unready = countUnready(stateNodes);
  const isOn = unready > (gate.nodes ?? TOLERATED_UNREADY) && unready > gate.share * stateNodes.length;
  return isOn ? hold('too-many-unready', `${unready} of ${stateNodes.length}`) : undefined;
}

/** Why nothing is to be removed from a pool or cluster, given how many of its Nodes have vanished. */
export function findHealthGate(
  stateNodes: StateNode[],
  vanished: number,
  { brake: gate }: Scaling,
): Blocker | undefined {
  // A node whose removal can be cancelled still counts, or beginning that could close the gate and cancelling it open it.
  const removing = stateNodes.filter(({ record }) => record?.removal && record.phase !== 'terminating');
  const failing = countUnready(stateNodes) + removing.filter(({ node }) => node.kubelet !== 'ready').length + vanished;
  const all = stateNodes.filter(({ condition }) => condition !== 'leaving').length + removing.length + vanished;
  // Where there are few nodes, most of them is too many. One node that fails is no sign of anything.
  const tolerated = gate.nodes ?? Math.max(1, Math.min(TOLERATED_UNREADY, Math.floor(all / 2)));
  if (failing <= tolerated || failing <= gate.share * all) return undefined;
  return hold(vanished > 0 ? 'nodes-missing' : 'too-many-unready', `${failing} of ${all}`);
}

function countUnready(stateNodes: StateNode[]): number {
  return stateNodes.filter(({ condition }) => condition === 'unready').length;
}

/** The names of the nodes that pods are at work on and that the listing lacks. */
export function findUnlistedNodes({ nodes, pods }: ClusterSnapshot, now: number): string[] {
  const listed = new Set(nodes.map(({ name }) => name));
  const unlisted = pods.filter((pod) => pod.node !== undefined && !listed.has(pod.node) && isWorking(pod, now));
  return listDistinct(unlisted.map(({ node }) => node)).sort();
}

/** Why it cannot be told of any instance that it has no Node, and so nothing to drain. */
export function findListingDoubt(stateNodes: StateNode[], unlisted: string[]): Blocker | undefined {
  if (unlisted[0]) return hold('nodes-missing', `pods are at work on ${unlisted[0]}, which is not listed`);
  const nameless = stateNodes.find(({ node }) => node.compute === 'other');
  return nameless && hold('nodes-missing', `it could be ${nameless.node.name}, which names no instance`);
}

/** The time up to which every instance that a pool has launched has been seen as a Node. */
export function findJoinedUpTo(
  stateNodes: StateNode[],
  nodeless: Instance[],
  { joinedUpTo }: PoolState,
): number | undefined {
  const firstGap = findEarliest(nodeless.map(({ launchedAt }) => launchedAt)) ?? Number.POSITIVE_INFINITY;
  const launches = listDistinct(stateNodes.map(({ instance }) => instance?.launchedAt));
  return findLatest([joinedUpTo, ...launches.filter((launchedAt) => launchedAt < firstGap)]);
}

/** How many of some instances without a Node are more likely to have lost it than never to have joined. */
export function countVanished(
  nodeless: Instance[],
  { unregistered, scaledUpAt = Number.POSITIVE_INFINITY, joinedUpTo = 0 }: PoolState,
  isListingEmpty: boolean,
  { launchTimeout }: Scaling,
  now: number,
): number {
  return nodeless.filter(({ id, launchedAt }) => {
    if (launchedAt <= joinedUpTo) return true;
    const lateBy = (findFirstSighting(unregistered, id) ?? now) - launchedAt - launchTimeout;
    const isJustLaunched = launchedAt >= scaledUpAt - SKEW;
    return lateBy > Math.max(launchTimeout, NOTICED_WITHIN) || (isListingEmpty && lateBy >= 0 && !isJustLaunched);
  }).length;
}
