import type { DrainRecord } from '../cluster/formats/drain-record.ts';
import { keepsCordon } from '../cluster/formats/drain-record.ts';
import type { Node } from '../cluster/node.ts';
import type { Pod } from '../cluster/pod.ts';
import { isPresent, isProtected, mayReturn } from '../cluster/pod.ts';
import type { Namespace } from '../cluster/scaling-data.ts';
import type { ClusterConfig } from '../config/schema.ts';
import type { Action } from '../planner/plan.ts';
import { hold } from '../planner/plan.ts';
import type { RemovalReason } from '../planner/reasons.ts';

// What keeps a pod or a node from being disrupted, whichever way of removing it asks.

/** Kubernetes' own controllers copy `nodeName` from a template, so they are sure to name the same node again. */
const BUILT_IN_CONTROLLERS = 'kube-controller-manager';

/** EKS cordons the nodes of a zone that traffic is shifted away from, and gives them a taint under this prefix. */
export const ZONAL_SHIFT_PREFIX = 'eks-arc-zonal-shift/';

/** The mark, on the node, one of its pods or their namespace, that asks for it to be left alone. */
export function protectionOf({ node, pods }: { node: Node; pods: Pod[] }, namespaces: Namespace[]): Action | undefined {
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
export function findPodBlocker(pod: Pod): Action | undefined {
  if (!pod.controller && !pod.safeToEvict) return hold('pod-not-replicated', 'it has no controller', pod);
  if (pod.toleratesCordon) return hold('pod-would-return', 'it tolerates the cordon', pod);
  const namesNode = mayReturn(pod) && pod.boundBy === BUILT_IN_CONTROLLERS;
  return namesNode ? hold('pod-would-return', 'its template names the node', pod) : undefined;
}

/** How long such a pod, or a budget, holds a removal up. Undefined is for ever, and a scale-down forces nothing. */
export function findForceAfter(reason: RemovalReason | undefined, { retirement }: ClusterConfig): number | undefined {
  return reason === 'scale-down' ? undefined : retirement.forceAfter;
}

/** A node that someone else has taken out of use is idle for their reasons. Only a decommission by name removes it. */
export function findSetAside(node: Node, record: DrainRecord | undefined): Action | undefined {
  const shift = node.taints.find(({ key }) => key.startsWith(ZONAL_SHIFT_PREFIX));
  if (shift) return hold('node-set-aside', `it has the taint ${shift.key}`);
  const isAnothers = node.unschedulable && !keepsCordon(record?.phase);
  return isAnothers ? hold('node-set-aside', 'it is cordoned') : undefined;
}
