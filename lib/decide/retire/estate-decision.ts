import type { ClusterConfig } from '../../config/schema.ts';
import type { Register } from '../../model/estate.ts';
import type { Pause } from '../../model/pause.ts';
import type { Action } from '../../model/plan.ts';
import type { StateChange } from '../../model/pool-state.ts';
import type { Machine } from '../scale/pool/machines.ts';
import type { Estate } from './estates.ts';
import type { Leftover } from './leftovers.ts';
import type { Orphanage } from './orphans.ts';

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
  register: Register;
  orphanage: Orphanage;
  machines: Machine[];
  /** Why an instance that seems to have no Node may have one. */
  listingDoubt: Action | undefined;
  pauses: Pause[] | undefined;
  /** The control plane is being updated. */
  busy: Action | undefined;
  now: number;
}
