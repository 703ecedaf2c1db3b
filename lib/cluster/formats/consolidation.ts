import * as z from 'zod';
import { instant } from '../../primitives/time.ts';

/** A move that has begun. Until then, only the taints on its nodes tell of it. */
const moveSchema = z.object({
  since: instant,
  /** Those to remove, in the order in which they are drained. */
  nodes: z.array(z.object({ instanceId: z.string(), price: z.number() })),
  /** The price of the replacements, if it has any. */
  launched: z.number().optional(),
  /** The groups whose empty nodes it counts on. */
  groups: z.array(z.string()),
  /** What the whole cluster cost. */
  costBefore: z.number(),
  /** How many of the nodes are gone, and since when that many are. */
  gone: z.object({ count: z.number(), at: instant }).optional(),
});
export type StoredMove = z.output<typeof moveSchema>;

export const consolidationSchema = z.object({
  move: moveSchema.optional(),
  /** How many moves in a row have left the cluster no cheaper, and when the last did. */
  failures: z.object({ count: z.number(), at: instant }).optional(),
});
export type ConsolidationState = z.output<typeof consolidationSchema>;
