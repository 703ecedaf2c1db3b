import type { ClusterConfig } from '../config/schema.ts';
import type { Blocker } from '../planner/blocker.ts';
import { SchedulingSimulator } from '../scheduling/simulator.ts';
import type { Sleep } from '../sleep/schedule.ts';
import { decrementsGroup } from './formats/drain-record.ts';
import { findSize } from './group.ts';
import type { NodePool, ScalablePool } from './node-pool.ts';
import type { Pod } from './pod.ts';
import type { PodRequirements } from './pod-requirements.ts';
import type { PodDisruptionBudget, ScalingData } from './scaling-data.ts';
import type { ClusterSnapshot } from './snapshot.ts';
import type { StateNode } from './state-node.ts';
import { weighNodes } from './state-node.ts';
import type { ZonalShifts } from './zonal-shifts.ts';

/** A cluster as the stages of a pass see it. A stage that changes something returns a new one. */
export interface ClusterState {
  config: ClusterConfig;
  now: number;
  snapshot: ClusterSnapshot;
  scalingData: ScalingData;

  /** In the order of their names, and as the plan so far leaves them. */
  nodes: StateNode[];
  pools: NodePool[];
  /** In the order of their names, and without those that are being decommissioned. */
  scalablePools: ScalablePool[];

  /** The unschedulable pods that a node may be launched for. */
  pendingPods: Pod[];
  /** The unschedulable pods that no node is launched for, each with why. */
  ignoredPods: BlockedPod[];
  /** The pods that the scheduler is about to look at. */
  newPods: Pod[];

  /** The requirements of every pod that a simulation can meet. */
  requirements: PodRequirements[];
  /** The steps that each simulation may take. */
  searchBudget: number;
  /** For questions about a pod alone. No node is ever added to it. */
  emptySimulator: SchedulingSimulator;
  findPodDisruptionBudgets(pod: Pod): PodDisruptionBudget[];

  sleep: Sleep | undefined;
  zonalShifts: ZonalShifts;
  /** The pause or the freeze window that stops a pool's voluntary removals. */
  findDisruptionPause(pool: string | undefined): Blocker | undefined;
  /** The control plane is being updated. */
  busy: Blocker | undefined;
  /** Why nothing is removed from the cluster: too many of its nodes have failed or vanished. */
  healthGate: Blocker | undefined;
  /** Why an instance that seems to have no Node may have one. */
  listingDoubt: Blocker | undefined;
}

export interface BlockedPod {
  pod: Pod;
  blocker: Blocker;
}

/** The state with these nodes in place of those of the same names. */
export function replaceNodes(state: ClusterState, changed: StateNode[]): ClusterState {
  if (changed.length === 0) return state;
  const byName = new Map(changed.map((stateNode) => [stateNode.node.name, stateNode]));
  return { ...state, nodes: state.nodes.map((stateNode) => byName.get(stateNode.node.name) ?? stateNode) };
}

/** A simulator without nodes, which is ready for every pod of the cluster. */
export function createSimulator({ requirements, scalingData, searchBudget }: ClusterState): SchedulingSimulator {
  return new SchedulingSimulator(requirements, scalingData, searchBudget);
}

export function findNodePool({ pools }: ClusterState, { node }: StateNode): NodePool | undefined {
  return pools.find(({ nodes }) => nodes.some((each) => each.node.name === node.name));
}

export function findScalablePool({ scalablePools }: ClusterState, { group }: StateNode): ScalablePool | undefined {
  return scalablePools.find((pool) => pool.group === group);
}

/** The pool's desired size once the removals that are under way have ended. */
export function computeSizeAfterRemovals({ nodes }: Pick<ClusterState, 'nodes'>, pool: ScalablePool): number {
  const isGoing = ({ group, member, record }: StateNode): boolean =>
    group === pool.group && member?.lifecycle === 'InService' && decrementsGroup(record);
  return findSize(pool.group) - weighNodes(nodes.filter(isGoing));
}
