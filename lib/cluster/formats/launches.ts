import * as z from 'zod';
import { compareBy, listDistinct } from '../../primitives/collections.ts';
import { instant } from '../../primitives/time.ts';
import { capacityTypeSchema } from '../prices.ts';

// What a pool's state keeps of its launches.

export const failureSchema = z.object({ failedAt: instant, cause: z.string() });
export type Failure = z.output<typeof failureSchema>;

export function findLatestFailure(failures: (Failure | undefined)[]): Failure | undefined {
  return listDistinct(failures).sort(compareBy(({ failedAt }) => -failedAt))[0];
}

/** An offering that had no capacity. Without a type, it is what the group launches by itself. */
export const shortageSchema = failureSchema.extend({ instanceType: z.string().optional(), zone: z.string() });
export type Shortage = z.output<typeof shortageSchema>;

/** A launch outside the group. It is stored before the call, and until its instances are attached or gone. */
export const launchIntentSchema = z.object({
  token: z.string(),
  at: instant,
  group: z.string(),
  instanceType: z.string(),
  zone: z.string(),
  count: z.int().min(1).max(1000),
  /** The launch template and its version. */
  source: z.string(),
  subnet: z.string().optional(),
  capacityType: capacityTypeSchema,
  /** Once EC2 has answered, the instances that are yet to be attached. */
  instanceIds: z.array(z.string()).optional(),
});
export type LaunchIntent = z.output<typeof launchIntentSchema>;

/** The intents with this one in place of the one of its token. One that has nothing left to attach is dropped. */
export function replaceIntent(intents: LaunchIntent[] = [], intent: LaunchIntent): LaunchIntent[] | undefined {
  const others = intents.filter(({ token }) => token !== intent.token);
  const all = intent.instanceIds?.length === 0 ? others : [...others, intent];
  return all.length > 0 ? all : undefined;
}
