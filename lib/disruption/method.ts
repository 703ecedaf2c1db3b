import type { Scene } from '../cluster/cluster-state.ts';
import { isPresent } from '../cluster/pod.ts';
import type { StateNode } from '../cluster/state-node.ts';
import { isDoomedByAnother } from '../cluster/taints.ts';
import type { Budget } from '../config/budget.ts';
import type { RemovalTerms } from '../drain/removal.ts';
import { findIdentityDoubt } from '../drain/termination.ts';
import { type Action, asBlocked, blocked, hold } from '../planner/plan.ts';
import type { RemovalReason } from '../planner/reasons.ts';
import { isoTime } from '../primitives/time.ts';
import { closedUntil, type Window } from '../primitives/window.ts';
import { unmodelledIn } from '../provisioning/pending-pods.ts';
import type { SchedulingSimulator } from '../scheduling/simulator.ts';
import { findForceAfter, findPodBlocker, findSetAside, protectionOf } from './blockers.ts';

/** The nodes of one pool that are to go for one reason. */
export interface Cohort extends Pick<RemovalTerms, 'floor' | 'isRequested' | 'keepsSize'> {
  reason: Exclude<RemovalReason, 'scale-down'>;
  pool: string | undefined;
  /** Each with what is to be said about why. */
  members: Map<StateNode, string | undefined>;
  /** How many nodes the pool has. */
  size: number;
  budget: Budget | undefined;
  /** How many more may begin before the pool has grown. */
  surplus: number;
  /** Why no drain begins now. Those under way go on. */
  wait: Action | undefined;
  /** Its nodes are made a last choice for pods. */
  isMarked: boolean;
  /** A node goes only if its pods fit elsewhere. */
  needsRoom: boolean;
  /** Where a smaller group would be uneven across its zones, a node is replaced. Otherwise it waits for its turn. */
  mayReplace?: boolean | undefined;
  /** Other pools may grow for its pods. */
  buysRoom: boolean;
  since: number;
}

export function windowWait(windows: Window[], now: number): Action | undefined {
  const opensAt = closedUntil(windows, now);
  return opensAt === undefined ? undefined : hold('waiting-for-window', `until ${isoTime(opensAt)}`);
}

/** Why the node may not be drained, however much room there is. */
export function bindingOf(
  stateNode: StateNode,
  reason: Cohort['reason'],
  { scalingData, cluster }: Pick<Scene, 'scalingData' | 'cluster'>,
  rules: SchedulingSimulator | undefined,
): Action | undefined {
  const { node, record, instance, group, member, pods, twin } = stateNode;
  if (node.compute !== 'ec2') return blocked('node-not-managed', node.compute);
  if (node.drain !== undefined && !record) return blocked('record-unreadable');
  if (!instance) return blocked('waiting-for-instance', 'EC2 does not know it');
  if (instance.group !== undefined && !group)
    return hold('cannot-decommission', `${instance.group} has no tag for the cluster`);
  if (member && member.lifecycle !== 'InService')
    return asBlocked(hold('waiting-for-instance', `it is ${member.lifecycle}`), member.lifecycle === 'Standby');
  if (isDoomedByAnother(node)) return blocked('node-set-aside', 'another controller has tainted it for removal');
  const ofNode =
    findIdentityDoubt(instance, twin, cluster.name) ??
    protectionOf(stateNode, scalingData.namespaces) ??
    (reason === 'decommission' ? undefined : findSetAside(node, record));
  if (ofNode) return asBlocked(ofNode);
  // With `forceAfter` the drain begins, and such a pod stays until then.
  const forces = findForceAfter(reason, cluster) !== undefined;
  for (const pod of pods.filter(isPresent)) {
    const blocker = forces ? undefined : findPodBlocker(pod);
    if (blocker) return asBlocked(blocker);
    const unmodelled = rules && unmodelledIn(pod, rules, cluster.scaling);
    if (unmodelled) return blocked('pod-not-modelled', unmodelled, pod);
  }
  return undefined;
}

/** The mass failure that keeps a node from being retired, or has it given back. */
export function findGateOn(
  { node, group }: StateNode,
  reason: Cohort['reason'],
  { healthGate, supplies }: Scene,
): Action | undefined {
  // Whoever decommissions a node that has failed knows of the failure.
  if (reason === 'decommission') return node.kubelet === 'ready' ? healthGate : undefined;
  return healthGate ?? supplies.find(({ pool }) => pool.group === group)?.pool.removalBlocker;
}
