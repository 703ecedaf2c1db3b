import type { StateChange } from '../cluster/formats/pool-state.ts';
import { encodePoolState, readPoolState } from '../cluster/formats/pool-state.ts';
import { findMember } from '../cluster/group.ts';
import { isTerminable } from '../cluster/instance.ts';
import type { Node } from '../cluster/node.ts';
import type { RetirablePool } from '../cluster/node-pool.ts';
import { describeRemains, toPoolSubject } from '../cluster/node-pool.ts';
import { isWorking } from '../cluster/pod.ts';
import { formatPoolId, REQUEST_LABEL } from '../cluster/pool-resource.ts';
import type { ClusterSnapshot } from '../cluster/snapshot.ts';
import type { ClusterConfig } from '../config/schema.ts';
import { saveState } from '../controllers/record/state.ts';
import { findPoolResource } from '../decommission/lookup.ts';
import { findHalt } from '../decommission/reverts.ts';
import { updateNode } from '../kube/nodes.ts';
import { planPools } from '../planner/planner.ts';
import type { Reason } from '../planner/reasons.ts';
import { listDistinct } from '../primitives/collections.ts';
import { InputError } from '../primitives/errors.ts';
import { findRules, toStateName } from '../providers/kinds.ts';
import type { OperatorRequest } from './request.ts';
import { isAbout, listRetirable } from './request.ts';

interface DecommissionRequest extends OperatorRequest {
  /** The write that records it, on a snapshot. */
  suppose(snapshot: ClusterSnapshot): ClusterSnapshot;
}

export function buildRequest(
  words: string[],
  cancels: boolean,
  snapshot: ClusterSnapshot,
  cluster: ClusterConfig,
): DecommissionRequest {
  const [name = '', kind, ...rest] = words.toReversed();
  if (rest.length > 0 || ![undefined, 'pool', 'node'].includes(kind)) {
    throw new InputError(
      'Name one pool or node: "decommission NAME", "decommission pool NAME" or "decommission node NAME".',
    );
  }
  const listing = snapshot.scalingData?.listing;
  const node =
    kind === 'pool' ? undefined : snapshot.nodes.find((each) => each.name === name || each.instanceId === name);
  const isNode = kind === 'node' || (node && !cluster.pools.some((pool) => pool.name === name));
  const resource = isNode || !listing ? undefined : findPoolResource(listing, name, cluster);
  if (resource instanceof InputError) throw resource;
  if (resource && node)
    throw new InputError(`A pool and a node are called "${name}". Say "pool ${name}" or "node ${name}".`);
  if (node) return requestNode(node, cancels, cluster);

  const pools = listRetirable(snapshot, cluster);
  const pool = pools.find(({ lifecycle }) => lifecycle.resource === resource);
  if (pool) return requestPool(pool, cancels, cluster, snapshot.takenAt);
  const known = listDistinct(pools.map((each) => each.name)).join(', ') || 'none';
  throw new InputError(`${cluster.id} has no ${kind ?? 'pool or node'} "${name}". Its pools are: ${known}.`);
}

/** One for each orphan that waits to be confirmed. */
export function buildConfirmations(snapshot: ClusterSnapshot, cluster: ClusterConfig): DecommissionRequest[] {
  const now = snapshot.takenAt;
  return (planPools(snapshot, cluster, now)?.decommissions ?? [])
    .filter(({ actions }) => actions.some(({ reason }) => reason === 'needs-confirmation'))
    .map(({ pool }) => requestChange(pool, { type: 'request', reason: 'orphan' }, { confirmedAt: now }, cluster, now));
}

function requestNode(node: Node, cancels: boolean, cluster: ClusterConfig): DecommissionRequest {
  if (node.compute !== 'ec2')
    throw new InputError(`${node.name} is a ${node.compute} node, and Poolkeeper leaves those alone.`);
  if (cancels && !(REQUEST_LABEL in node.labels))
    throw new InputError(`Nobody has asked for ${node.name} by itself to go.`);
  const label = (current: Node): Node => {
    const { [REQUEST_LABEL]: _, ...labels } = current.labels;
    return { ...current, labels: cancels ? labels : { ...labels, [REQUEST_LABEL]: 'true' } };
  };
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
      const isEnding = groups.some((group) => findMember(group, instanceId)?.lifecycle.startsWith('Terminat'));
      const isThere = instance ? isTerminable(instance) : nodes.some(({ uid }) => uid === node.uid);
      const isAtWork = pods.some((pod) => pod.node === node.name && isWorking(pod, takenAt));
      return isThere && (isAtWork || !isEnding) ? `${instanceId} is still there` : undefined;
    },
    suppose: (snapshot) => ({ ...snapshot, nodes: snapshot.nodes.map((each) => (each === node ? label(node) : each)) }),
    file: (kube) => updateNode(kube, node, label),
  };
}

function requestPool(pool: RetirablePool, cancels: boolean, cluster: ClusterConfig, now: number): DecommissionRequest {
  const { config: listed, lifecycle } = pool;
  const { kind, name, identity, owner } = lifecycle.resource;
  const { request, retirement } = lifecycle.state;
  if (!cancels) {
    // A request would outlast the reason that the pool already has to go.
    const isGoing = listed?.decommission || (retirement && findHalt(retirement, name));
    const change = isGoing ? { resumedAt: now } : { request: { kind, name, identity, owner: cluster.owner, at: now } };
    return requestChange(pool, { type: 'request', reason: 'decommission' }, change, cluster, now);
  }
  if (listed?.decommission)
    throw new InputError(`The configuration decommissions ${listed.name}. Take "decommission: true" out of it.`);
  if (retirement?.orphan && !request && cluster.orphans.enabled && !listed && owner === cluster.owner) {
    throw new InputError(`${name} is an orphan. List it in the configuration again, or take its owner mark off.`);
  }
  return requestChange(
    pool,
    { type: 'cancel', reason: 'pool-wanted' },
    { request: undefined, cancelledAt: now },
    cluster,
    now,
  );
}

function requestChange(
  pool: RetirablePool,
  { type, reason }: { type: 'request' | 'cancel'; reason: Reason },
  change: StateChange,
  cluster: ClusterConfig,
  now: number,
): DecommissionRequest {
  const [id, { resource }] = [pool.id, pool.lifecycle];
  const state = readPoolState(resource.state, resource.name);
  if (state instanceof InputError) throw state;
  return {
    subject: { cluster: cluster.id, ...toPoolSubject(pool) },
    action: { type, reason, target: formatPoolId(id) },
    concerns: isAbout(pool),
    findRemains: (snapshot) => {
      const listing = snapshot.scalingData?.listing;
      const fresh = listRetirable(snapshot, cluster).find((each) => toStateName(each.id) === toStateName(id));
      const failure = (listing && findRules(id).findListingError?.(listing)) ?? fresh?.lifecycle.resource.error;
      return failure ?? (fresh && describeRemains(fresh));
    },
    suppose: ({ scalingData, ...snapshot }) => {
      if (!scalingData?.listing) return snapshot;
      const changed = { ...resource, state: encodePoolState({ ...state, ...change }) };
      const resources = scalingData.listing.resources.map((each) => (each === resource ? changed : each));
      return { ...snapshot, scalingData: { ...scalingData, listing: { ...scalingData.listing, resources } } };
    },
    file: (kube) => saveState(kube, [[toStateName(id), change]], now),
  };
}
