import * as z from 'zod';
import { DRAIN_REASONS } from '../../planner/reasons.ts';
import { parseStored } from '../../primitives/errors.ts';
import { instant, MINUTE } from '../../primitives/time.ts';
import { requestSchema } from './decommission-event.ts';
import { interruptionEventSchema } from './interruption-event.ts';
import { notificationSchema } from './notification.ts';
import { storeAs } from './stored-as.ts';

export const PASS_INTERVAL = MINUTE;
/** The longest delay that SQS offers. Work that is due later is left to a pass. */
export const MAX_DELAY = 15 * MINUTE;

const header = { version: z.literal(1), cluster: z.string() };

/** A message on the work queue. */
const workSchema = z.discriminatedUnion('type', [
  z.object({
    ...header,
    type: z.literal('step'),
    node: z.string(),
    /** Another Node of that name counts its steps afresh. */
    uid: z.string().optional(),
    step: z.int(),
    deadline: instant.optional(),
    /** The instance, if it is being detached: should its Node be deleted, nothing else would know of it. */
    detached: z.string().optional(),
    /** The drain whose outcome is yet to be told, for the same reason. */
    open: z.object({ reason: z.enum(DRAIN_REASONS), pool: z.string().optional() }).optional(),
    /** Taken in again if the Node is deleted, since the kubelet may register anew and no pass can find a warning. */
    warning: interruptionEventSchema.optional(),
    /** Its warning came with many others, so its steps spare the API server what calls they can. */
    isStorm: z.boolean().optional(),
  }),
  // An intent that has no Node to be stored on yet.
  z.object({ ...header, type: z.literal('notice'), event: interruptionEventSchema }),
  z.object({
    ...header,
    type: z.literal('notify'),
    receiver: z.string(),
    notifications: z.array(notificationSchema),
    retries: z.int().optional(),
  }),
  z.object({ ...header, type: z.literal('request'), request: requestSchema }),
  z.object({
    ...header,
    type: z.literal('pass'),
    time: instant,
    /** Makes it a quick pass, which goes further only if a pod has begun to wait since then. */
    since: instant.optional(),
    /** The event that called for it. */
    eventId: z.string().optional(),
    /** How often it has found the Lease taken. */
    retries: z.int().optional(),
  }),
]);
export type Work = z.output<typeof workSchema>;
export type StepWork = Extract<Work, { type: 'step' }>;
export type NotifyWork = Extract<Work, { type: 'notify' }>;
export type PassWork = Extract<Work, { type: 'pass' }>;

const storedWork = storeAs(workSchema, { event: 'notice', notifications: 'milestones' });

export function encodeWork(work: Work): string {
  return JSON.stringify(z.encode(storedWork, work));
}

export function decodeWork(text: string): Work {
  return parseStored(storedWork, text, 'The queued work');
}
