import type { Replacement } from '../cluster/formats/drain-record.ts';
import type { Retirement } from '../cluster/formats/retirement.ts';
import type { Group } from '../cluster/group.ts';
import type { Instance } from '../cluster/instance.ts';
import type { NodePool, PoolLifecycle, RetirablePool } from '../cluster/node-pool.ts';
import type { Limits, PoolId, PoolListing } from '../cluster/pool-resource.ts';
import type { Labels } from '../cluster/selector.ts';
import type { StateNode } from '../cluster/state-node.ts';
import type { PoolConfig } from '../config/schema.ts';
import type { Decision, DecommissionAction, TerminationAction } from '../planner/actions.ts';
import type { DrainReason, Reason } from '../planner/reasons.ts';

/** The keys of a configured pool that say which pool it is. */
export type PoolReference = Pick<PoolConfig, 'autoScalingGroup' | 'nodeGroup' | 'karpenter' | 'tags'>;

/** What tells of a machine's pool: its Node's labels, and the tags of its instance or group. */
export interface PoolMarks {
  labels?: Labels | undefined;
  group?: string | undefined;
  nodeGroup?: string | undefined;
}

export interface InterruptedInstance {
  id: string;
  reason: DrainReason;
  /** Undefined if they could not be read. */
  instance: Instance | undefined;
  group: Group | undefined;
}

export interface DecommissionStage {
  actions: Decision<DecommissionAction>[];
  retirement: Retirement;
}

/** What decisions have to know of one kind of pool. It is the half of a provider that makes no calls. */
export interface PoolRules {
  configKey: Exclude<keyof PoolReference, 'tags'>;
  /** The controller that sizes such pools, if they have no group. Its nodes can outlive their pool. */
  sizedBy?: string;
  /** It drains the instances that it ends by itself. */
  drainsItself: boolean;
  /** AWS keeps its launches out of a zone that ARC has shifted away. */
  followsZonalShifts?: boolean;

  identify(marks: PoolMarks): PoolId | undefined;
  isMeantBy(reference: PoolReference, pool: PoolId & Pick<PoolMarks, 'group'>): boolean;
  /** What the pool's decommission is stored under. */
  toStateName(pool: PoolId): string;
  /** Why none of its pools is in the listing. */
  findListingError?(listing: PoolListing): string | undefined;
  /** For a pool that has no group to say so. */
  listMembers?(
    pool: PoolId,
    cluster: { nodes: StateNode[]; instances: Instance[]; listing: PoolListing },
  ): Pick<NodePool, 'nodes'> & Pick<PoolLifecycle, 'claims' | 'instances'>;

  /** Undefined while that cannot be told. */
  chooseReplacement(interrupted: InterruptedInstance): Replacement | undefined;
  /** What goes before terminating an instance that is in no group. */
  listCallsBeforeTermination?(reason: Reason): TerminationAction[];

  /** The size that it is set to, if it has one. */
  findSize(pool: RetirablePool): number | undefined;
  isFrozen(limits: Limits): boolean;
  /** The limits that keep it from scaling up, and the changes in words. No changes, no write. */
  planFreeze(pool: RetirablePool): { limits: Limits; changes: string[] };
  /** For what a pool leaves behind when it is deleted. */
  planAfterDeletion?(pool: PoolId, retirement: Retirement, listing: PoolListing, owner: string): DecommissionStage;
}
