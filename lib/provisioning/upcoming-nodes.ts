import { emptyBoard, type Scene, supplyOf, takesPods } from '../cluster/cluster-state.ts';
import { isPresent } from '../cluster/pod.ts';
import { ZONE_LABEL } from '../cluster/selector.ts';
import { type StateNode, toSimulatedNode } from '../cluster/state-node.ts';
import { lastingTaints } from '../cluster/taints.ts';
import type { NodeInfo } from '../scheduling/node-info.ts';
import type { SchedulingSimulator } from '../scheduling/simulator.ts';
import type { Supply } from './next-nodes.ts';
import type { Order } from './scale-up-plan.ts';

/** The cluster with the nodes that are sure to come. */
export interface Layout {
  simulator: SchedulingSimulator;
  /** The hosts that take pods already. */
  ready: Map<NodeInfo, StateNode>;
}

export function layOut(scene: Scene, stateNodes = scene.stateNodes): Layout {
  const simulator = emptyBoard(scene);
  const ready = new Map<NodeInfo, StateNode>();
  const isComing = ({ condition, node, isRetiring }: StateNode): boolean =>
    condition === 'starting' && !isRetiring && !node.unschedulable;
  for (const stateNode of stateNodes.filter((each) => !isComing(each))) {
    const open = takesPods(stateNode);
    const host = simulator.add(toSimulatedNode(stateNode), stateNode.pods, { open });
    if (open) ready.set(host, stateNode);
  }
  for (const stateNode of stateNodes.filter(isComing)) addStarted(simulator, stateNode, scene);
  for (const supply of scene.supplies) {
    for (const { id, zone = '' } of supply.pool.joining) supply.addIn(simulator, zone, id);
  }
  return { simulator, ready };
}

/** Adds a node as it will be once it has started. */
function addStarted(simulator: SchedulingSimulator, stateNode: StateNode, scene: Scene): void {
  const { node, member, pods } = stateNode;
  const site = { ...toSimulatedNode(stateNode), taints: lastingTaints(node.taints, scene.scaling) };
  const supply = supplyOf(scene, stateNode);
  if (!supply) {
    simulator.add(site, pods, { open: true });
    return;
  }
  const zone = member?.zone ?? node.labels[ZONE_LABEL] ?? '';
  const promised = supply.siteIn(zone, node.name);
  const reported = Object.entries(node.allocatable).filter(([, amount]) => amount > 0);
  const started = {
    ...site,
    labels: { ...promised.labels, ...node.labels },
    allocatable: { ...promised.allocatable, ...Object.fromEntries(reported) },
  };
  simulator.add(started, [...supply.daemonsIn(zone), ...pods.filter(isPresent)], { open: true });
}

/** Adds the instances that are asked for and not launched, as the next pass will see them. Returns the new ones. */
export function addUnlaunched(simulator: SchedulingSimulator, supplies: Supply[], order: Order): Map<NodeInfo, Supply> {
  const ordered = new Map<NodeInfo, Supply>();
  for (const supply of supplies) {
    const { expected } = supply.launches;
    for (let index = 0; index < expected + order.of(supply); index += 1) {
      const host = supply.addNext(simulator, index);
      if (index >= expected) ordered.set(host, supply);
    }
  }
  return ordered;
}
