import type { ClusterState } from '../cluster/cluster-state.ts';
import { createSimulator, findScalablePool } from '../cluster/cluster-state.ts';
import type { Member } from '../cluster/group.ts';
import type { ScalablePool } from '../cluster/node-pool.ts';
import { findOffering } from '../cluster/node-pool.ts';
import type { Pod } from '../cluster/pod.ts';
import { isPresent } from '../cluster/pod.ts';
import { findShortage, listExtendedResources } from '../cluster/resources.ts';
import type { ClaimedNode } from '../cluster/scaling-data.ts';
import { HOSTNAME_LABEL, ZONE_LABEL } from '../cluster/selector.ts';
import { mayBeLaunchedFor, mayBeStarting } from '../cluster/startup.ts';
import type { StateNode } from '../cluster/state-node.ts';
import { listExpectedPods, takesPods, toSimulatedNode } from '../cluster/state-node.ts';
import { isTakenOutOfUse, listLastingTaints, pickKnownTaints } from '../cluster/taints.ts';
import type { PoolOffering } from '../packing/node-options.ts';
import { compareBy } from '../primitives/collections.ts';
import type { SimulatedNode } from '../scheduling/filters.ts';
import type { NodeInfo } from '../scheduling/node-info.ts';
import type { SchedulingSimulator } from '../scheduling/simulator.ts';
import { addNewNode, instantiate, listDaemonsOn, predictUnlaunched } from './next-nodes.ts';
import type { ScaleUpPlan } from './scale-up-plan.ts';

/** The cluster with the nodes that are sure to come. */
export interface UpcomingCluster {
  simulator: SchedulingSimulator;
  /** The nodes that take pods already. */
  ready: Map<NodeInfo, StateNode>;
  upcoming: NodeInfo[];
}

/** New nodes are tried in this order whatever stage of their start they are at, so that each pass places pods as the last did. */
const compareLargestFirst = compareBy<{ node: SimulatedNode }>(
  ({ node }) => -(node.allocatable.cpu ?? 0),
  ({ node }) => -(node.allocatable.memory ?? 0),
  ({ node }) => node.labels[ZONE_LABEL] ?? '',
);

export function simulateUpcoming(state: ClusterState, nodes = state.nodes): UpcomingCluster {
  const { config, scalingData, scalablePools, now } = state;
  const simulator = createSimulator(state);
  const ready = new Map<NodeInfo, StateNode>();
  const upcoming = new Map(nodes.map((stateNode) => [stateNode, findUpcomingNode(stateNode, state)]));

  for (const stateNode of nodes.filter((each) => !upcoming.get(each))) {
    const open = takesPods(stateNode);
    const nodeInfo = simulator.add(toSimulatedNode(stateNode), listExpectedPods(stateNode), { open });
    if (open) ready.set(nodeInfo, stateNode);
  }
  const added: NodeInfo[] = [];
  const addUpcoming = (node: SimulatedNode, pods: Pod[] = []): unknown =>
    added.push(
      simulator.add(node, [...listDaemonsOn(node, scalingData.daemons), ...pods.filter(isPresent)], { open: true }),
    );
  const starting = [...upcoming].flatMap(([stateNode, node]) =>
    node ? { node, pods: listExpectedPods(stateNode) } : [],
  );
  const joining = scalablePools.flatMap((pool) =>
    pool.scaling.launches.joining.map((member) => ({ node: predictNode(pool, member, member.id), pods: [] })),
  );
  for (const { node, pods } of [...starting, ...joining].sort(compareLargestFirst)) addUpcoming(node, pods);
  const registered = new Set(state.nodes.map(({ node }) => node.instanceId ?? node.name));
  // Karpenter replaces a claim that never joins, so a pod would otherwise wait for one after another.
  const overdue = now - config.scaling.launchTimeout;
  const impatient = state.pendingPods.filter(({ unschedulableSince = now }) => unschedulableSince <= overdue);
  for (const claim of scalingData.claimedNodes ?? []) {
    const node = toClaimedNode(claim);
    const isAwaited = claim.createdAt > overdue && !registered.has(claim.instanceId ?? '');
    if (isAwaited && !impatient.some((pod) => suits(node, pod, state))) addUpcoming(node);
  }
  return { simulator, ready, upcoming: added };
}

/**
 * The node as it will be once it has started, if it is on its way: if it has never been usable, or if a pod that it may have
 * been launched for waits only because it is not yet what its pool promised.
 */
export function findUpcomingNode(stateNode: StateNode, state: ClusterState): SimulatedNode | undefined {
  const { node, condition, isNew, isRetiring, shift } = stateNode;
  if (!isNew || isRetiring || shift || condition === 'leaving' || isTakenOutOfUse(node)) return undefined;
  const { config, emptySimulator, pendingPods } = state;
  const promised = findPromisedNode(stateNode, state);
  const lasting = listLastingTaints(node.taints, config.scaling);
  const innate = promised?.taints ?? lasting;
  const { allocatable: offer = {} } = promised ?? {};
  // A plugin may first offer whole devices, and only later their slices.
  const scarce = listExtendedResources(offer).filter((name) => (node.allocatable[name] ?? 0) < (offer[name] ?? 0));
  const reported = Object.entries(node.allocatable).filter(([name, amount]) => amount > 0 && !scarce.includes(name));
  const present = toSimulatedNode(stateNode);
  const started = {
    ...present,
    labels: { [HOSTNAME_LABEL]: node.name, ...promised?.labels, ...node.labels },
    taints: pickKnownTaints(lasting, innate),
    unschedulable: false,
    allocatable: { ...offer, ...Object.fromEntries(reported) },
  };
  if (condition === 'starting' && !node.unschedulable) return started;

  const isClosed = mayBeStarting(stateNode, innate);
  const { scaledUpAt } = findScalablePool(state, stateNode)?.scaling.state ?? {};
  const awaitsIt = (pod: Pod): boolean =>
    mayBeLaunchedFor(stateNode, { podCreatedAt: pod.createdAt, scaledUpAt }, config.scaling) &&
    (isClosed || scarce.some((name) => pod.requirements.requests[name]) || !emptySimulator.matchesNode(pod, present)) &&
    suits(started, pod, state);
  return pendingPods.some(awaitsIt) ? started : undefined;
}

/** Adds the instances that are asked for and not launched, as the next pass will see them. Those of the plan have their source. */
export function addUnlaunched(
  simulator: SchedulingSimulator,
  pools: ScalablePool[],
  plan: ScaleUpPlan,
): Map<NodeInfo, PoolOffering | undefined> {
  const unlaunched = pools.flatMap((pool) => {
    const { expected } = pool.scaling.launches;
    const asked = Array.from({ length: expected }, (_, index) => predictUnlaunched(pool, index));
    return [...asked, ...plan.list(pool)].flatMap((offering, index) =>
      offering ? { node: offering.sample, pool, offering, index, isPlanned: index >= expected } : [],
    );
  });
  return new Map(
    unlaunched
      .sort(compareLargestFirst)
      .map(({ pool, offering, index, isPlanned }) => [
        addNewNode(simulator, offering, `${pool.group.name} #${index}`),
        isPlanned ? { pool, offering } : undefined,
      ]),
  );
}

/** The Node that a member is to become. */
export function predictNode(pool: ScalablePool, member: Partial<Member>, name: string): SimulatedNode {
  const { sample } = findOffering(pool, member) ?? {};
  return sample ? { ...sample, name, hostname: name } : instantiate(pool.scaling.template, member.zone ?? '', name);
}

function suits(node: SimulatedNode, pod: Pod, { emptySimulator }: ClusterState): boolean {
  return !findShortage(pod.requirements.requests, node.allocatable) && emptySimulator.matchesNode(pod, node);
}

function findPromisedNode(stateNode: StateNode, state: ClusterState): SimulatedNode | undefined {
  const { node, member } = stateNode;
  const pool = findScalablePool(state, stateNode);
  if (pool) return predictNode(pool, { ...member, zone: member?.zone ?? node.labels[ZONE_LABEL] }, node.name);
  const claim = state.scalingData.claimedNodes?.find(({ instanceId }) => instanceId && instanceId === node.instanceId);
  return claim && toClaimedNode(claim);
}

function toClaimedNode({ name, labels, taints, allocatable }: ClaimedNode): SimulatedNode {
  return {
    name,
    labels,
    hostname: name,
    taints,
    unschedulable: false,
    allocatable,
    attachLimits: {},
  };
}
