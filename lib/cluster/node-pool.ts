import type { PoolConfig } from '../config/schema.ts';
import type { Blocker } from '../planner/blocker.ts';
import type { Subject } from '../planner/plan.ts';
import type { NodeClaim } from '../providers/karpenter/generations.ts';
import type { SimulatedNode } from '../scheduling/filters.ts';
import type { PoolState } from './formats/pool-state.ts';
import type { Group, Member } from './group.ts';
import type { Instance } from './instance.ts';
import type { Launch } from './launch.ts';
import type { PoolId, PoolResource, Saved } from './pool-resource.ts';
import type { PoolScaling } from './pool-scaling.ts';
import type { Resources } from './resources.ts';
import type { Daemon } from './scaling-data.ts';
import type { StateNode } from './state-node.ts';
import { weighNodes } from './state-node.ts';

/** A pool of any kind, with everything that belongs to it. */
export interface NodePool {
  /** Its name in the configuration or, where it is not listed, its own. */
  name: string;
  /** Undefined if only the configuration, or one of its nodes, tells of it. */
  id: PoolId | undefined;
  config: PoolConfig | undefined;
  /** A pattern or tags have given its name to other groups too. */
  isOneOfSeveral?: boolean;
  /** What holds its size, if it has one that can be set. */
  group: Group | undefined;
  /** As they were observed, whatever a plan goes on to do to them. */
  nodes: StateNode[];
  /** What Poolkeeper can have it launch. */
  offerings: Offering[];
  /** Set if it is scaled, follows signals or is rolled. */
  scaling: PoolScaling | undefined;
  /** Set if the pool should be scaled and cannot be. */
  scalingFailure: ScalingFailure | undefined;
  /** Set in a pass that has listed the pools, as one does that may have something to retire. */
  lifecycle: PoolLifecycle | undefined;
}

export type ScalablePool = NodePool & { id: PoolId; group: Group; scaling: PoolScaling };
export type RetirablePool = NodePool & { id: PoolId; lifecycle: PoolLifecycle };

/** A node that a pool can be made to launch. */
export interface Offering {
  /** Undefined where the group chooses among several. */
  instanceType: string | undefined;
  zone: string;
  capacityType: Launch['capacityType'];
  /** For an hour. Where the group chooses, the highest that it may come to. */
  price: number | undefined;
  /** What a launch may cost on top, once, if a group with weights ends it with a heavy instance. */
  overshoot?: number;
  /** False after it has failed to launch, and while its pool backs off or is kept from scaling up. */
  isAvailable: boolean;
  /** The group launches it when its size is raised. Any other is one of the pool's `instanceTypes`. */
  isOwn: boolean;
  capacity: Resources;
  /** Such a node, the DaemonSets that would run on it, and what they leave. */
  sample: SimulatedNode;
  daemons: Daemon[];
  room: Resources;
}

export interface ScalingFailure {
  blocker: Blocker;
  /** When it asked for nodes that may still be on their way. */
  scalingUpSince?: number | undefined;
}

/** What it takes to freeze, empty and delete a pool. */
export interface PoolLifecycle {
  resource: PoolResource;
  /** Stored under the resource's name. */
  state: PoolState;
  saved: Saved | undefined;
  claims: NodeClaim[];
  /** Those that are not terminated. */
  instances: Instance[];
  /** Why nothing may be done to it. */
  blocker: Blocker | undefined;
}

/** The size that a pool keeps whatever is pending, and the one that it is drained down to. */
export interface SizeBounds {
  floor: number;
  ceiling: number | undefined;
  /** What the last nodes on the way to the floor are to be, in place of the group's own. */
  offerings?: Offering[] | undefined;
  /** Of a pool with several groups: all of them, and how much that is Ready they keep together, whichever loses a node first. */
  shared?: { pools: ScalablePool[]; floor: number } | undefined;
}

export type PoolBounds = ReadonlyMap<ScalablePool, SizeBounds>;

export function findFloor(bounds: PoolBounds, pool: ScalablePool): number {
  return bounds.get(pool)?.floor ?? pool.scaling.min;
}

export function toPoolSubject({ name, id, isOneOfSeveral }: NodePool): Pick<Subject, 'pool' | 'group'> {
  return { pool: name, group: isOneOfSeveral ? id?.name : undefined };
}

export function isScalable(pool: NodePool): pool is ScalablePool {
  return pool.id !== undefined && pool.group !== undefined && pool.scaling !== undefined;
}

export function isRetirable(pool: NodePool): pool is RetirablePool {
  return pool.id !== undefined && pool.lifecycle !== undefined;
}

export function canLaunch({ offerings }: NodePool): boolean {
  return offerings.some(({ isAvailable }) => isAvailable);
}

/** How much of the pool's size is in zones that are shifted away. Zero if it cannot launch elsewhere to make up for it. */
export function measureShifted(pool: NodePool): number {
  return canLaunch(pool)
    ? weighNodes(pool.nodes.filter(({ shift, condition }) => shift && condition !== 'leaving'))
    : 0;
}

export function exists({ lifecycle }: RetirablePool): boolean {
  return lifecycle.resource.identity !== undefined;
}

/** The Node of a terminated instance lingers if no controller is there to remove its finalizer. */
export function listLiveNodes({ nodes }: NodePool): StateNode[] {
  return nodes.filter(({ instance, node }) => (instance ? instance.state !== 'terminated' : node.kubelet !== 'silent'));
}

/** A claim that is deleted stays for ever if its controller is gone. */
export function countLiveClaims({ lifecycle }: RetirablePool): number {
  return lifecycle.claims.filter(({ deletedAt }) => deletedAt === undefined).length;
}

/** What is left in it, in words. */
export function describeRemains(pool: RetirablePool): string | undefined {
  const { group, lifecycle } = pool;
  const members = group?.members.filter((member) => !/^(Warmed:|Terminated|Detached)/.test(member.lifecycle)) ?? [];
  const counts = {
    nodes: listLiveNodes(pool).length,
    instances: Math.max(lifecycle.instances.length, members.length),
    claims: countLiveClaims(pool),
    'launches to come': members.length === 0 ? (group?.desired ?? 0) : 0,
  };
  const left = Object.entries(counts).filter(([, count]) => count > 0);
  return left.map(([what, count]) => `${what}: ${count}`).join(', ') || undefined;
}

/** What a member of the pool, or an instance that is going to be one, was launched as. */
export function findOffering({ offerings }: NodePool, { type, zone = '' }: Partial<Member>): Offering | undefined {
  const local = offerings.filter((offering) => offering.zone === zone);
  return local.find(({ instanceType }) => instanceType === type) ?? local.find(({ isOwn }) => isOwn);
}
