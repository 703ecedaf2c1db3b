import * as z from 'zod';
import { type Blocker, hold } from '../planner/blocker.ts';

/** Why something that a pass can do without was not read. */
export const readFailureSchema = z.object({ message: z.string(), isDenied: z.boolean() });
export type ReadFailure = z.output<typeof readFailureSchema>;

/** A role that is older than its functions is no failure. They go on as they did, and `doctor` names the right. */
export function describeReadFailure({ message, isDenied }: ReadFailure): Blocker {
  return hold(isDenied ? 'right-missing' : 'call-failed', message);
}
