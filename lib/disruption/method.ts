import type { ClusterState } from '../cluster/cluster-state.ts';
import type { PoolBounds, ScalablePool } from '../cluster/node-pool.ts';
import type { DecommissionPlan } from '../decommission/decommission-plan.ts';
import type { Candidate, DisruptionRules } from './candidate.ts';
import type { ConsolidationPlan } from './consolidation/plan.ts';
import type { ReplacingMethod } from './roll.ts';
import type { SurgePlan } from './surge-plan.ts';

/** All that the earlier stages have found. */
export interface DisruptionContext {
  state: ClusterState;
  decommissions: DecommissionPlan[];
  bounds: PoolBounds;
  surges: ReadonlyMap<ScalablePool, SurgePlan>;
  /** This pass adds nodes or uncordons some. It is known only by the time that graceful methods are asked. */
  isScalingUp: boolean;
  /** Set only for the graceful methods, which are asked after consolidation has planned. */
  consolidation?: ConsolidationPlan | undefined;
}

/** One way of choosing nodes to remove. It only names them: the engine applies every rule that they share. */
export interface Method extends Partial<Pick<ReplacingMethod, 'findReplacementCause' | 'isAskedFor'>> {
  name: string;
  rules: DisruptionRules;
  /** For one that replaces nodes on terms of its own, and ahead of any roll. */
  planSurge?(pool: ScalablePool, state: ClusterState): SurgePlan | undefined;
  findCandidates(context: DisruptionContext): Candidate[];
}
