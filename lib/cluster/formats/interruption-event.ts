import * as z from 'zod';
import { INTERRUPTION_KINDS } from '../../planner/reasons.ts';
import { instant } from '../../primitives/time.ts';

/** One lifecycle action that holds an instance. Without a token, Auto Scaling finds it by the instance. */
export const hookSchema = z.object({ name: z.string(), group: z.string(), token: z.string().optional() });
export type Hook = z.output<typeof hookSchema>;

/** What an AWS event says about one instance. */
export const interruptionEventSchema = z.object({
  reason: z.enum([...INTERRUPTION_KINDS, 'launch-hook']),
  instanceId: z.string(),
  time: instant,
  /** Absent when a pass found it out, and no event came. */
  eventId: z.string().optional(),
  region: z.string().optional(),
  account: z.string().optional(),
  /** When the machine goes down, whatever is still running on it. */
  deadline: instant.optional(),
  hook: hookSchema.optional(),
  /** The hook holds an instance that is not expected to be a Node: it enters a warm pool new, or ends there. */
  warm: z.boolean().optional(),
  /** An operator wants the node drained, even if the event's moment has passed. */
  isForced: z.boolean().optional(),
  /** What a pass found, in words. */
  detail: z.string().optional(),
  /** The status check that had failed no longer does. */
  isOver: z.boolean().optional(),
  maintenance: z.object({ id: z.string(), start: instant, end: instant.optional(), closed: z.boolean() }).optional(),
});
export type InterruptionEvent = z.output<typeof interruptionEventSchema>;

export function closesCause({ isOver, maintenance }: InterruptionEvent): boolean {
  return isOver === true || maintenance?.closed === true;
}
