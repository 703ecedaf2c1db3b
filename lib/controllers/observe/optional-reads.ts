// The reads that a pass goes on without.

import { isAccessDenied } from '../../aws/call.ts';
import type { ReadFailure } from '../../cluster/read-failure.ts';
import { toMessage } from '../../primitives/errors.ts';
import { SECOND } from '../../primitives/time.ts';

/** These calls are at their slowest while a zone fails, which is when pools most need their pass. */
export const OPTIONAL_READ_PATIENCE = 4 * SECOND;

export function toReadFailure(error: unknown): ReadFailure {
  return { message: toMessage(error), isDenied: isAccessDenied(error) };
}
