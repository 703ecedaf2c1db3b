import type { Node } from '../cluster/node.ts';
import type { ClusterConfig } from '../config/schema.ts';
import type { DrainDecision, NodeAction } from '../planner/actions.ts';
import { block } from '../planner/blocker.ts';
import type { Subject } from '../planner/plan.ts';

/** An action on a Node or on an instance, or what stands in the way of one. */
export type CleanupAction = { subject: Subject } & (
  | { action: NodeAction; node: Node }
  | { action: DrainDecision; node?: undefined }
);

export interface Review {
  cluster: ClusterConfig;
  /** Whether a decommission's drains are going on, which the CLI may do where the functions may not. */
  isDecommissioning: boolean;
  now: number;
}

export function toLeftBehind(subject: Subject, what: string, command: string): CleanupAction {
  return { subject, action: block('marks-left-behind', `${what}. To end that: ${command}`) };
}
