import { solve } from 'yalps';
import type { ClusterState } from '../cluster/cluster-state.ts';
import { listBilledNodes } from '../cluster/cost.ts';
import type { Pod } from '../cluster/pod.ts';
import { sumPodRequests } from '../cluster/pod-requirements.ts';
import type { CapacityType } from '../cluster/prices.ts';
import { toCapacityType } from '../cluster/prices.ts';
import { identifyMachine } from '../cluster/products.ts';
import { type Resources, subtractResources } from '../cluster/resources.ts';
import type { StateNode } from '../cluster/state-node.ts';
import { groupBy, sumBy } from '../primitives/collections.ts';
import { isExpendable } from '../provisioning/pending-pods.ts';

/** A kind of node, with what its DaemonSets leave. */
interface NodeKind {
  capacityType: CapacityType;
  price: number;
  room: Resources;
}

/**
 * The least that the pods on a cluster's priced nodes could cost if nodes and pods could be cut at will, and no rule
 * bound them. Pods keep their capacity type. It chooses among the cluster's nodes, `others` and, if it `launches`, the offerings.
 */
export function findLowerBound(state: ClusterState, others: StateNode[], launches: boolean): number {
  const priced = listBilledNodes(state.nodes).filter(({ price }) => price !== undefined);
  const offered = (launches ? state.pools : []).flatMap(({ offerings }) =>
    offerings.flatMap(({ price, room, capacityType }): NodeKind | [] =>
      price === undefined ? [] : { price, room, capacityType: toCapacityType(capacityType) },
    ),
  );
  const kinds = groupBy([...[...priced, ...others].flatMap(describeNode), ...offered], (kind) => kind.capacityType);
  const needsRoom = (pod: Pod): boolean => pod.kind === 'ordinary' && !isExpendable(pod, state.config.scaling);
  return sumBy(groupBy(priced, findCapacityType), ([capacityType, nodes]) =>
    findCheapestMix(sumPodRequests(nodes.flatMap(({ pods }) => pods.filter(needsRoom))), kinds.get(capacityType) ?? []),
  );
}

function findCheapestMix(requests: Resources, kinds: NodeKind[]): number {
  // Pods that were bound by name may ask for what no node offers.
  const needs = Object.entries(requests).filter(
    ([name, amount]) => amount > 0 && kinds.some(({ room }) => (room[name] ?? 0) > 0),
  );
  // As shares of what is needed, since bytes and cores are too far apart for floating point.
  const toCoefficients = ({ price, room }: NodeKind): [string, number][] => [
    ['', price],
    ...needs.map(([name, amount]): [string, number] => [name, Math.max(0, room[name] ?? 0) / amount]),
  ];
  const variables = new Map(kinds.map(toCoefficients).map((each) => [each.join(), each]));
  const constraints = needs.map(([name]) => [name, { min: 1 }] as const);
  const { status, result } = solve({ direction: 'minimize', objective: '', constraints, variables });
  return status === 'optimal' ? result : 0;
}

function describeNode(stateNode: StateNode): NodeKind[] {
  const { price, node, pods } = stateNode;
  const room = subtractResources(node.allocatable, sumPodRequests(pods.filter(({ kind }) => kind !== 'ordinary')));
  return price === undefined ? [] : [{ price, room, capacityType: findCapacityType(stateNode) }];
}

function findCapacityType(stateNode: StateNode): CapacityType {
  return identifyMachine(stateNode)?.capacityType ?? 'on-demand';
}
