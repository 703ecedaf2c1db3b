import * as z from 'zod';
import { taintSchema } from './node.ts';
import { resourcesSchema } from './resources.ts';
import { labelsSchema } from './selector.ts';

/** The name of the least instance that a group's attribute-based selection allows. */
export const ANY_TYPE = '*';

export const instanceTypeSchema = z.object({
  name: z.string(),
  architecture: z.string(),
  /** The machine as EC2 advertises it: cpu, memory and accelerators. */
  hardware: resourcesSchema,
  /** The pods that the VPC CNI has addresses for, without prefix delegation. */
  podLimit: z.number(),
});
export type InstanceType = z.output<typeof instanceTypeSchema>;

/** What a node's user data tells its kubelet, as far as it can be read. */
const kubeletSchema = z.object({
  labels: labelsSchema,
  taints: z.array(taintSchema),
  maxPods: z.number().optional(),
  kubeReserved: resourcesSchema,
  systemReserved: resourcesSchema,
});
export type Kubelet = z.output<typeof kubeletSchema>;

/** What a group launches. */
export const launchSchema = z.object({
  /** The launch template and its version, or the launch configuration, as members name theirs. */
  sources: z.array(z.string()),
  /** The image of each source. Absent if one of them is not known. */
  images: z.array(z.string()).optional(),
  /** Changes whenever the next node may differ from the last. */
  definition: z.string(),
  types: z.array(instanceTypeSchema),
  os: z.enum(['linux', 'windows']),
  diskBytes: z.number(),
  /** EKS chooses the image, and with it the pod limit. */
  managedImage: z.boolean(),
  kubelet: kubeletSchema,
});
export type Launch = z.output<typeof launchSchema>;
