import * as z from 'zod';
import { instant } from '../primitives/time.ts';
import { instanceTypeSchema } from './launch.ts';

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
  capacityRebalance: z.boolean(),
  launchSuspended: z.boolean(),
  terminateSuspended: z.boolean().optional(),
  isBeingDeleted: z.boolean().optional(),
  /** It ends instances by itself to even out its zones. */
  rebalancesZones: z.boolean().optional(),
  hasWarmPool: z.boolean().optional(),
  /** Why its desired size is not a number of nodes that can be set. */
  unsizable: z.string().optional(),
  recipe: recipeSchema.optional(),
  members: z.array(memberSchema),
  /** Read only while a hook holds one of the members, or where a removal has to know whether one would. */
  hooks: z.array(hookDefinitionSchema),
});
export type Group = z.output<typeof groupSchema>;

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

/** The most instances that one call protects from scale-in, or releases. */
export const MAX_PROTECTED_IDS = 50;
