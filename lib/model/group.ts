import * as z from 'zod';

const hookDefinitionSchema = z.object({
  name: z.string(),
  transition: z.enum(['launch', 'terminate']),
  heartbeatSeconds: z.number(),
  /** No number of heartbeats holds an instance longer than this. */
  limitSeconds: z.number(),
});
export type HookDefinition = z.output<typeof hookDefinitionSchema>;

const memberSchema = z.object({ id: z.string(), lifecycle: z.string(), weight: z.number() });
export type Member = z.output<typeof memberSchema>;

/** An Auto Scaling group. */
export const groupSchema = z.object({
  name: z.string(),
  desired: z.number(),
  /** The EKS managed node group that it stands behind. */
  nodeGroup: z.string().optional(),
  capacityRebalance: z.boolean(),
  launchSuspended: z.boolean(),
  members: z.array(memberSchema),
  /** Read only while a hook holds one of the members. */
  hooks: z.array(hookDefinitionSchema),
});
export type Group = z.output<typeof groupSchema>;

export function memberOf(group: Group | undefined, instanceId: string): Member | undefined {
  return group?.members.find(({ id }) => id === instanceId);
}

export function isInService(group: Group | undefined, instanceId: string): boolean {
  return memberOf(group, instanceId)?.lifecycle === 'InService';
}

/** The kind of hook that holds a member, if one does. */
export function heldBy({ lifecycle }: Member): HookDefinition['transition'] | undefined {
  if (lifecycle.endsWith('Terminating:Wait')) return 'terminate';
  return lifecycle.endsWith('Pending:Wait') ? 'launch' : undefined;
}
