import * as z from 'zod';
import { DRAIN_REASONS, isRemovalReason, type RemovalReason } from '../../planner/reasons.ts';
import { InputError, ignoreUnreadable, readStored } from '../../primitives/errors.ts';
import { instant } from '../../primitives/time.ts';
import type { Node } from '../node.ts';
import { hookSchema } from './interruption-event.ts';

/** The annotation that holds a node's drain record, and the label, set to its phase, by which a pass finds it. */
export const DRAIN_KEY = 'poolkeeper.dev/drain';
export const DRAIN_TAINT = 'poolkeeper.dev/draining';

/** One reason why a node is on its way out. A node stays marked while it has any. */
const causeSchema = z.object({
  reason: z.enum(DRAIN_REASONS),
  policy: z.enum(['cordon', 'drain', 'replace', 'remove']),
  /** Tells apart causes with the same reason: the Health event, or the hook's name. */
  key: z.string().optional(),
  eventId: z.string().optional(),
  /** What was found, in words. */
  detail: z.string().optional(),
  since: instant,
  /** Nothing is done before this. */
  startAt: instant.optional(),
  /** When the machine goes down, whatever is still running on it. */
  deadline: instant.optional(),
  /** The deadline is ours to move: at it the pods are told to stop, and the machine stays for their grace periods. */
  allowsGrace: z.boolean().optional(),
  /** If the machine is still up by then, the interruption never came. */
  expiresAt: instant,
});
export type Cause = z.output<typeof causeSchema>;

const heldHookSchema = hookSchema.extend({
  since: instant,
  /** From the hook's definition, so that a step between two heartbeats need not read its group. */
  timeouts: z.object({ heartbeatSeconds: z.number(), limitSeconds: z.number() }).optional(),
  heartbeatAt: instant.optional(),
  endedAt: instant.optional(),
});
export type HeldHook = z.output<typeof heldHookSchema>;

const replacementSchema = z.object({
  /** Detach the instance from its group, delete its Karpenter claim, leave it to AWS, or do without. */
  method: z.enum(['detach', 'claim', 'aws', 'none']),
  requested: z.boolean().optional(),
});
export type Replacement = z.output<typeof replacementSchema>;

/** The terms of a voluntary removal, which ends with the instance terminated and its group one smaller. */
const removalSchema = z.object({
  /** The deployment that began it. */
  owner: z.string().optional(),
  /** The size below which the group must not fall. */
  floor: z.number(),
  /** The node's label asks for it. At its floor the group then launches another, and the node goes all the same. */
  isRequested: z.boolean().optional(),
  /** An operator has asked for its pool to be rolled, so the configuration need not. */
  isRolledOnce: z.boolean().optional(),
  /** The group is to launch another in its place. */
  keepsSize: z.boolean().optional(),
  /** How the UIDs begin of the pods for which room was found. Any other pod calls the removal off. */
  pods: z.array(z.string()),
  evictedAt: instant.optional(),
  calledAt: instant.optional(),
  accepted: z.boolean().optional(),
});
export type Removal = z.output<typeof removalSchema>;

const drainRecordSchema = z.object({
  version: z.literal(1),
  phase: z.enum(['scheduled', 'queued', 'cordoned', 'draining', 'drained', 'terminating']),
  /** Only the queued step with this number may run, which keeps a node to one chain of steps. */
  step: z.int(),
  due: instant,
  instanceId: z.string(),
  launchedAt: instant,
  pool: z.string().optional(),
  /** Kept here because a detached instance no longer names its group. */
  group: z.string().optional(),
  causes: z.array(causeSchema),
  hooks: z.array(heldHookSchema),
  /** The node's share of the cluster's budget for work that can wait. */
  slot: z.enum(['claimed', 'held']).optional(),
  replacement: replacementSchema.optional(),
  removal: removalSchema.optional(),
  cordonedAt: instant.optional(),
  drainedAt: instant.optional(),
  evictingSince: instant.optional(),
  /** Since when no pod has been left to wait for. */
  emptySince: instant.optional(),
  /** Its kubelet is dead, and its pods end with the machine. */
  isUndrained: z.boolean().optional(),
  /** The marks that an admission policy does not let us add, and what it said. */
  refused: z.object({ marks: z.enum(['taints', 'taints and labels']), by: z.string() }).optional(),
  /** The evictions that the last step saw refused. */
  blocked: z.array(z.object({ pod: z.string(), by: z.string() })).optional(),
  /** Whether Poolkeeper set these marks. Nothing in the marks themselves says who did. */
  ownsCordon: z.boolean().optional(),
  ownsOutOfService: z.boolean().optional(),
  /** When EC2 last said that the machine is running. */
  runningAt: instant.optional(),
  /** EC2 has said that the machine is off. */
  off: z.boolean().optional(),
});
export type DrainRecord = z.output<typeof drainRecordSchema>;
export type Phase = DrainRecord['phase'];

export function encodeRecord(record: DrainRecord): string {
  return JSON.stringify(z.encode(drainRecordSchema, record));
}

/** Far more steps than any drain takes, and far fewer than a number can count. */
const MAX_STEP = 2 ** 40;

/**
 * The node's record, if it has one. An annotation that cannot be read is returned as the error that says why, and so
 * is one that is about another machine, as on a Node that was restored from a backup.
 */
export function readRecord(node: Node): DrainRecord | InputError | undefined {
  if (node.drain === undefined) return undefined;
  const what = `The annotation ${DRAIN_KEY} of ${node.name}`;
  const record = readStored(drainRecordSchema, node.drain, what);
  if (record instanceof InputError) return record;
  if (record.step > MAX_STEP) return new InputError(`${what} is at step ${record.step}`);
  return record.instanceId === node.instanceId
    ? record
    : new InputError(`${what} is about ${record.instanceId}, and the Node is ${node.instanceId ?? 'no instance'}`);
}

/** The node's record, for callers to whom an unreadable one is as good as none. */
export function findRecord(node: Node): DrainRecord | undefined {
  return ignoreUnreadable(readRecord(node));
}

export function listPendingHooks(record: DrainRecord): HeldHook[] {
  return record.hooks.filter(({ endedAt }) => endedAt === undefined);
}

export function keepsCordon(phase: Phase | undefined): boolean {
  return phase !== undefined && phase !== 'scheduled' && phase !== 'queued';
}

export function readRemovalReason(record: DrainRecord | undefined): RemovalReason | undefined {
  return record?.causes.map(({ reason }) => reason).find(isRemovalReason);
}

/** Whether the instance is taken out of its group to be removed, so that its replacement comes first. */
export function isDetachingRemoval(record: DrainRecord | undefined): boolean {
  return record?.removal !== undefined && record.replacement?.method === 'detach';
}

/** Whether its removal is going to make its group one smaller. */
export function decrementsGroup(record: DrainRecord | undefined): boolean {
  return record?.removal !== undefined && !record.removal.keepsSize;
}
