import type { PoolState, StateChange } from '../cluster/formats/pool-state.ts';
import type { Hpa } from '../cluster/workload.ts';
import type { ClusterConfig, WorkloadConfig } from '../config/schema.ts';
import type { WorkloadAction } from '../planner/actions.ts';
import type { Blocker } from '../planner/blocker.ts';
import { type Entry, type Status, type Subject, toEntry } from '../planner/plan.ts';
import type { DesiredSize, Steered } from '../signals/recommender.ts';
import type { HpaSpec } from './hpas.ts';

/** A write, as the intent that is laid on whatever the object is by then. */
export type WorkloadWrite =
  | { scale: WorkloadConfig['target']; replicas: number }
  | { manage: { namespace: string; name: string }; spec: HpaSpec; known: Hpa | undefined }
  | { raise: Hpa; floor: number }
  | { prune: Hpa };

export interface WorkloadPlan {
  name: string;
  isPreview: boolean;
  lines: Blocker[];
  loads?: DesiredSize['loads'];
  write?: { action: WorkloadAction; intent: WorkloadWrite } | undefined;
  memory?: { state: PoolState; change: StateChange };
}

export type Steer = (subject: Omit<Steered, 'history'>) => DesiredSize;
export type Sizing = Pick<WorkloadPlan, 'write'> & {
  desired: DesiredSize;
  standing?: Blocker | undefined;
};

/** Whether its write takes replicas away, or lets an HPA do so. */
export function lowers({ write }: WorkloadPlan): boolean {
  const { action, intent } = write ?? {};
  if (intent && 'raise' in intent) return intent.floor < intent.raise.min;
  if (intent && 'manage' in intent) return intent.spec.min < (intent.known?.min ?? 0);
  return action?.type === 'scale' && action.size.to < action.size.from;
}

export function toWorkloadSubject({ id }: ClusterConfig, { name }: WorkloadPlan): Subject {
  return { cluster: id, workload: name };
}

export function previewWorkload(decision: WorkloadPlan, cluster: ClusterConfig): Entry[] {
  const status: Status = cluster.mode === 'observe' || decision.isPreview ? 'observed' : 'planned';
  const actions = [...decision.lines, ...(decision.write ? [decision.write.action] : [])];
  return actions.map((action) => toEntry(toWorkloadSubject(cluster, decision), action, status));
}
