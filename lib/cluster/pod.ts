import * as z from 'zod';
import { createInterner } from '../primitives/collections.ts';
import { formatSome } from '../primitives/format.ts';
import { instant } from '../primitives/time.ts';
import { NO_REQUIREMENTS, type PodRequirements, requirementsSchema } from './pod-requirements.ts';
import { type Labels, labelsSchema } from './selector.ts';

/** A snapshot of the first format has room for one name, and a volume's name has no comma. */
const namesAsText = z.codec(z.string(), z.array(z.string()), {
  decode: (text) => text.split(','),
  encode: (names) => names.join(),
});

export const podSchema = z.object({
  namespace: z.string(),
  name: z.string(),
  uid: z.string(),
  node: z.string().optional(),
  kind: z.enum(['ordinary', 'daemon', 'mirror']),
  finished: z.boolean(),
  priority: z.number(),
  graceSeconds: z.number(),
  createdAt: instant,
  /** Set once the pod is being deleted: the end of its grace period. */
  goneBy: instant.optional(),
  finalizers: z.array(z.string()),
  /** The scheduler would put the pod on a node that Poolkeeper has cordoned. */
  toleratesCordon: z.boolean(),
  /** The writer that made it with a `nodeName`, so that no scheduler chose its node. */
  boundBy: z.string().optional(),
  volumeClaims: z.array(z.string()),
  labels: labelsSchema.default({}),
  requirements: requirementsSchema.default(NO_REQUIREMENTS),
  /** The kind of the object that would make another if this one went. */
  controller: z.string().optional(),
  /** Since when the scheduler has found no node for it. */
  unschedulableSince: instant.optional(),
  /** Of such a pod. The last write to it is mostly the scheduler's, so these hint at the order of its queue. */
  resourceVersion: z.number().optional(),
  /** It has a scheduling gate, so the scheduler does not look at it. */
  isGated: z.boolean().optional(),
  /** It has a node and is not Ready, so its PodDisruptionBudget does not count it as healthy. */
  isUnready: z.boolean().optional(),
  /** The node on which the scheduler is making room for it. */
  nominatedNode: z.string().optional(),
  scaleUpDelay: z.number().optional(),
  /** The annotation or label that forbids moving it. */
  protectedBy: z.string().optional(),
  /** Its owner has said that it may be moved, whatever it looks like. */
  safeToEvict: z.boolean().optional(),
  /** The volumes whose data would be lost with the node. */
  localVolumes: namesAsText.optional(),
});
export type Pod = z.output<typeof podSchema>;

export function formatPodName(pod: Pod): string {
  return `${pod.namespace}/${pod.name}`;
}

const NAMED_PODS = 3;

export function summarizePods(pods: Pod[]): string {
  return summarizePodNames(pods.map(formatPodName));
}

export function summarizePodNames(pods: string[]): string {
  return formatSome(pods.toSorted(), NAMED_PODS);
}

/** Whether a drain has to remove the pod. DaemonSet and mirror pods belong to the node, and finished ones hold nothing. */
export function isWorkload(pod: Pod): boolean {
  return pod.kind === 'ordinary' && !pod.finished;
}

/** Whether the pod is a workload that is not yet on its way out. */
export function isPresent(pod: Pod): boolean {
  return isWorkload(pod) && pod.goneBy === undefined;
}

/** Whether it is a workload that may still be running. Only the end of its grace period says that it is not. */
export function isWorking(pod: Pod, now: number): boolean {
  return isWorkload(pod) && now <= (pod.goneBy ?? now);
}

/** Whether a cordon may fail to keep its replacement off the node. */
export function mayReturn({ toleratesCordon, boundBy, controller }: Pod): boolean {
  return toleratesCordon || (boundBy !== undefined && controller !== undefined);
}

export function isProtected({ protectedBy, finished, goneBy }: Pod): boolean {
  return protectedBy !== undefined && !finished && goneBy === undefined;
}

/** Whether the pod is sure to be evicted still, as opposed to staying, being on its way out, or perhaps coming back. */
export function awaitsEviction(pod: Pod): boolean {
  return isPresent(pod) && !mayReturn(pod);
}

/** Has the replicas of a workload share their labels and needs. Decisions are much faster for it. */
export function createPodInterner(): (pod: Pod) => Pod {
  const [labels, requirements] = [createInterner<Labels>(), createInterner<PodRequirements>()];
  return (pod) => ({ ...pod, labels: labels(pod.labels), requirements: requirements(pod.requirements) });
}
