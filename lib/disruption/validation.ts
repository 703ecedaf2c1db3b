// Whether a removal that has begun may go on. A pass sees the whole cluster once a minute, and each step sees one node.

import type { ClusterState } from '../cluster/cluster-state.ts';
import { replaceNodes } from '../cluster/cluster-state.ts';
import type { DrainRecord, Removal } from '../cluster/formats/drain-record.ts';
import { readRemovalReason } from '../cluster/formats/drain-record.ts';
import { findDisruptionPause } from '../cluster/formats/pause.ts';
import { isInService } from '../cluster/group.ts';
import { findZone } from '../cluster/node.ts';
import type { Pod } from '../cluster/pod.ts';
import { formatPodName, isPresent, mayReturn } from '../cluster/pod.ts';
import type { StateNode } from '../cluster/state-node.ts';
import { applyDrainRecord, findRemovalReason } from '../cluster/state-node.ts';
import { findShift, listKnownShifts, toShiftBlocker } from '../cluster/zonal-shifts.ts';
import type { ClusterConfig } from '../config/schema.ts';
import type { Cancellation } from '../drain/marks.ts';
import { isAtFloor, isRetractable, retractRemoval, shortenUid } from '../drain/removal-record.ts';
import type { NodeView } from '../drain/view.ts';
import type { NodeAction } from '../planner/actions.ts';
import type { Blocker } from '../planner/blocker.ts';
import { hold } from '../planner/blocker.ts';
import { isRemovalReason } from '../planner/reasons.ts';
import { findForceAfter, findNodeBlocker, findPodBlocker } from './blockers.ts';
import type { Candidate, DisruptionClass, DisruptionRules, NodePlan } from './candidate.ts';
import { findGate, findWindowWait } from './gates.ts';
import type { DisruptionContext } from './method.ts';
import { findDisruptionRules } from './methods/registry.ts';
import { createOwnershipTest } from './ownership.ts';

/** The removals of a pass that are cancelled, and the cluster without them. */
export interface Cancellations {
  state: ClusterState;
  plans: NodePlan[];
}

/** Cancels the removals of one class that no method names any more, or that a blocker or a gate has come up against. */
export function validateRemovals(
  context: DisruptionContext,
  wanted: DisruptionClass,
  named: Candidate[],
): Cancellations {
  const { state } = context;
  const candidates = new Map(named.map((candidate) => [candidate.stateNode.node.name, candidate]));
  const blockers = listRemovals(context, wanted).flatMap((stateNode) => {
    const candidate = candidates.get(stateNode.node.name);
    const rules = candidate?.terms.rules ?? findDisruptionRules(readRemovalReason(stateNode.record));
    if (!rules || !stateNode.record || !isRetractable(stateNode.record, state.now)) return [];
    const blocker =
      findNodeBlocker(stateNode, rules, state.scalingData.namespaces) ??
      findGate(stateNode, rules, state) ??
      (candidate ? candidate.blocker : (state.findDisruptionPause(stateNode.record.pool) ?? hold('node-needed')));
    return blocker ? [[stateNode, blocker] as const] : [];
  });
  return cancelRemovals(state, wanted, new Map(blockers));
}

/** The nodes that this deployment is removing for the methods of one class. */
export function listRemovals(context: DisruptionContext, wanted: DisruptionClass): StateNode[] {
  const going = context.state.nodes.filter((each) => findDisruptionRules(findRemovalReason(each))?.class === wanted);
  return going.length > 0 ? going.filter(createOwnershipTest(context)) : [];
}

export function cancelRemovals(
  state: ClusterState,
  wanted: DisruptionClass,
  blockers: ReadonlyMap<StateNode, Blocker>,
): Cancellations {
  const cancelled = [...blockers].map(([stateNode, blocker]) => {
    const restored = restoreNode(stateNode, state.now);
    const actions: NodeAction[] = [{ type: 'uncordon', ...toCancellation(blocker) }];
    return {
      restored,
      plan: { node: stateNode.node, pool: stateNode.record?.pool, class: wanted, actions, record: restored.record },
    };
  });
  return {
    state: replaceNodes(
      state,
      cancelled.map(({ restored }) => restored),
    ),
    plans: cancelled.map(({ plan }) => plan),
  };
}

/** The node as it would be with its removal cancelled. */
export function restoreNode(stateNode: StateNode, now: number): StateNode {
  const { record } = stateNode;
  return { ...applyDrainRecord(stateNode, record && retractRemoval(record, now)), expectedPods: undefined };
}

/** Why a removal is cancelled, as far as one step can see. */
export function validateStep(
  view: NodeView,
  record: DrainRecord,
  removal: Removal,
  config: ClusterConfig,
  now: number,
): Cancellation | undefined {
  const { pods } = view;
  const rules = findDisruptionRules(readRemovalReason(record));
  if (!rules) return { reason: 'node-needed' };
  const present = pods.filter(isPresent);
  const blocker =
    findStepBlocker(view, record, rules, config, now) ??
    rules.findWithdrawal(view, record, config, now) ??
    findChangedPod(present, removal, rules, config) ??
    findFloorBlocker(view, record, removal, rules) ??
    (rules.class === 'graceful' ? findTimeout(record, removal, present, config, now) : undefined) ??
    // Ending a node that is already empty disrupts nothing.
    (rules.heedsWindows && present.length > 0 ? findWindowWait(config, record.pool, now) : undefined);
  return blocker && toCancellation(blocker);
}

/** The pause or the mark that stops a removal. One that can no longer be cancelled waits for it. */
export function findStepBlocker(
  view: NodeView,
  record: DrainRecord,
  rules: DisruptionRules,
  config: ClusterConfig,
  now: number,
): Blocker | undefined {
  const { node, pods, pauses } = view;
  const shift = findShift(listKnownShifts(view, now), findZone(node));
  return (
    findDisruptionPause(pauses, record, config, now) ??
    findNodeBlocker({ node, pods, record, shift: shift && toShiftBlocker(shift) }, rules, [])
  );
}

function toCancellation({ reason, detail, pod }: Blocker): Cancellation {
  return { reason, detail: pod ? `${formatPodName(pod)}: ${detail}` : detail };
}

/** A pod that no room was found for, or that may no longer be evicted. */
function findChangedPod(
  present: Pod[],
  removal: Removal,
  rules: DisruptionRules,
  config: ClusterConfig,
): Blocker | undefined {
  const isGraceful = rules.class === 'graceful';
  const forces = findForceAfter(rules, config) !== undefined;
  // Uncordoning for a pod that the next pass sees nothing wrong with would only have that evicted again.
  const isExpected = (pod: Pod): boolean => !isGraceful && mayReturn(pod) && (forces || !findPodBlocker(pod, rules));
  const newcomer = present.find((pod) => !removal.pods.includes(shortenUid(pod)) && !isExpected(pod));
  if (newcomer)
    return hold(isGraceful ? 'drain-failed' : 'changed-meanwhile', `${formatPodName(newcomer)} has arrived`);
  return forces ? undefined : present.map((pod) => findPodBlocker(pod, rules)).find(Boolean);
}

function findFloorBlocker(
  { group }: NodeView,
  { instanceId }: DrainRecord,
  removal: Removal,
  rules: DisruptionRules,
): Blocker | undefined {
  // Instances that are protected from scale-in stay on in a group of size zero, and nothing replaces those.
  const mayPass = removal.isRequested || removal.keepsSize || (group?.desired === 0 && rules.class === 'eventual');
  const isHeld = group && isInService(group, instanceId) && isAtFloor(group, instanceId, removal) && !mayPass;
  return isHeld ? hold('at-minimum', `${group.name} is at ${group.desired}`) : undefined;
}

function findTimeout(
  { causes, blocked = [], evictingSince }: DrainRecord,
  { evictedAt }: Removal,
  present: Pod[],
  { scaling: { scaleDown } }: ClusterConfig,
  now: number,
): Blocker | undefined {
  const refusal = blocked.find(({ pod }) => present.some((each) => formatPodName(each) === pod));
  if (refusal && now >= (evictedAt ?? evictingSince ?? now) + scaleDown.evictionTimeout)
    return hold('drain-failed', `${refusal.pod} cannot be evicted: ${refusal.by}`);
  const isLate = causes.some(({ reason, expiresAt }) => isRemovalReason(reason) && now >= expiresAt);
  return isLate ? hold('drain-failed', 'it took too long') : undefined;
}
