import type { Scaling } from '../config/schema.ts';
import { isAhead, SECOND } from '../primitives/time.ts';
import type { Node, Taint } from './node.ts';

/** Its value says since when, in seconds, so the timer is kept on the node. It only makes the node a last choice. */
const UNNEEDED = 'poolkeeper.dev/unneeded';

/** EKS cordons the nodes of a zone that traffic is shifted away from, and gives them a taint under this prefix. */
const ZONAL_SHIFT_PREFIX = 'eks-arc-zonal-shift/';

const TERMINATION_HANDLER_PREFIX = 'aws-node-termination-handler/';

const STARTUP_PREFIXES = [
  'startup-taint.cluster-autoscaler.kubernetes.io/',
  'ignore-taint.cluster-autoscaler.kubernetes.io/',
  'node.cloudprovider.kubernetes.io/uninitialized',
  'node.kubernetes.io/not-ready',
  'node.kubernetes.io/network-unavailable',
  'karpenter.sh/unregistered',
  'readiness.k8s.io/',
  'nidhogg.uswitch.com/',
];

/** How Cilium, Istio, the CSI drivers, Cluster API and others keep pods off a node until they run there. */
const STARTUP_NAME = /[/-](not-?ready|uninitialized)$/i;

/** What Kubernetes and controllers put on a node for a while. The pool's next node will not have them. */
const PASSING_PREFIXES = [
  'node.kubernetes.io/',
  'node.cloudprovider.kubernetes.io/',
  'status-taint.cluster-autoscaler.kubernetes.io/',
  'poolkeeper.dev/',
  TERMINATION_HANDLER_PREFIX,
  'DeletionCandidateOfClusterAutoscaler',
  ZONAL_SHIFT_PREFIX,
];

/** Another controller is about to end the machine. */
const DOOM = ['ToBeDeletedByClusterAutoscaler', 'karpenter.sh/disrupted', 'karpenter.sh/disruption'];

export function isStartupTaint({ key }: Taint, { startupTaints }: Scaling): boolean {
  return (
    STARTUP_PREFIXES.some((prefix) => key.startsWith(prefix)) || STARTUP_NAME.test(key) || startupTaints.includes(key)
  );
}

export function listLastingTaints(taints: Taint[], scaling: Scaling): Taint[] {
  const isPassing = ({ key }: Taint): boolean =>
    DOOM.includes(key) || PASSING_PREFIXES.some((prefix) => key.startsWith(prefix));
  return taints.filter((taint) => !isPassing(taint) && !isStartupTaint(taint, scaling));
}

export function isDoomedByAnother({ taints }: Node): boolean {
  return taints.some(({ key }) => DOOM.includes(key));
}

export function findShiftTaint({ taints }: Node): Taint | undefined {
  return taints.find(({ key }) => key.startsWith(ZONAL_SHIFT_PREFIX));
}

/** Whether a taint says that the node is out of use for its zone or an interruption, and not for its start. */
export function isTakenOutOfUse({ taints }: Node): boolean {
  return taints.some(({ key }) => key.startsWith(ZONAL_SHIFT_PREFIX) || key.startsWith(TERMINATION_HANDLER_PREFIX));
}

export function isMarkedUnneeded({ taints }: Node): boolean {
  return taints.some(({ key }) => key === UNNEEDED);
}

/** A value that is no moment of the past counts as none, so the timer starts again. */
export function readUnneededSince({ taints }: Node, now: number): number | undefined {
  const seconds = taints.find(({ key }) => key === UNNEEDED)?.value ?? '';
  const since = Number(seconds) * SECOND;
  return /^\d{1,10}$/.test(seconds) && !isAhead(since, now) ? since : undefined;
}

/** When the node became unneeded, or now if it has no timer yet. The taint holds whole seconds. */
export function findUnneededSince(node: Node, now: number): number {
  return readUnneededSince(node, now) ?? now - (now % SECOND);
}

export function setUnneededSince(node: Node, since: number | undefined): Node {
  const taints = node.taints.filter(({ key }) => key !== UNNEEDED);
  if (since !== undefined) {
    taints.push({ key: UNNEEDED, value: String(Math.floor(since / SECOND)), effect: 'PreferNoSchedule' });
  }
  return { ...node, taints };
}

/** This taint makes the node the scheduler's last choice, so that an evicted pod is seldom moved a second time. */
const RETIRING = 'poolkeeper.dev/retiring';

export function isMarkedRetiring({ taints }: Node): boolean {
  return taints.some(({ key }) => key === RETIRING);
}

export function setRetiringMark(node: Node, isRetiring: boolean): Node {
  if (isMarkedRetiring(node) === isRetiring) return node;
  const others = node.taints.filter(({ key }) => key !== RETIRING);
  return { ...node, taints: isRetiring ? [...others, { key: RETIRING, effect: 'PreferNoSchedule' }] : others };
}

/** Those of the taints whose keys are among the known ones. */
export function pickKnownTaints(taints: Taint[], known: Taint[]): Taint[] {
  return taints.filter(({ key }) => known.some((taint) => taint.key === key));
}
