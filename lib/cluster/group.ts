import * as z from 'zod';
import { sumBy } from '../primitives/collections.ts';
import { instant } from '../primitives/time.ts';
import { instanceTypeSchema, launchSchema } from './launch.ts';

const hookDefinitionSchema = z.object({
  name: z.string(),
  transition: z.enum(['launch', 'terminate']),
  heartbeatSeconds: z.number(),
  /** No number of heartbeats holds an instance longer than this. */
  limitSeconds: z.number(),
});
export type HookDefinition = z.output<typeof hookDefinitionSchema>;

const memberSchema = z.object({
  id: z.string(),
  lifecycle: z.string(),
  weight: z.number(),
  zone: z.string().optional(),
  type: z.string().optional(),
  /** The launch template and version, or the launch configuration, that it came from. */
  source: z.string().optional(),
  protectedFromScaleIn: z.boolean().optional(),
});
export type Member = z.output<typeof memberSchema>;

/** Where a group's next instance is described. */
const recipeSchema = z.object({
  configuration: z.string().optional(),
  /** The group's own first, then those of its overrides. */
  templates: z.array(z.object({ id: z.string().optional(), name: z.string().optional(), version: z.string() })),
  /** The types that override the template's, by name or by their least attributes. */
  types: z.array(z.union([z.string(), instanceTypeSchema])),
  /** The image of each override, if one has its own. An empty one is the template's. */
  images: z.array(z.string()).optional(),
  /** What a mixed instances policy comes to. Without one, the template or the configuration says. */
  capacityType: launchSchema.shape.capacityType,
  spotMaxPrice: z.string().optional(),
  subnets: z.array(z.string()).optional(),
  placementGroup: z.string().optional(),
});
export type Recipe = z.output<typeof recipeSchema>;

/** An Auto Scaling group. */
export const groupSchema = z.object({
  name: z.string(),
  createdAt: instant.optional(),
  desired: z.number(),
  min: z.number().default(0),
  max: z.number().default(0),
  zones: z.array(z.string()).default([]),
  tags: z.record(z.string(), z.string()).default({}),
  /** The keys of the tags that it passes on to its instances. */
  propagated: z.array(z.string()).optional(),
  /** The EKS managed node group that it stands behind. */
  nodeGroup: z.string().optional(),
  /** That one's tags, which EKS does not pass on, or why they are not known. Read only where a pool is chosen by tags. */
  nodeGroupTags: z.record(z.string(), z.string()).optional(),
  tagsError: z.string().optional(),
  capacityRebalance: z.boolean(),
  launchSuspended: z.boolean(),
  terminateSuspended: z.boolean().optional(),
  isBeingDeleted: z.boolean().optional(),
  /** It ends instances by itself to even out its zones. */
  rebalancesZones: z.boolean().optional(),
  hasWarmPool: z.boolean().optional(),
  /** Why its desired size cannot be set. */
  unsizable: z.string().optional(),
  /** What its sizes count if not instances: vCPUs, memory, or the weight of each instance type. */
  weighting: z.union([z.enum(['vcpu', 'memory-mib']), z.record(z.string(), z.number())]).optional(),
  recipe: recipeSchema.optional(),
  members: z.array(memberSchema),
  /** Read only while a hook holds one of the members, or where a removal has to know whether one would. */
  hooks: z.array(hookDefinitionSchema),
});
export type Group = z.output<typeof groupSchema>;

/** The tags by which a pool can choose it. */
export function listTags({ tags, nodeGroupTags }: Group): Group['tags'] {
  return nodeGroupTags ? { ...tags, ...nodeGroupTags } : tags;
}

export function findMember(group: Group | undefined, instanceId: string): Member | undefined {
  return group?.members.find(({ id }) => id === instanceId);
}

export function isInService(group: Group | undefined, instanceId: string): boolean {
  return findMember(group, instanceId)?.lifecycle === 'InService';
}

export function isWarm({ lifecycle }: Member): boolean {
  return lifecycle.startsWith('Warmed:');
}

/** The kind of hook that holds a member, if one does. */
export function findHoldingHook({ lifecycle }: Member): HookDefinition['transition'] | undefined {
  if (lifecycle.endsWith('Terminating:Wait')) return 'terminate';
  return lifecycle.endsWith('Pending:Wait') ? 'launch' : undefined;
}

/** The members that count towards the desired size: not those that are leaving, on standby or in a warm pool. */
export function listCountedMembers({ members }: Group): Member[] {
  return members.filter(({ lifecycle }) => lifecycle === 'InService' || lifecycle.startsWith('Pending'));
}

/** What a member counts for in its group's sizes. A node outside a group counts as one. */
export function weighMember(member: Pick<Member, 'weight'> | undefined): number {
  return member?.weight ?? 1;
}

export function sumWeights(members: (Pick<Member, 'weight'> | undefined)[]): number {
  return sumBy(members, weighMember);
}

/** The part of the desired size that no instance fills. */
export function countUnfilled(group: Group): number {
  return Math.max(0, group.desired - sumWeights(listCountedMembers(group)));
}

/** The desired size, with the units by which the last instance of a weighted group has overshot it. */
export function findSize(group: Group): number {
  const { desired, max } = group;
  const members = listCountedMembers(group);
  const overage = sumWeights(members) - desired;
  const isOvershot = desired > 0 && overage > 0 && members.some(({ weight }) => weight > overage);
  return isOvershot ? Math.min(desired + overage, max) : desired;
}

/**
 * Terminating an instance takes its whole weight off the desired size, and Auto Scaling refuses to go below the minimum.
 * So where it would, that size first has to be raised to what the group has anyway.
 */
export function findSizeBeforeRemoval(group: Group, instanceId: string): number | undefined {
  const size = findSize(group);
  const isRefused = group.desired - weighMember(findMember(group, instanceId)) < group.min;
  return isRefused && size > group.desired ? size : undefined;
}

/** The desired size once the instance has been terminated with a decrement. */
export function computeSizeWithout(group: Group, instanceId: string): number {
  return (findSizeBeforeRemoval(group, instanceId) ?? group.desired) - weighMember(findMember(group, instanceId));
}

/** The most instances that one call protects from scale-in, or releases. */
export const MAX_PROTECTED_IDS = 50;
