import * as z from 'zod';
import { instant, MINUTE } from '../primitives/time.ts';
import { resourcesSchema } from './resources.ts';
import { OLD_ZONE_LABEL, ZONE_LABEL } from './selector.ts';

export const CORDON_TAINT = 'node.kubernetes.io/unschedulable';

// Loose, because taints are written back as a whole list and others' fields must survive.
export const taintSchema = z.looseObject({ key: z.string(), value: z.string().optional(), effect: z.string() });
export type Taint = z.output<typeof taintSchema>;

const conditionSchema = z.object({ type: z.string(), status: z.string(), since: instant.optional() });
export type NodeCondition = z.output<typeof conditionSchema>;

export const nodeSchema = z.object({
  name: z.string(),
  uid: z.string(),
  resourceVersion: z.string(),
  instanceId: z.string().optional(),
  compute: z.enum(['ec2', 'fargate', 'hybrid', 'auto-mode', 'other']),
  /** A `silent` kubelet has stopped reporting, so it will never confirm that a pod has ended. */
  kubelet: z.enum(['ready', 'unready', 'silent']),
  unschedulable: z.boolean(),
  labels: z.record(z.string(), z.string()),
  taints: z.array(taintSchema),
  /** The Karpenter claim that owns the Node. */
  claim: z.object({ kind: z.string(), name: z.string(), uid: z.string() }).optional(),
  /** The text of the drain annotation. */
  drain: z.string().optional(),
  createdAt: instant.default(0),
  /** Since when the kubelet has been as it is. */
  kubeletSince: instant.default(0),
  /** Those other than Ready. */
  conditions: z.array(conditionSchema).optional(),
  capacity: resourcesSchema.default({}),
  allocatable: resourcesSchema.default({}),
  /** The annotation or label that forbids scaling it down. */
  protectedBy: z.string().optional(),
  /** The annotation by which another controller asks for time before the machine goes. */
  delayedBy: z.string().optional(),
});
export type Node = z.output<typeof nodeSchema>;

export function findZone({ labels }: Node): string | undefined {
  return labels[ZONE_LABEL] ?? labels[OLD_ZONE_LABEL];
}

/** After this long, Kubernetes itself gives up on the pods of a node that it cannot reach. */
const LONG_SILENCE = 5 * MINUTE;

export function isLongSilent({ kubelet, kubeletSince }: Node, now: number): boolean {
  return kubelet === 'silent' && now >= kubeletSince + LONG_SILENCE;
}

/** The other Nodes of the same instance. A kubelet that comes back under another name leaves its old Node behind. */
export function findTwins({ name, instanceId }: Node, nodes: Node[]): Node[] {
  return nodes.filter((other) => other.name !== name && other.instanceId === instanceId);
}
