import type { DrainRecord } from '../cluster/formats/drain-record.ts';
import { listPendingHooks } from '../cluster/formats/drain-record.ts';
import { findMember, isWarm } from '../cluster/group.ts';
import type { Instance } from '../cluster/instance.ts';
import { isOff, namesOtherClusters } from '../cluster/instance.ts';
import type { Node } from '../cluster/node.ts';
import { findTwins, isLongSilent } from '../cluster/node.ts';
import type { Pod } from '../cluster/pod.ts';
import { isPresent, isWorking } from '../cluster/pod.ts';
import type { ClusterConfig, Interruptions } from '../config/schema.ts';
import type { DrainDecision } from '../planner/actions.ts';
import type { Blocker } from '../planner/blocker.ts';
import { block, hold } from '../planner/blocker.ts';
import type { Reason } from '../planner/reasons.ts';
import { formatTime, HOUR, MINUTE } from '../primitives/time.ts';
import type { Deadlines } from './deadlines.ts';
import { findLastCall } from './deadlines.ts';
import { planEviction } from './evictions.ts';
import { planCompletions, planHeartbeats } from './hooks.ts';
import type { NodeView } from './view.ts';
import { isOursToEnd } from './view.ts';

// The checks between an empty node and the end of its machine.

/** Kubernetes detaches a volume by force after six minutes, so one that is still there by now is not going to go. */
const VOLUME_PATIENCE = 7 * MINUTE;

/** Longer than the hooks of EKS and of other handlers hold an instance by default. */
export const ENDING_PATIENCE = HOUR;

/** Why Poolkeeper may not terminate the machine of a node that it has drained. */
export function findTerminationBlocker(view: NodeView, cluster: string): Blocker | undefined {
  const { node, nodes, instance, pods } = view;
  if (isOff(instance)) return undefined;
  const doubt = findIdentityDoubt(instance, findTwins(node, nodes)[0], cluster);
  // A pod that came back is not waited for, but it serves, and may be all that its budget has left.
  const pod = pods.find(isPresent);
  return doubt ?? (pod && block('pod-would-return', undefined, pod));
}

/** Keeps the hooks of a node that is not ready to go alive, unless there is no time or no reason left to. */
export function holdHooks(view: NodeView, record: DrainRecord, deadlines: Deadlines, now: number): DrainDecision[] {
  const end = findHookEnd(view, deadlines, now);
  return end ? planCompletions(record, end) : planHeartbeats(record, view.group, now);
}

/** Completes the hooks of a node that is drained, which ends its machine as surely as a termination. */
export function endHooks(
  view: NodeView,
  record: DrainRecord,
  deadlines: Deadlines,
  cluster: ClusterConfig,
  now: number,
): DrainDecision[] {
  const { instance, group, pods } = view;
  const end = isOff(instance) ? 'instance-off' : findHookEnd(view, deadlines, now);
  if (end || listPendingHooks(record).length === 0) return planCompletions(record, end ?? 'terminate-hook');
  const twin = findReportingTwin(view);
  const doubt =
    twin && now < (deadlines.stopAt ?? Number.POSITIVE_INFINITY) && findIdentityDoubt(instance, twin, cluster.name);
  if (doubt) return [doubt, ...planHeartbeats(record, group, now)];
  // Pods that came back count in their budgets, so the hook is completed only if their evictions go through.
  const terms = { ...deadlines, ...cluster.interruptions, reason: 'terminate-hook' } as const;
  const evictions = pods
    .filter(isPresent)
    .map((pod) => planEviction(pod, terms, now >= findLastCall(pod, deadlines), now));
  return [
    ...evictions,
    ...(evictions.length > 0 ? planHeartbeats(record, group, now) : []),
    ...planCompletions(record, 'terminate-hook'),
  ];
}

/** Why a hook is completed whatever is left on the node. */
function findHookEnd(
  view: NodeView,
  { deadline = Number.POSITIVE_INFINITY }: Deadlines,
  now: number,
): Reason | undefined {
  if (now >= deadline) return 'deadline-reached';
  return isLongSilent(view.node, now) && !findReportingTwin(view) ? 'kubelet-silent' : undefined;
}

function findReportingTwin({ node, nodes }: NodeView): Node | undefined {
  return findTwins(node, nodes).find(({ kubelet }) => kubelet !== 'silent');
}

/** Why emptying a Node may not have emptied its instance. */
export function findIdentityDoubt(
  instance: Instance | undefined,
  twin: Node | undefined,
  cluster: string,
): Blocker | undefined {
  if (twin) return block('instance-in-doubt', `the Node ${twin.name} names the same instance`);
  const { clusters = [] } = instance ?? {};
  const isAnothers = namesOtherClusters(clusters, cluster);
  return isAnothers ? block('instance-in-doubt', `the instance's tags name ${clusters.join(', ')}`) : undefined;
}

/** What still has to let go of a node whose pods are gone. */
export function findLastWait(
  { node, volumes, hasInstanceTargets }: NodeView,
  record: DrainRecord,
  { loadBalancerDelay }: Interruptions,
  now: number,
): Blocker | undefined {
  if (!isOursToEnd(record, now)) return undefined;
  const { evictingSince = now, emptySince = now } = record;
  if (node.kubelet !== 'silent' && volumes?.length !== 0 && now < emptySince + VOLUME_PATIENCE) {
    return hold('waiting-for-volumes', volumes?.map(({ name }) => name).join(', ') ?? 'they could not be read');
  }
  const until = evictingSince + loadBalancerDelay;
  return hasInstanceTargets && now < until
    ? hold('waiting-for-load-balancers', `until ${formatTime(until)}`)
    : undefined;
}

/** The wait for a drained node's instance to go. It is blocked once an end that was due has long failed to come. */
export function awaitInstance(
  { instance, group }: NodeView,
  record: DrainRecord,
  isDue: boolean,
  now: number,
): DrainDecision {
  const member = findMember(group, record.instanceId);
  const isEnding = isDue || member?.lifecycle.startsWith('Terminating');
  const isLate = now >= (record.drainedAt ?? now) + ENDING_PATIENCE;
  if (!isEnding || !isLate || isOff(instance) || (member && isWarm(member))) return hold('waiting-for-instance');
  return block('waiting-for-instance', `it is ${member?.lifecycle ?? instance?.state ?? 'unknown to EC2'}`);
}

/** Whether pods may be at work on an instance that has no Node: under its name or, if no Node is listed, under any. */
export function mayHaveWork({ id, dnsName, state }: Instance, nodes: Node[], pods: Pod[], now: number): boolean {
  const mayBeIt = ({ node }: Pod): boolean =>
    node !== undefined && (nodes.length === 0 || node === dnsName || node === id);
  return state === 'running' && pods.some((pod) => mayBeIt(pod) && isWorking(pod, now));
}
