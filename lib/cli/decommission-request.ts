import { encodePoolState, type PoolState, readPoolState, type StateChange } from '../cluster/formats/pool-state.ts';
import { memberOf } from '../cluster/group.ts';
import { isTerminable } from '../cluster/instance.ts';
import type { Node } from '../cluster/node.ts';
import { estatesOf, remainsOf } from '../cluster/node-pool.ts';
import { isWorking } from '../cluster/pod.ts';
import { estateKey, isEstateOf, type PoolListing, type PoolResource, REQUEST_LABEL } from '../cluster/pool-resource.ts';
import type { ScalingData } from '../cluster/scaling-data.ts';
import type { ClusterSnapshot } from '../cluster/snapshot.ts';
import { buildStateNodes } from '../cluster/state-node.ts';
import type { ClusterConfig } from '../config/schema.ts';
import { saveState } from '../controllers/record/state.ts';
import { findEstate } from '../decommission/lookup.ts';
import { haltOf } from '../decommission/reverts.ts';
import type { Kube } from '../kube/client.ts';
import { updateNode } from '../kube/nodes.ts';
import type { Action, Entry, Subject } from '../planner/plan.ts';
import type { Decision } from '../planner/pool-plan.ts';
import { InputError } from '../primitives/errors.ts';
import { generationOf } from '../providers/karpenter/generations.ts';

/** What an operator asks of one pool or node: the one write that records it, and the same write on a snapshot. */
export interface DecommissionRequest {
  subject: Subject;
  action: Action;
  concerns(entry: Entry): boolean;
  /** What is left of the machines that are to go. */
  findRemains(snapshot: ClusterSnapshot & { scalingData: ScalingData }): string | undefined;
  suppose(): void;
  file(kube: Kube): Promise<unknown>;
}

export interface Surroundings {
  snapshot: ClusterSnapshot;
  listing: PoolListing;
  cluster: ClusterConfig;
  now: number;
}

export function buildRequest(words: string[], cancels: boolean, surroundings: Surroundings): DecommissionRequest {
  const { snapshot, listing, cluster } = surroundings;
  const [name = '', kind, ...rest] = words.toReversed();
  if (rest.length > 0 || ![undefined, 'pool', 'node'].includes(kind)) {
    throw new InputError(
      'Name one pool or node: "decommission NAME", "decommission pool NAME" or "decommission node NAME".',
    );
  }
  const node =
    kind === 'pool' ? undefined : snapshot.nodes.find((each) => each.name === name || each.instanceId === name);
  const facts =
    kind === 'node' || (node && !cluster.pools.some((pool) => pool.name === name))
      ? undefined
      : findEstate(listing, name, cluster);
  if (facts instanceof InputError) throw facts;
  if (facts && node)
    throw new InputError(`A pool and a node are called "${name}". Say "pool ${name}" or "node ${name}".`);
  if (node) return forNode(node, cancels, cluster);
  if (facts) return forPool(facts, cancels, surroundings);
  const pools = listing.resources.map((each) => nameOf(each, cluster)).join(', ') || 'none';
  throw new InputError(`${cluster.id} has no ${kind ?? 'pool or node'} "${name}". Its pools are: ${pools}.`);
}

/** One for each orphan that waits to be confirmed. */
export function confirmations({ estates }: Decision, { cluster, now }: Surroundings): DecommissionRequest[] {
  return estates
    .filter(({ actions }) => actions.some(({ reason }) => reason === 'needs-confirmation'))
    .map(({ estate: { facts } }) =>
      changing(facts, { type: 'request', reason: 'orphan' }, { confirmedAt: now }, cluster, now),
    );
}

function forNode(node: Node, cancels: boolean, cluster: ClusterConfig): DecommissionRequest {
  if (node.compute !== 'ec2')
    throw new InputError(`${node.name} is a ${node.compute} node, and Poolkeeper leaves those alone.`);
  const labelled = (current: Node): Node => {
    const { [REQUEST_LABEL]: _, ...labels } = current.labels;
    return { ...current, labels: cancels ? labels : { ...labels, [REQUEST_LABEL]: 'true' } };
  };
  if (cancels && !(REQUEST_LABEL in node.labels))
    throw new InputError(`Nobody has asked for ${node.name} by itself to go.`);
  const seen = { ...node };
  return {
    subject: { cluster: cluster.id, node: node.name, instanceId: node.instanceId },
    action: {
      ...(cancels ? { type: 'cancel', reason: 'node-needed' } : { type: 'request', reason: 'decommission' }),
      target: node.name,
    },
    concerns: (entry) => entry.node === node.name,
    findRemains: ({ nodes, pods, instances, groups, takenAt }) => {
      const { instanceId = '' } = node;
      const instance = instances.find(({ id }) => id === instanceId);
      const isEnding = groups.some((group) => memberOf(group, instanceId)?.lifecycle.startsWith('Terminat'));
      const isThere = instance ? isTerminable(instance) : nodes.some(({ uid }) => uid === node.uid);
      const isAtWork = pods.some((pod) => pod.node === node.name && isWorking(pod, takenAt));
      return isThere && (isAtWork || !isEnding) ? `${instanceId} is still there` : undefined;
    },
    suppose: () => void Object.assign(node, labelled(node)),
    file: (kube) => updateNode(kube, seen, labelled),
  };
}

function forPool(facts: PoolResource, cancels: boolean, { cluster, now }: Surroundings): DecommissionRequest {
  const { kind, name, identity } = facts;
  const listed = cluster.pools.find((pool) => isEstateOf(pool, facts));
  const { request, retirement } = stateOf(facts);
  if (!cancels) {
    // A request would outlast the reason that the pool already has to go.
    const isGoing = listed?.decommission || (retirement && haltOf(retirement, name));
    const change = isGoing ? { resumedAt: now } : { request: { kind, name, identity, owner: cluster.owner, at: now } };
    return changing(facts, { type: 'request', reason: 'decommission' }, change, cluster, now);
  }
  if (listed?.decommission)
    throw new InputError(`The configuration decommissions ${listed.name}. Take "decommission: true" out of it.`);
  if (retirement?.orphan && !request && cluster.orphans.enabled && !listed && facts.owner === cluster.owner) {
    throw new InputError(`${name} is an orphan. List it in the configuration again, or take its owner mark off.`);
  }
  const change = { request: undefined, cancelledAt: now };
  return changing(facts, { type: 'cancel', reason: 'pool-wanted' }, change, cluster, now);
}

function changing(
  facts: PoolResource,
  { type, reason }: { type: 'request' | 'cancel'; reason: Action['reason'] },
  change: StateChange,
  cluster: ClusterConfig,
  now: number,
): DecommissionRequest {
  const pool = nameOf(facts, cluster);
  const state = stateOf(facts);
  return {
    subject: { cluster: cluster.id, pool },
    action: { type, reason, target: `${facts.kind} ${facts.name}` },
    concerns: (entry) => entry.pool === pool,
    findRemains: (snapshot) => {
      const { scalingData, takenAt } = snapshot;
      const stateNodes = buildStateNodes(snapshot, scalingData, cluster.scaling, takenAt);
      const estates = scalingData.listing ? estatesOf(scalingData.listing, stateNodes, snapshot, cluster) : [];
      const estate = estates.find((each) => estateKey(each.facts) === estateKey(facts));
      const failure = generationOf(facts.kind) ? scalingData.listing?.error : estate?.facts.error;
      return failure ?? (estate && remainsOf(estate));
    },
    suppose: () => {
      facts.state = encodePoolState({ ...state, ...change });
    },
    file: (kube) => saveState(kube, [[estateKey(facts), change]], now),
  };
}

function stateOf(facts: PoolResource): PoolState {
  const state = readPoolState(facts.state, facts.name);
  if (state instanceof InputError) throw state;
  return state;
}

function nameOf(facts: PoolResource, { pools }: ClusterConfig): string {
  return pools.find((pool) => isEstateOf(pool, facts))?.name ?? facts.name;
}
