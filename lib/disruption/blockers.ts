// What keeps a pod or a node from being disrupted, whichever method asks.
// https://github.com/kubernetes/autoscaler/blob/cluster-autoscaler-release-1.34/cluster-autoscaler/FAQ.md#what-types-of-pods-can-prevent-ca-from-removing-a-node

import type { ClusterState } from '../cluster/cluster-state.ts';
import { findScalablePool } from '../cluster/cluster-state.ts';
import type { DrainRecord } from '../cluster/formats/drain-record.ts';
import { keepsCordon } from '../cluster/formats/drain-record.ts';
import type { Node } from '../cluster/node.ts';
import type { Pod } from '../cluster/pod.ts';
import { isPresent, isProtected, mayReturn } from '../cluster/pod.ts';
import { isRequested } from '../cluster/pool-resource.ts';
import type { Namespace } from '../cluster/scaling-data.ts';
import type { StateNode } from '../cluster/state-node.ts';
import { findShiftTaint, isDoomedByAnother } from '../cluster/taints.ts';
import type { ClusterConfig } from '../config/schema.ts';
import { findIdentityDoubt } from '../drain/termination.ts';
import type { Blocker } from '../planner/blocker.ts';
import { hold, markBlocked } from '../planner/blocker.ts';
import { matchesPattern } from '../primitives/pattern.ts';
import { HOUR } from '../primitives/time.ts';
import { findUnmodelled, isExpendable } from '../provisioning/pending-pods.ts';
import type { DisruptionRules, PoolTerms } from './candidate.ts';

/** Kubernetes' own controllers copy `nodeName` from a template, so they are sure to name the same node again. */
const BUILT_IN_CONTROLLERS = 'kube-controller-manager';
const REPLICATING = ['ReplicaSet', 'ReplicationController', 'Job', 'StatefulSet'];
const SYSTEM_POD_AGE = HOUR;

/** Why the node may not be drained, however much room there is and whenever its turn comes. */
export function findBlocker(
  stateNode: StateNode,
  { rules, needsRoom }: Pick<PoolTerms, 'rules' | 'needsRoom'>,
  state: ClusterState,
): Blocker | undefined {
  const { config, scalingData, emptySimulator } = state;
  const ofNode = findMachineDoubt(stateNode, config) ?? findNodeBlocker(stateNode, rules, scalingData.namespaces);
  if (ofNode) return ofNode;

  // With `forceAfter` the drain begins, and such a pod stays until then.
  const forces = findForceAfter(rules, config) !== undefined;
  for (const pod of stateNode.pods.filter(isPresent)) {
    const unmodelled = needsRoom && findUnmodelled(pod, emptySimulator, config.scaling);
    const blocker =
      (forces ? undefined : findPodBlocker(pod, rules)) ??
      (unmodelled ? hold('pod-not-modelled', unmodelled, pod) : undefined) ??
      (rules.class === 'graceful' ? findPodDoubt(pod, stateNode, state) : undefined);
    if (blocker) return blocker;
  }
  return undefined;
}

/** The blockers that the Node and its pods show by themselves. These also cancel a removal that has begun. */
export function findNodeBlocker(
  { node, pods, record, shift }: Pick<StateNode, 'node' | 'pods' | 'record' | 'shift'>,
  { isExplicit }: DisruptionRules,
  namespaces: Namespace[],
): Blocker | undefined {
  const isNamed = isExplicit && isRequested(node.labels);
  return (
    findProtection({ node, pods }, namespaces) ??
    (isNamed ? undefined : shift) ??
    (isExplicit ? undefined : findSetAside(node, record))
  );
}

/** The mark, on the node, one of its pods or their namespace, that asks for it to be left alone. */
export function findProtection(
  { node, pods }: { node: Node; pods: Pod[] },
  namespaces: Namespace[],
): Blocker | undefined {
  if (node.protectedBy) return hold('do-not-disrupt', node.protectedBy);
  const marked = pods.find(isProtected);
  if (marked) return hold('do-not-disrupt', marked.protectedBy, marked);
  for (const { name, protectedBy } of namespaces.filter((each) => each.protectedBy)) {
    const pod = pods.find((each) => each.namespace === name && isPresent(each));
    if (pod) return hold('do-not-disrupt', `${protectedBy} on the namespace ${name}`, pod);
  }
  return undefined;
}

/** Why an eviction would lose the pod, or would not move it. That keeps its node against every voluntary removal. */
export function findPodBlocker(pod: Pod, rules: DisruptionRules | undefined): Blocker | undefined {
  if (!pod.controller && !pod.safeToEvict) return hold('pod-not-replicated', 'it has no controller', pod);
  if (rules?.stopsPods) return undefined;
  if (pod.toleratesCordon) return hold('pod-would-return', 'it tolerates the cordon', pod);
  const namesNode = mayReturn(pod) && pod.boundBy === BUILT_IN_CONTROLLERS;
  return namesNode ? hold('pod-would-return', 'its template names the node', pod) : undefined;
}

/** A node that someone else has taken out of use is idle for their reasons. Only a decommission by name removes it. */
export function findSetAside(node: Node, record: DrainRecord | undefined): Blocker | undefined {
  const isAnothers = node.unschedulable && !keepsCordon(record?.phase);
  return findShiftMark(node) ?? (isAnothers ? hold('node-set-aside', 'it is cordoned') : undefined);
}

/** It protects the node whatever ARC says, and whether or not that can be asked. */
export function findShiftMark(node: Node): Blocker | undefined {
  const taint = findShiftTaint(node);
  return taint && hold('node-set-aside', `it has the taint ${taint.key}`);
}

/** How long a pod that cannot be moved, or a PodDisruptionBudget, holds a removal up. Undefined is for ever. */
export function findForceAfter(rules: DisruptionRules | undefined, { retirement }: ClusterConfig): number | undefined {
  return rules?.class === 'eventual' ? retirement.forceAfter : undefined;
}

/** Why it is not sure that Poolkeeper could end the machine once it had drained the Node. */
function findMachineDoubt(
  { node, record, instance, group, member, twin }: StateNode,
  config: ClusterConfig,
): Blocker | undefined {
  if (node.compute !== 'ec2') return hold('node-not-managed', node.compute);
  if (node.drain !== undefined && !record) return hold('record-unreadable');
  if (!instance) return hold('waiting-for-instance', 'EC2 does not know it');
  if (instance.group !== undefined && !group)
    return hold('cannot-decommission', `${instance.group} has no tag for the cluster`);
  if (member && member.lifecycle !== 'InService')
    return markBlocked(hold('waiting-for-instance', `it is ${member.lifecycle}`), member.lifecycle === 'Standby');
  if (isDoomedByAnother(node)) return hold('node-set-aside', 'another controller has tainted it for removal');
  return findIdentityDoubt(instance, twin, config.name);
}

/** Why evicting the pod is not worth the risk, where nothing requires it. */
function findPodDoubt(pod: Pod, stateNode: StateNode, state: ClusterState): Blocker | undefined {
  const { config, now } = state;
  const {
    keepCustomControllers,
    keepSystemPods,
    keepLocalStorage,
    safeToEvictLocalVolumes = [],
  } = config.scaling.scaleDown;
  const { controller = '', namespace, createdAt, localVolumes } = pod;
  const budgets = state.findPodDisruptionBudgets(pod);

  if (!pod.safeToEvict && !isExpendable(pod, config.scaling)) {
    if (keepCustomControllers && !REPLICATING.includes(controller))
      return hold('pod-not-replicated', `its controller is a ${controller}`, pod);
    const isYoungSystemPod = namespace === 'kube-system' && now < createdAt + SYSTEM_POD_AGE;
    if (keepSystemPods && isYoungSystemPod && budgets.length === 0) return hold('system-pod', undefined, pod);
    const kept = localVolumes?.find((name) => !safeToEvictLocalVolumes.some((each) => matchesPattern(each, name)));
    if (keepLocalStorage && kept) return hold('pod-has-local-storage', kept, pod);
  }
  // https://kubernetes.io/docs/concepts/scheduling-eviction/api-eviction/#how-api-initiated-eviction-works
  if (budgets.length > 1 || budgets.some(({ allowed }) => allowed < 1)) {
    const names = budgets.map(({ name }) => `${namespace}/${name}`).join(', ');
    return hold(
      'budget-exhausted',
      budgets.length > 1 ? `Kubernetes evicts no pod that has several: ${names}` : names,
      pod,
    );
  }

  // An operator may choose another node next time. Once a drain has been undone here, that is not tried again and again.
  const hasReturned = mayReturn(pod) && findScalablePool(state, stateNode)?.scaling.state.undoneAt !== undefined;
  return hasReturned ? hold('pod-would-return', 'its controller named the node', pod) : undefined;
}
