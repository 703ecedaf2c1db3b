import type { ClusterConfig, Scaling } from '../config/schema.ts';
import type { Action } from '../planner/plan.ts';
import type { Supply } from '../provisioning/next-nodes.ts';
import { Board } from '../scheduling/simulator.ts';
import { shrinksGroup } from './formats/drain-record.ts';
import type { Pod } from './pod.ts';
import type { Needs } from './pod-requirements.ts';
import type { Inventory } from './scaling-data.ts';
import type { Machine } from './state-node.ts';

/** A cluster as growing and shrinking both see it. */
export interface Scene {
  machines: Machine[];
  /** One for each pool that is understood, in the order of their names. */
  supplies: Supply[];
  pending: Pod[];
  /** The pods that the scheduler has yet to look at. */
  unplaced: Pod[];
  inventory: Inventory;
  scaling: Scaling;
  cluster: ClusterConfig;
  /** Why nothing is removed from the cluster: too many of its nodes have failed or vanished. */
  healthGate: Action | undefined;
  now: number;
}

/** A board without nodes, which is ready for every pod of the scene. */
export function emptyBoard({ machines, pending, unplaced, inventory }: Scene): Board {
  const allNeeds = new Set<Needs>();
  for (const tenants of [...machines.map(({ pods }) => pods), pending, unplaced, inventory.daemons]) {
    for (const { needs } of tenants) allNeeds.add(needs);
  }
  return new Board([...allNeeds], inventory);
}

export function supplyOf({ supplies }: Scene, { group }: Machine): Supply | undefined {
  return supplies.find(({ pool }) => pool.group === group);
}

/** Whether it can be counted on for room now. A Fargate node is one pod's own. */
export function takesPods({ condition, node, isRetiring }: Machine): boolean {
  return condition === 'usable' && !isRetiring && !node.unschedulable && node.compute !== 'fargate';
}

/** The pool's desired size once the scale-downs that are under way have ended. */
export function sizeAfterRemovals({ machines }: Scene, { pool }: Supply): number {
  const isGoing = ({ group, member, record }: Machine): boolean =>
    group === pool.group && member?.lifecycle === 'InService' && shrinksGroup(record);
  return pool.group.desired - machines.filter(isGoing).length;
}
