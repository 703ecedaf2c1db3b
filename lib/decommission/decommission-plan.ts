import type { Pause } from '../cluster/formats/pause.ts';
import type { StateChange } from '../cluster/formats/pool-state.ts';
import type { Estate } from '../cluster/node-pool.ts';
import type { PoolListing } from '../cluster/pool-resource.ts';
import type { StateNode } from '../cluster/state-node.ts';
import type { ClusterConfig } from '../config/schema.ts';
import type { Action } from '../planner/plan.ts';
import type { Orphanage } from './orphans.ts';
import type { Leftover } from './unregistered.ts';

export interface EstateDecision {
  estate: Estate;
  /** Stored before any call is made. */
  change: StateChange;
  actions: Action[];
  leftovers: Leftover[];
  /** It is neither sized nor counted on for room. */
  isRetiring: boolean;
  /** Its nodes are to go, or are as another run's settings have left them. Otherwise they are given back. */
  nodes: 'go' | 'untouched' | 'stay';
}

export interface Circumstances {
  cluster: ClusterConfig;
  listing: PoolListing;
  orphanage: Orphanage;
  stateNodes: StateNode[];
  /** Why an instance that seems to have no Node may have one. */
  listingDoubt: Action | undefined;
  pauses: Pause[] | undefined;
  /** The control plane is being updated. */
  busy: Action | undefined;
  now: number;
}
