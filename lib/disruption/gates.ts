// What holds every removal of a cluster or a pool for a while.

import type { ClusterState } from '../cluster/cluster-state.ts';
import { findScalablePool } from '../cluster/cluster-state.ts';
import type { ScalablePool } from '../cluster/node-pool.ts';
import type { StateNode } from '../cluster/state-node.ts';
import type { ClusterConfig } from '../config/schema.ts';
import { listWindows } from '../config/settings.ts';
import type { Blocker } from '../planner/blocker.ts';
import { hold } from '../planner/blocker.ts';
import { formatTime } from '../primitives/time.ts';
import { findOpening } from '../primitives/window.ts';
import type { DisruptionRules } from './candidate.ts';

/** The pause, the update or the mass failure that keeps a node from being removed, and cancels a removal that has begun. */
export function findGate(
  stateNode: StateNode,
  { isExplicit }: DisruptionRules,
  state: ClusterState,
): Blocker | undefined {
  if (!isExplicit) return findPoolGate(findScalablePool(state, stateNode), state);
  // Whoever names a node that has failed knows of the failure.
  return state.busy ?? (stateNode.node.kubelet === 'ready' ? state.healthGate : undefined);
}

export function findPoolGate(pool: ScalablePool | undefined, { busy, healthGate }: ClusterState): Blocker | undefined {
  return busy ?? healthGate ?? pool?.scaling.removalBlocker;
}

export function findWindowWait(config: ClusterConfig, pool: string | undefined, now: number): Blocker | undefined {
  const opensAt = findOpening(listWindows(config, pool), now);
  return opensAt === undefined ? undefined : hold('waiting-for-window', `until ${formatTime(opensAt)}`);
}
