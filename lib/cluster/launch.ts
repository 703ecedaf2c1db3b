import * as z from 'zod';
import { taintSchema } from './node.ts';
import { type Resources, resourcesSchema } from './resources.ts';
import { labelsSchema } from './selector.ts';

/** The name of whichever type a group's attribute-based selection comes up with. */
export const ANY_TYPE = '*';

export const instanceTypeSchema = z.object({
  name: z.string(),
  architecture: z.string().optional(),
  /** The machine as EC2 advertises it: cpu, memory and accelerators. Of `ANY_TYPE` the least, where that is stated. */
  hardware: resourcesSchema,
  /** The pods that the image allows unless it is told a number: those that the VPC CNI has addresses for. */
  podLimit: z.number(),
  /** Of the default network card, and on each of its interfaces. */
  network: z.object({ interfaces: z.number(), addresses: z.number() }).optional(),
  /** Of a flexible type, those of its group's zones that offer it. */
  zones: z.array(z.string()).optional(),
  /** The patterns that the name of `ANY_TYPE` has to match. */
  allowed: z.array(z.string()).optional(),
  /** The least that `ANY_TYPE` has, and the resources that they may be offered as. */
  accelerators: z.object({ count: z.number(), resources: z.array(z.string()) }).optional(),
});
export type InstanceType = z.output<typeof instanceTypeSchema>;

/** What a node's user data tells its kubelet, as far as it can be read. */
const kubeletSchema = z.object({
  labels: labelsSchema,
  taints: z.array(taintSchema),
  maxPods: z.number().optional(),
  kubeReserved: resourcesSchema,
  systemReserved: resourcesSchema,
  /** By signal, an amount or a percentage. */
  evictionHard: z.record(z.string(), z.string()).optional(),
});
export type Kubelet = z.output<typeof kubeletSchema>;

/** What a group launches. */
export const launchSchema = z.object({
  /** The launch template and its version, or the launch configuration, as members name theirs. */
  sources: z.array(z.string()),
  /** The images of its sources and overrides. Absent if one of them is not known. */
  images: z.array(z.string()).optional(),
  /** Changes whenever the next node may differ from the last. */
  definition: z.string(),
  types: z.array(instanceTypeSchema),
  /** The others that its pool's `instanceTypes` allow. They are launched outside the group, and then attached. */
  flexibleTypes: z.array(instanceTypeSchema).optional(),
  /** Why none of them can be launched. */
  inflexible: z.string().optional(),
  /** `mixed` is on demand for some instances, and spot for others. */
  capacityType: z.enum(['on-demand', 'spot', 'mixed']).optional(),
  os: z.enum(['linux', 'windows']),
  isBottlerocket: z.boolean().optional(),
  /** The Elastic Fabric Adapters that each instance gets. */
  fabricAdapters: z.number().optional(),
  diskBytes: z.number(),
  /** EKS chooses the image, and with it the pod limit. */
  managedImage: z.boolean(),
  kubelet: kubeletSchema,
});
export type Launch = z.output<typeof launchSchema>;

/** The fewest addresses that an interface of a current instance type has. */
const MODEST_ADDRESSES = 4;

/** The machine, and what the VPC adds to its node. */
export function listHardware({ hardware, network }: InstanceType, { os, fabricAdapters }: Launch): Resources {
  // https://docs.aws.amazon.com/eks/latest/userguide/windows-support.html
  const addresses = (network?.addresses ?? MODEST_ADDRESSES) - 1;
  return {
    ...hardware,
    ...(os === 'windows' && { 'vpc.amazonaws.com/PrivateIPv4Address': addresses }),
    ...(fabricAdapters && { 'vpc.amazonaws.com/efa': fabricAdapters }),
  };
}

/**
 * Whether a node of the type has an address for each pod that its kubelet admits. Where the group's own types have too
 * few, pods get theirs in another way, and no fewer than those have will do.
 */
export function canServePods(type: InstanceType, maxPods: number, own: InstanceType[]): boolean {
  return countAddresses(type) >= Math.min(maxPods, ...own.map(countAddresses));
}

function countAddresses({ network, podLimit }: InstanceType): number {
  return network ? computePodLimit(network) : podLimit;
}

/** Each interface keeps one address for itself, and aws-node and kube-proxy use the node's own. */
export function computePodLimit({ interfaces, addresses }: NonNullable<InstanceType['network']>): number {
  return interfaces * (addresses - 1) + 2;
}
