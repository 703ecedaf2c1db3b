import type { ClusterConfig, Scaling } from '../config/schema.ts';
import type { Action } from '../planner/plan.ts';
import type { Supply } from '../provisioning/next-nodes.ts';
import { SchedulingSimulator } from '../scheduling/simulator.ts';
import { shrinksGroup } from './formats/drain-record.ts';
import type { Pod } from './pod.ts';
import type { PodRequirements } from './pod-requirements.ts';
import type { ScalingData } from './scaling-data.ts';
import type { StateNode } from './state-node.ts';

/** A cluster as growing and shrinking both see it. */
export interface Scene {
  stateNodes: StateNode[];
  /** One for each pool that is understood, in the order of their names. */
  supplies: Supply[];
  pending: Pod[];
  /** The pods that the scheduler has yet to look at. */
  unplaced: Pod[];
  scalingData: ScalingData;
  scaling: Scaling;
  cluster: ClusterConfig;
  /** Why nothing is removed from the cluster: too many of its nodes have failed or vanished. */
  healthGate: Action | undefined;
  now: number;
}

/** A board without nodes, which is ready for every pod of the scene. */
export function emptyBoard({ stateNodes, pending, unplaced, scalingData }: Scene): SchedulingSimulator {
  const allRequirements = new Set<PodRequirements>();
  for (const pods of [...stateNodes.map(({ pods }) => pods), pending, unplaced, scalingData.daemons]) {
    for (const { requirements } of pods) allRequirements.add(requirements);
  }
  return new SchedulingSimulator([...allRequirements], scalingData);
}

export function supplyOf({ supplies }: Scene, { group }: StateNode): Supply | undefined {
  return supplies.find(({ pool }) => pool.group === group);
}

/** Whether it can be counted on for room now. A Fargate node is one pod's own. */
export function takesPods({ condition, node, isRetiring }: StateNode): boolean {
  return condition === 'usable' && !isRetiring && !node.unschedulable && node.compute !== 'fargate';
}

/** The pool's desired size once the scale-downs that are under way have ended. */
export function sizeAfterRemovals({ stateNodes }: Scene, { pool }: Supply): number {
  const isGoing = ({ group, member, record }: StateNode): boolean =>
    group === pool.group && member?.lifecycle === 'InService' && shrinksGroup(record);
  return pool.group.desired - stateNodes.filter(isGoing).length;
}
