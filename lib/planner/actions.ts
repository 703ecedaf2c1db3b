// Everything that Poolkeeper can do. Each executor takes one of these unions, and has a case for each of its members.

import type { Hook } from '../cluster/formats/interruption-event.ts';
import type { LaunchIntent } from '../cluster/formats/launches.ts';
import type { Awake } from '../cluster/formats/signals.ts';
import type { Instance } from '../cluster/instance.ts';
import type { Pod } from '../cluster/pod.ts';
import type { Blocker } from './blocker.ts';
import type { Reason } from './reasons.ts';

/** The values that a write changes. */
export interface Change {
  before: unknown;
  after: unknown;
}

/** A desired size, before and after. */
export interface Resize {
  from: number;
  to: number;
}

interface Remarks {
  detail?: string | undefined;
  eventId?: string | undefined;
  /** What it adds to the cost of an hour, or takes off if it is negative. */
  hourly?: number | undefined;
}

/** Some alike instances that a pool is to launch. */
export interface LaunchRequest {
  /** Set for one of the pool's `instanceTypes`. Without it, they are what the group launches by itself. */
  instanceType?: string | undefined;
  zone: string;
  count: number;
}

type Of<Type extends string, Fields = unknown> = Type extends unknown
  ? { type: Type; reason: Reason; change?: Change } & Remarks & Fields
  : never;

export type Eviction = Of<
  'evict',
  {
    pod: Pod;
    /** Set when the pod's own grace period would outlast the machine. */
    graceSeconds?: number | undefined;
    /** Set when time has run out: a refused eviction is followed by a deletion with this grace period. */
    orDeleteWithin?: number | undefined;
  }
>;

/** The group becomes smaller by the instance's weight unless it `keepsSize`, after its size has been set to `raiseTo`. */
export type GroupRemoval = { group: string; keepsSize?: boolean; raiseTo?: number | undefined };

/** Ends a machine. `remove` goes through its group. */
export type TerminationAction = Of<'remove', GroupRemoval> | Of<'terminate' | 'delete-claim'>;

/** What an event or a step does about one instance. */
export type DrainAction =
  | Of<'record' | 'cordon' | 'uncordon' | 'mark-out-of-service' | 'drained' | 'notify' | 'untag'>
  | Of<'heartbeat' | 'complete-hook', { hook: Hook }>
  | Of<'detach', { group: string }>
  | Eviction
  | TerminationAction;

/** What a pass does to one Node. */
export type NodeAction =
  | Of<'cordon' | 'uncordon' | 'mark-unneeded' | 'mark-needed' | 'mark-retiring' | 'unmark-retiring'>
  | Of<'delete-pod', { pod: Pod }>;

export type ScaleUpAction = Of<'grow', { group: string; size: Resize; launches?: LaunchRequest[] }>;

/** What finishes the launch of a flexible type. */
export type LaunchAction =
  | Of<'launch', { group: string; intent: LaunchIntent }>
  | Of<'attach', { group: string; instanceId: string }>
  | Of<'terminate', { group: string; instance: Instance }>;

export type ResizeAction =
  | ScaleUpAction
  | Of<'withdraw', { group: string; size: Resize }>
  | Of<'lower-minimum', { group: string; awake: Awake; min: number }>
  | Of<'wake', { group: string; min: number; isBack: boolean }>
  | Of<'suspend-rebalancing' | 'resume-rebalancing', { group: string }>
  | Of<'unprotect', { group: string; instanceIds: string[] }>;

export type ScalingAction = ResizeAction | Of<'back-off'> | Of<'recommend', { size: Resize }>;

export type DecommissionAction =
  | Of<'stop-growth' | 'restore' | 'emptied' | 'delete-pool' | 'delete-class', { target: string }>
  | Of<'withdraw', { group: string; size: Resize }>;

export type WorkloadAction =
  Of<'scale', { target: string; size: Resize }> | Of<'create-hpa' | 'update-hpa' | 'delete-hpa', { target: string }>;

/** What a command or an event asks for, outside any pass. */
export type CommandAction =
  Of<'request' | 'cancel' | 'pass', { target: string }> | Of<'pause' | 'resume' | 'unmark' | 'forget'>;

export type Action =
  DrainAction | NodeAction | ScalingAction | LaunchAction | DecommissionAction | WorkloadAction | CommandAction;

/** An action, or the blocker that stands in its place. */
export type Decision<Kind extends Action = Action> = Kind | Blocker;

export type DrainDecision = Decision<DrainAction>;

/** What came of a decision. It is `absent` when what it was for is not there, or no longer as it was. */
export interface Outcome {
  action: Decision;
  result: 'done' | 'deleted' | 'blocked' | 'absent' | 'failed';
  detail?: string | undefined;
}
