import * as z from 'zod';
import { instant } from '../../primitives/time.ts';

/** An event's request to decommission a pool. */
export const requestSchema = z.object({
  cluster: z.string(),
  pool: z.string(),
  time: instant,
  eventId: z.string(),
  account: z.string().optional(),
});
export type Request = z.output<typeof requestSchema>;
