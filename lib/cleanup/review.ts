import type { Node } from '../cluster/node.ts';
import type { ClusterConfig } from '../config/schema.ts';
import type { Action, Subject } from '../planner/plan.ts';
import { blocked } from '../planner/plan.ts';

export interface CleanupAction {
  subject: Subject;
  action: Action;
  /** The Node that it writes to. */
  node?: Node;
}

export interface Review {
  cluster: ClusterConfig;
  /** Whether a decommission's drains are going on, which the CLI may do where the functions may not. */
  isDecommissioning: boolean;
  now: number;
}

export function leftBehind(subject: Subject, what: string, command: string): CleanupAction {
  return { subject, action: blocked('marks-left-behind', `${what}. To end that: ${command}`) };
}
