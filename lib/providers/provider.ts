import type { Group } from '../cluster/group.ts';
import type { Instance } from '../cluster/instance.ts';
import type { Launch } from '../cluster/launch.ts';
import type { Node } from '../cluster/node.ts';
import type { RetirablePool, ScalablePool } from '../cluster/node-pool.ts';
import type { PoolId, PoolListing, Saved } from '../cluster/pool-resource.ts';
import type { ClaimedNode } from '../cluster/scaling-data.ts';
import type { Cluster } from '../controllers/client-cache.ts';
import type { HeldLease } from '../controllers/lease.ts';
import type { ResizeAction, ScaleUpAction, TerminationAction } from '../planner/actions.ts';
import type { LaunchAttempt } from '../provisioning/launch-errors.ts';
import type { NodeClaim } from './karpenter/generations.ts';
import type { PoolReference, PoolRules } from './pool-rules.ts';

/** Whether every pool is read in full, or only those that something may happen to. */
export type Reach = 'concerned' | 'all';

/** What a pass has read before it lists the pools. */
export interface KnownObjects {
  groups: Group[];
  nodes: Node[];
  /** The pools that a request or an unfinished decommission is stored for. */
  remembered: PoolId[];
  reach: Reach;
}

/** One provider's part of the listing, with the groups that it found behind its pools. */
export type ListedPools = Pick<PoolListing, 'resources'> & Partial<PoolListing> & { groups?: Group[] };

export interface PoolDescription {
  group: Group;
  /** The update that is under way. */
  busy: string | undefined;
  /** Who else replaces its unhealthy nodes. */
  repairedBy: string | undefined;
  observeLaunch(instanceTypes?: string[]): Promise<Launch>;
}

export interface LaunchTimes {
  now: number;
  /** What the tokens of direct launches are made from. */
  since: number;
}

export interface LaunchResult {
  attempts: LaunchAttempt[];
  /** The size that the pool is known to have reached. */
  size: number;
}

export interface Scaler {
  /** Throws an InputError if the pool cannot be scaled. */
  describe(cluster: Cluster, reference: PoolReference, known: Group[]): Promise<PoolDescription>;
  /** Undefined if the pool is no longer as it was seen. */
  scaleUp(
    cluster: Cluster,
    lease: HeldLease,
    pool: ScalablePool,
    action: ScaleUpAction,
    times: LaunchTimes,
  ): Promise<LaunchResult | undefined>;
  resize(cluster: Cluster, lease: HeldLease, seen: Group, action: ResizeAction): Promise<boolean>;
}

/** An instance or a claim that has no Node, so that there is nothing to drain. */
export interface UnregisteredInstance {
  instanceId: string | undefined;
  claim: NodeClaim | undefined;
  action: TerminationAction;
}

/**
 * The calls for one kind of pool. Each write returns whether things were still as they had been seen. Limits are saved
 * on the pool before they are changed, and forgotten only after they are back.
 */
export interface Provider {
  rules: PoolRules;
  list(cluster: Cluster, known: KnownObjects): Promise<ListedPools>;
  /** The instances of its pools, if no group lists them. */
  findInstances?(cluster: Cluster): Promise<Instance[]>;
  /** Adds what can be told only once every group and instance is known. */
  inspect?(cluster: Cluster, listing: PoolListing, groups: Group[], instances: Instance[]): Promise<PoolListing>;
  /** The nodes that the controller of such pools has on their way. */
  listClaimedNodes?(cluster: Cluster): Promise<ClaimedNode[]>;

  /** Absent if another controller sizes such pools. */
  scaler?: Scaler;
  remove(cluster: Cluster, lease: HeldLease, unregistered: UnregisteredInstance): Promise<boolean>;
  freeze(cluster: Cluster, lease: HeldLease, pool: RetirablePool): Promise<boolean>;
  /** A value that someone has set since the pool was frozen is newer than the saved one, and stays. */
  unfreeze(cluster: Cluster, lease: HeldLease, pool: RetirablePool, saved: Saved): Promise<boolean>;
  /** Only if it is empty. */
  delete(cluster: Cluster, lease: HeldLease, pool: RetirablePool): Promise<boolean>;
  deleteClass?(cluster: Cluster, lease: HeldLease, pool: RetirablePool, listing: PoolListing): Promise<boolean>;
}
