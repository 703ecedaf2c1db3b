import * as z from 'zod';
import { instant } from '../../primitives/time.ts';

export const WORK_KINDS = ['interruption', 'decommission', 'roll', 'ceiling', 'scaling', 'repair', 'zone'] as const;

/** The start or the outcome of a piece of work: what people are told of. */
export const notificationSchema = z.object({
  work: z.enum(WORK_KINDS),
  /** What is only `noticed` leads to no work, and has no outcome. */
  stage: z.enum(['noticed', 'started', 'finished', 'cancelled', 'failed']),
  cluster: z.string(),
  pool: z.string().optional(),
  node: z.string().optional(),
  instanceId: z.string().optional(),
  eventId: z.string().optional(),
  time: instant,
  text: z.string(),
});
export type Notification = z.output<typeof notificationSchema>;
/** A notification before it is known whom it is about. */
export type NotificationDraft = Pick<Notification, 'work' | 'stage' | 'text'>;
