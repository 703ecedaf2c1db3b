import type { ScalablePool } from '../../cluster/node-pool.ts';
import type { Resources } from '../../cluster/resources.ts';

/** What scaling up one pool, or some similar ones, would do for the pending pods. */
export interface ExpansionOption {
  pools: ScalablePool[];
  /** When they last failed to launch for these pods, or 0. */
  failedAt: number;
  /** The nodes that it takes, with the pods on them. The first call runs the simulation. */
  estimate(): NodeEstimate[];
}

export interface NodeEstimate {
  allocatable: Resources;
  free: Resources;
  price: number | undefined;
}

/** Scores an option. The lowest wins, and a tie is left to the next expander. */
export type Expander = (option: ExpansionOption) => number;
