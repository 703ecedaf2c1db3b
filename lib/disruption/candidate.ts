import type { DrainRecord } from '../cluster/formats/drain-record.ts';
import type { Node } from '../cluster/node.ts';
import type { Pod } from '../cluster/pod.ts';
import type { StateNode } from '../cluster/state-node.ts';
import type { ClusterConfig } from '../config/schema.ts';
import type { NodeView } from '../drain/view.ts';
import { findTraits } from '../planner/action-traits.ts';
import type { Decision, NodeAction } from '../planner/actions.ts';
import type { Blocker } from '../planner/blocker.ts';
import type { RemovalReason } from '../planner/reasons.ts';

/**
 * An `eventual` disruption has to happen: it waits for its turn, has room made for its pods, and can be forced. A
 * `graceful` one only saves money: it takes what room is left, yields to any doubt, and gives up when it is refused.
 * The two classes are Karpenter's: https://github.com/kubernetes-sigs/karpenter/blob/main/pkg/controllers/disruption/types.go
 */
export type DisruptionClass = 'eventual' | 'graceful';

/** How the engine treats the removals that have one reason. Several methods can share them. */
export interface DisruptionRules {
  reason: RemovalReason;
  class: DisruptionClass;
  /** Someone has named the node or its pool, so it goes even if it is set aside or has failed with many others. */
  isExplicit: boolean;
  heedsWindows: boolean;
  /** The pods are meant to stop and not to move. No budget, of nodes or of pods, could be kept, so none is waited for. */
  stopsPods?: boolean;
  /** Why the configuration, an operator or the Node itself no longer asks for a removal that has begun. Each step checks this. */
  findWithdrawal(
    view: Pick<NodeView, 'node' | 'pauses'>,
    record: DrainRecord,
    config: ClusterConfig,
    now: number,
  ): Blocker | undefined;
}

/** What holds for all the candidates of one pool that go for one reason. */
export interface PoolTerms {
  rules: DisruptionRules;
  pool: string | undefined;
  /** The size below which its group must not fall. */
  floor: number;
  /** How much of the pool's size may begin to go, and what keeps the rest. Without it, all may. */
  surplus?: { size: number; blocker: Blocker } | undefined;
  /** How many may go at a time, if the pool has a budget of its own. */
  budget?: number | undefined;
  /** Why no drain begins now. Those under way go on. */
  wait?: Blocker | undefined;
  /** A node goes only if its pods fit elsewhere. */
  needsRoom: boolean;
  /** If set, pods that fit nowhere else count as pending since this time, so that pools scale up for them. */
  scalesUpSince?: number | undefined;
  /** The group launches another node for each that goes. */
  keepsSize?: boolean | undefined;
  /** The node is detached so that its group launches a replacement, and is drained once that is healthy. */
  detaches?: boolean | undefined;
  /** A node is replaced if its removal would leave the group's zones uneven. Without this, it waits for its turn. */
  mayReplace?: boolean | undefined;
  /** The node's own label asks for it. */
  isRequested?: boolean | undefined;
  /** A request to roll the pool once asks for it. */
  isRolledOnce?: boolean | undefined;
  /** The nodes are made a last choice for pods while they wait. */
  isMarked?: boolean | undefined;
}

/** A node that a method wants gone. One whose removal is under way has to be named still, or that is cancelled. */
export interface Candidate {
  stateNode: StateNode;
  terms: PoolTerms;
  /** Why it is to go, in words. */
  detail?: string | undefined;
  /** Why it stays all the same. */
  blocker?: Blocker | undefined;
  /** It does not go before this. */
  notBefore?: number | undefined;
  /** The names of the nodes on which the method has found room for its pods. First fit may not find it. */
  destinations?: ReadonlyMap<Pod, string | undefined> | undefined;
}

/** What a pass does to one Node. */
export interface NodePlan {
  node: Node;
  pool: string | undefined;
  class: DisruptionClass;
  actions: Decision<NodeAction>[];
  /** The record to write, for a `cordon` or an `uncordon`. */
  record?: DrainRecord | undefined;
}

export function does({ actions }: NodePlan, type: NodeAction['type']): boolean {
  return actions.some((action) => action.type === type);
}

/** Whether a removal begins or is cancelled, or a pod is forced out for one. */
export function movesNode({ actions }: NodePlan): boolean {
  return actions.some(({ type }) => findTraits(type)?.needsLease);
}

/** Whether the simulation had spent its budget when the node's turn came. */
export function isCutShort({ actions }: NodePlan): boolean {
  return actions.some(({ reason }) => reason === 'pass-cut-short');
}

/** Tells apart the terms of a pass, whichever methods have drawn them up. All graceful ones share a pool's surplus. */
export function toTermsKey({ rules, pool = '' }: PoolTerms): string {
  return `${rules.class === 'graceful' ? rules.class : rules.reason} ${pool}`;
}
