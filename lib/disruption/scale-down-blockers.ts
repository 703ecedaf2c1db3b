import type { Scene } from '../cluster/cluster-state.ts';
import { isPresent, mayReturn, type Pod, podName } from '../cluster/pod.ts';
import type { PodDisruptionBudget } from '../cluster/scaling-data.ts';
import type { Labels } from '../cluster/selector.ts';
import type { StateNode } from '../cluster/state-node.ts';
import type { ScaleDown } from '../config/schema.ts';
import { findIdentityDoubt } from '../drain/termination.ts';
import { type Action, hold } from '../planner/plan.ts';
import { remember } from '../primitives/collections.ts';
import { HOUR } from '../primitives/time.ts';
import { isExpendable, unmodelledIn } from '../provisioning/pending-pods.ts';
import type { Pool } from '../provisioning/pool-scaling.ts';
import { SelectorIndex } from '../scheduling/selector-index.ts';
import type { SchedulingSimulator } from '../scheduling/simulator.ts';
import { findPodBlocker, findSetAside, protectionOf } from './blockers.ts';

const REPLICATING = ['ReplicaSet', 'ReplicationController', 'Job', 'StatefulSet'];
const SYSTEM_POD_AGE = HOUR;

export type BudgetFinder = (pod: Pod) => PodDisruptionBudget[];

export function budgetFinder(budgets: PodDisruptionBudget[]): BudgetFinder {
  const index = new SelectorIndex<PodDisruptionBudget>();
  for (const budget of budgets) index.add(budget.selector, budget);
  const known = new Map<Labels, PodDisruptionBudget[]>();
  return ({ labels, namespace }) =>
    remember(known, labels, () => index.matching(labels)).filter((budget) => budget.namespace === namespace);
}

/** Why the node may not go, wherever there is room for its pods. */
export function objectionTo(
  stateNode: StateNode,
  { scaleDown: settings, state }: Pool,
  scene: Scene,
  simulator: SchedulingSimulator,
  budgetsOf: BudgetFinder,
): Action | undefined {
  const { resource, share } = settings.ignoreDaemonSets
    ? stateNode.utilization.withoutDaemons
    : stateNode.utilization.overall;
  const threshold = resource === 'gpu' ? settings.gpuUtilization : settings.utilization;
  const percent = (fraction: number): string => `${Math.round(fraction * 100)}%`;
  if (share >= threshold)
    return hold('node-in-use', `${percent(share)} of its ${resource}, and it may go below ${percent(threshold)}`);
  const { node, record, instance, twin } = stateNode;
  const ofNode =
    protectionOf(stateNode, scene.scalingData.namespaces) ??
    findSetAside(node, record) ??
    findIdentityDoubt(instance, twin, scene.cluster.name);
  if (ofNode) return ofNode;
  for (const pod of stateNode.pods.filter(isPresent)) {
    const blocker = blockerOf(pod, scene, simulator, budgetsOf(pod));
    if (blocker) return blocker;
    // An operator may choose another node next time. Once a drain has been undone here, that is not tried again and again.
    if (mayReturn(pod) && state.undoneAt !== undefined)
      return hold('pod-would-return', 'its controller named the node', pod);
  }
  return undefined;
}

function blockerOf(
  pod: Pod,
  scene: Scene,
  simulator: SchedulingSimulator,
  budgets: PodDisruptionBudget[],
): Action | undefined {
  const { scaling, now } = scene;
  const unmodelled = unmodelledIn(pod, simulator, scaling);
  if (unmodelled) return hold('pod-not-modelled', unmodelled, pod);
  const blocker = findPodBlocker(pod);
  if (blocker) return blocker;
  const isVouchedFor = pod.safeToEvict || isExpendable(pod, scaling);
  const doubt = isVouchedFor ? undefined : doubtAbout(pod, budgets, scaling.scaleDown, now);
  if (doubt) return doubt;
  const names = budgets.map(({ name }) => podName({ ...pod, name })).join(', ');
  if (budgets.length > 1) return hold('budget-exhausted', `Kubernetes evicts no pod that has several: ${names}`, pod);
  return budgets.some(({ allowed }) => allowed < 1) ? hold('budget-exhausted', names, pod) : undefined;
}

function doubtAbout(pod: Pod, budgets: PodDisruptionBudget[], settings: ScaleDown, now: number): Action | undefined {
  const { controller = '', namespace, createdAt, localVolume } = pod;
  if (settings.keepCustomControllers && !REPLICATING.includes(controller)) {
    return hold('pod-not-replicated', `its controller is a ${controller}`, pod);
  }
  const isYoungSystemPod = namespace === 'kube-system' && now < createdAt + SYSTEM_POD_AGE;
  if (settings.keepSystemPods && isYoungSystemPod && budgets.length === 0) return hold('system-pod', undefined, pod);
  return settings.keepLocalStorage && localVolume ? hold('pod-has-local-storage', localVolume, pod) : undefined;
}
