import type { StateChange } from '../cluster/formats/pool-state.ts';
import type { RetirablePool } from '../cluster/node-pool.ts';
import type { UnregisteredPlan } from '../cluster/unregistered.ts';
import type { Decision, DecommissionAction } from '../planner/actions.ts';

/** The next stage of one pool's decommission, or of its undoing. */
export interface DecommissionPlan {
  pool: RetirablePool;
  /** Stored before any call is made. */
  change: StateChange;
  actions: Decision<DecommissionAction>[];
  unregistered: UnregisteredPlan[];
  /** It is neither sized nor counted on for room. */
  isRetiring: boolean;
  /** Its nodes are to go, for good or for a sleep, or are as another run's settings have left them. Otherwise their removals are cancelled. */
  nodes: 'go' | 'sleep' | 'untouched' | 'stay';
}

/** The plan that leaves the pool as it is. */
export function planIdle(pool: RetirablePool): DecommissionPlan {
  return { pool, change: {}, actions: [], unregistered: [], isRetiring: false, nodes: 'stay' };
}
