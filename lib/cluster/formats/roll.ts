// What a pool's state keeps of the nodes that a roll or a repair replaces.

import * as z from 'zod';
import { instant } from '../../primitives/time.ts';

export const rollSchema = z.object({
  /** What the nodes are rolled to, and since when. */
  target: z.string(),
  since: instant,
  /** The size at which the pool is to end. */
  base: z.number(),
  /** The size that we have last seen or asked for. Any more is another writer's, and raises the base. */
  asked: z.number(),
  /** Further nodes, to reach the zone of a volume. */
  detours: z.number().optional(),
  /** A repair has begun it, and no roll has taken it over. */
  isRepair: z.boolean().optional(),
});
export type RollState = z.output<typeof rollSchema>;

/** Which instances came as replacements for the latest repairs: those launched `after` one time and `upTo` another, by EC2's clock. */
export const repairsSchema = z.object({ target: z.string(), after: instant, upTo: instant, at: instant });
export type Repairs = z.output<typeof repairsSchema>;
