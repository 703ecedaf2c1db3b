import type { Group } from '../../cluster/group.ts';
import type { Node } from '../../cluster/node.ts';
import type { RetirablePool } from '../../cluster/node-pool.ts';
import type { Saved } from '../../cluster/pool-resource.ts';
import type { WorkloadWrite } from '../../workloads/workload-plan.ts';
import type { CommandAction, DecommissionAction, DrainAction, ResizeAction, WorkloadAction } from '../actions.ts';
import type { Blocker } from '../blocker.ts';
import type { Subject } from '../plan.ts';

/** One thing to undo, with what it is done to. */
export type Undoing = { subject: Subject } & (
  | { on: 'nothing'; action: Blocker }
  | { on: 'node'; action: CommandAction; node: Node }
  | { on: 'hook'; action: Extract<DrainAction, { type: 'complete-hook' }>; instanceId: string }
  | { on: 'limits'; action: DecommissionAction; pool: RetirablePool; saved: Saved }
  | { on: 'size'; action: ResizeAction; group: Group }
  | { on: 'workload'; action: WorkloadAction; intent: WorkloadWrite }
);
