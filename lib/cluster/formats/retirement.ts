// What a pool's state keeps of its decommission.

import * as z from 'zod';
import { instant } from '../../primitives/time.ts';
import { poolKindSchema } from '../pool-resource.ts';
import { sightingsSchema } from './sightings.ts';

/** Which pool is to go, and which deployment sees to that. */
const mandateSchema = z.object({
  kind: poolKindSchema,
  name: z.string(),
  identity: z.string().optional(),
  owner: z.string(),
});

/** A command's or an event's request to decommission the pool. */
export const poolRequestSchema = mandateSchema.extend({ at: instant });

/** How far a decommission has come. Only a pass writes it, and only under the Lease. */
export const retirementSchema = mandateSchema.extend({
  since: instant,
  /** The pool has left the configuration. It `isHeld` once it has been part of a change too large to go unconfirmed. */
  orphan: z.object({ since: instant, isHeld: z.boolean().optional() }).optional(),
  /** The pool is only frozen for its cluster's sleep. */
  isAsleep: z.boolean().optional(),
  begunAt: instant.optional(),
  /** It has been seen frozen, so a scale-up from now on is another writer's doing. */
  isStopped: z.boolean().optional(),
  /** The size that it was last seen with or, if that is less, that a removal has left it with. */
  size: z.number().optional(),
  /** Its group, by which a drain finds this record. */
  group: z.string().optional(),
  reverts: z.number().optional(),
  /** One of its instances has been seen as a node of this cluster. */
  hadNodes: z.boolean().optional(),
  /** Some of the instances and claims that have no Node. */
  unregistered: sightingsSchema.optional(),
  unregisteredRemovedAt: instant.optional(),
  /** Since when it has had no node, and has still not been empty or gone. */
  nodelessSince: instant.optional(),
  emptiedAt: instant.optional(),
  deletedAt: instant.optional(),
  /** The class to look at once the pool is gone. */
  nodeClass: z.string().optional(),
});
export type Retirement = z.output<typeof retirementSchema>;
