import type { ConsolidationState } from '../../cluster/formats/consolidation.ts';
import type { ScalablePool } from '../../cluster/node-pool.ts';
import type { Blocker } from '../../planner/blocker.ts';
import type { ScaleUpPlan } from '../../provisioning/scale-up-plan.ts';
import type { Candidate } from '../candidate.ts';

/** What consolidation says of one node. Without a blocker, it is the node's turn to be drained. */
export interface NodeStanding extends Pick<Candidate, 'destinations'> {
  blocker: Blocker | undefined;
  /** It is part of a move, and so is made a last choice for pods. */
  isMarked?: boolean;
  /** Scale-down may have it. */
  isPassedOver?: boolean;
}

export interface ConsolidationPlan {
  /** By their names. */
  nodes: Map<string, NodeStanding>;
  /** The pass's scale-up with the replacements added, when a move begins. */
  scaleUp?: ScaleUpPlan | undefined;
  /** The pools that launch them. */
  replacing?: Set<ScalablePool> | undefined;
  /** Set if it is to be stored anew. */
  state?: ConsolidationState | undefined;
  /** About the move as a whole. */
  remark?: Blocker | undefined;
  /** What a move that has just ended has taken off the cost of an hour. */
  saved?: number | undefined;
}
