import * as z from 'zod';
import { instant } from './time.ts';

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
  volumeClaims: z.array(z.string()),
});
export type Pod = z.output<typeof podSchema>;

export function podName(pod: Pod): string {
  return `${pod.namespace}/${pod.name}`;
}

/** Whether a drain has to remove the pod. DaemonSet and mirror pods belong to the node, and finished ones hold nothing. */
export function isWorkload(pod: Pod): boolean {
  return pod.kind === 'ordinary' && !pod.finished;
}

/** Whether the pod is sure to be evicted still, as opposed to staying, being on its way out, or perhaps coming back. */
export function awaitsEviction(pod: Pod): boolean {
  return isWorkload(pod) && pod.goneBy === undefined && !pod.toleratesCordon;
}
