import type { ClusterState } from '../cluster/cluster-state.ts';
import { createSimulator, findScalablePool } from '../cluster/cluster-state.ts';
import type { ScalablePool } from '../cluster/node-pool.ts';
import { isPresent } from '../cluster/pod.ts';
import type { Daemon } from '../cluster/scaling-data.ts';
import { ZONE_LABEL } from '../cluster/selector.ts';
import type { StateNode } from '../cluster/state-node.ts';
import { listExpectedPods, takesPods, toSimulatedNode } from '../cluster/state-node.ts';
import { listLastingTaints } from '../cluster/taints.ts';
import type { NodeInfo } from '../scheduling/node-info.ts';
import type { SchedulingSimulator } from '../scheduling/simulator.ts';
import { addNextNode, instantiate, listDaemonsOn } from './next-nodes.ts';
import type { ScaleUpPlan } from './scale-up-plan.ts';

/** The cluster with the nodes that are sure to come. */
export interface UpcomingCluster {
  simulator: SchedulingSimulator;
  /** The nodes that take pods already. */
  ready: Map<NodeInfo, StateNode>;
}

export function simulateUpcoming(state: ClusterState, nodes = state.nodes): UpcomingCluster {
  const simulator = createSimulator(state);
  const ready = new Map<NodeInfo, StateNode>();
  const isComing = ({ condition, node, isRetiring }: StateNode): boolean =>
    condition === 'starting' && !isRetiring && !node.unschedulable;

  for (const stateNode of nodes.filter((each) => !isComing(each))) {
    const open = takesPods(stateNode);
    const nodeInfo = simulator.add(toSimulatedNode(stateNode), listExpectedPods(stateNode), { open });
    if (open) ready.set(nodeInfo, stateNode);
  }
  for (const stateNode of nodes.filter(isComing)) addStarted(simulator, stateNode, state);
  for (const pool of state.scalablePools) {
    for (const { id, zone = '' } of pool.scaling.joining)
      simulator.add(instantiate(pool.scaling.template, zone, id), listDaemonsIn(state, pool, zone), { open: true });
  }
  return { simulator, ready };
}

/** Adds the instances that are asked for and not launched, as the next pass will see them. Returns the new ones. */
export function addUnlaunched(
  simulator: SchedulingSimulator,
  pools: ScalablePool[],
  plan: ScaleUpPlan,
): Map<NodeInfo, ScalablePool> {
  const planned = new Map<NodeInfo, ScalablePool>();
  for (const pool of pools) {
    const { expected } = pool.scaling.launches;
    for (let index = 0; index < expected + plan.count(pool); index += 1) {
      const nodeInfo = addNextNode(simulator, pool, index);
      if (index >= expected) planned.set(nodeInfo, pool);
    }
  }
  return planned;
}

/** Adds a node as it will be once it has started. */
function addStarted(simulator: SchedulingSimulator, stateNode: StateNode, state: ClusterState): void {
  const { node, member, pods } = stateNode;
  const current = { ...toSimulatedNode(stateNode), taints: listLastingTaints(node.taints, state.config.scaling) };
  const pool = findScalablePool(state, stateNode);
  if (!pool) {
    simulator.add(current, pods, { open: true });
    return;
  }
  const zone = member?.zone ?? node.labels[ZONE_LABEL] ?? '';
  const promised = instantiate(pool.scaling.template, zone, node.name);
  const reported = Object.entries(node.allocatable).filter(([, amount]) => amount > 0);
  const started = {
    ...current,
    labels: { ...promised.labels, ...node.labels },
    allocatable: { ...promised.allocatable, ...Object.fromEntries(reported) },
  };
  simulator.add(started, [...listDaemonsIn(state, pool, zone), ...pods.filter(isPresent)], { open: true });
}

/** An instance may be in a zone that its pool has since left. */
function listDaemonsIn({ scalingData }: ClusterState, { name, scaling }: ScalablePool, zone: string): Daemon[] {
  const known = scaling.zones.find((each) => each.name === zone);
  return known?.daemons ?? listDaemonsOn(instantiate(scaling.template, zone, name), scalingData.daemons);
}
