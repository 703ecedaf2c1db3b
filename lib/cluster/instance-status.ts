import * as z from 'zod';
import { formatTime, instant } from '../primitives/time.ts';
import { readFailureSchema } from './read-failure.ts';

const failedCheckSchema = z.object({ instanceId: z.string(), check: z.enum(['system', 'instance']), since: instant });
export type FailedCheck = z.output<typeof failedCheckSchema>;

const scheduledEventSchema = z.object({
  instanceId: z.string(),
  id: z.string(),
  code: z.string(),
  start: instant,
  end: instant.optional(),
  closed: z.boolean(),
});
export type ScheduledEvent = z.output<typeof scheduledEventSchema>;

/** What EC2 says is wrong with the instances of a cluster's Nodes. A list that is absent was not read. */
export const instanceStatusSchema = z.object({
  failedChecks: z.array(failedCheckSchema).optional(),
  scheduledEvents: z.array(scheduledEventSchema).optional(),
  failure: readFailureSchema.optional(),
});
export type InstanceStatus = z.output<typeof instanceStatusSchema>;

export function describeFailedCheck({ check, since }: FailedCheck): string {
  return `the ${check} check has failed since ${formatTime(since)}`;
}
