import * as z from 'zod';
import { type InputError, readStored } from '../primitives/errors.ts';
import { KARPENTER_KINDS, nodeClaimSchema, nodeClassSchema } from '../providers/karpenter/generations.ts';
import type { Labels } from './selector.ts';

/** The tag or label that says which deployment may retire a pool once it is no longer listed. */
export const OWNER_KEY = 'poolkeeper.dev/owner';
/** The tag or annotation that keeps a pool's limits while it is frozen. */
export const SAVED_KEY = 'poolkeeper.dev/saved';
/** The label that asks for one node to be decommissioned. */
export const REQUEST_LABEL = 'poolkeeper.dev/decommission';

export const poolKindSchema = z.enum(['AutoScalingGroup', 'NodeGroup', ...KARPENTER_KINDS]);

/** What lets a pool scale up. A group has the first two, and a Karpenter pool the others. */
const limitsSchema = z.object({
  min: z.number().optional(),
  /** The tag by which Cluster Autoscaler finds the group. */
  autoscaler: z.object({ value: z.string(), propagates: z.boolean() }).optional(),
  /** Of nodes if the pool has replicas, and of cpu otherwise. */
  limit: z.union([z.string(), z.number()]).optional(),
  replicas: z.number().optional(),
});
export type Limits = z.output<typeof limitsSchema>;

const savedSchema = limitsSchema.extend({ version: z.literal(1), owner: z.string() });
export type Saved = z.output<typeof savedSchema>;

/** The object behind a pool, as its provider lists it. */
const poolResourceSchema = z.object({
  kind: poolKindSchema,
  name: z.string(),
  group: z.string().optional(),
  /** Tells it from another that takes its name. Absent when the pool itself is gone. */
  identity: z.string().optional(),
  owner: z.string().optional(),
  /** Those of its group and its node group. */
  tags: z.record(z.string(), z.string()).optional(),
  limits: limitsSchema.default({}),
  saved: z.string().optional(),
  nodeClass: z.string().optional(),
  /** Why it is not ours to delete. */
  keeper: z.string().optional(),
  /** The IAM role of a managed node group's nodes. */
  role: z.string().optional(),
  /** The other nodes that need that role to stay mapped. Read only for an empty node group that is to be deleted. */
  roleUsers: z.string().optional(),
  isBeingDeleted: z.boolean().optional(),
  /** The update or instance refresh that is under way. */
  busy: z.string().optional(),
  /** Why it cannot be retired. */
  problem: z.string().optional(),
  /** The call that failed, so that it is not fully known. */
  error: z.string().optional(),
  /** The text of its key in the state ConfigMap. */
  state: z.string().optional(),
});
export type PoolResource = z.output<typeof poolResourceSchema>;
export type PoolKind = PoolResource['kind'];
export type PoolId = Pick<PoolResource, 'kind' | 'name'>;

/** Every pool of a cluster. */
export const poolListingSchema = z.object({
  resources: z.array(poolResourceSchema),
  claims: z.array(nodeClaimSchema),
  classes: z.array(nodeClassSchema),
  /** Why Karpenter's objects could not be listed. None of them is here then. */
  error: z.string().optional(),
  /** The text of the cluster's own key in the state ConfigMap. */
  state: z.string().optional(),
});
export type PoolListing = z.output<typeof poolListingSchema>;

export function formatPoolId({ kind, name }: PoolId): string {
  return `${kind} ${name}`;
}

export function isRequested(labels: Labels): boolean {
  return labels[REQUEST_LABEL] === 'true';
}

export function encodeSaved(owner: string, limits: Limits): string {
  return JSON.stringify({ version: 1, owner, ...limits } satisfies Saved);
}

export function readSaved({ saved, name }: Pick<PoolResource, 'saved' | 'name'>): Saved | InputError | undefined {
  return saved === undefined ? undefined : readStored(savedSchema, saved, `${SAVED_KEY} on ${name}`);
}
