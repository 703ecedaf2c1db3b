import * as z from 'zod';
import type { Request } from '../../cluster/formats/decommission-event.ts';
import type { InterruptionEvent } from '../../cluster/formats/interruption-event.ts';
import type { Reason } from '../../planner/reasons.ts';

const INSTANCE = /(?:^|:instance\/)(i-[0-9a-f]{8,32})$/;

/** AWS writes ISO 8601, and in Health events RFC 1123. */
export const eventTime = z
  .string()
  .regex(/^\d{4}-\d\d-\d\d[T ][\d:.]{8,18}(Z|[+-]\d\d:?\d\d)$|^\w{3}, \d\d? \w{3} \d{4} [\d:]{8} (GMT|UTC)$/, {
    error: 'expected a time with a zone, such as 2026-01-31T09:30:00Z',
  })
  .transform((text) => Date.parse(text))
  .pipe(z.number({ error: 'expected a date that exists' }).min(0).max(Date.UTC(9000, 0)));

/** The instance that an id or an ARN names. */
export function parseInstanceId(text: string): string | undefined {
  return INSTANCE.exec(text)?.[1];
}

export const instanceId = z
  .string()
  .transform(parseInstanceId)
  .pipe(z.string({ error: 'expected the id of an EC2 instance' }));

/** What every envelope says of its event. */
type Origin = Pick<InterruptionEvent, 'time' | 'region' | 'account'> & { eventId: string };

/** Word that something has changed which a pass reads. */
export type Hint = { eventId: string } & (
  | { reason: 'alarm-changed'; alarm: string }
  | ({ reason: 'shift-changed' } & Pick<Origin, 'region' | 'account'>)
);

export type Intent = InterruptionEvent | Request | Hint;

/** What an event asks for, or the reason why it asks for nothing. */
export type Reading =
  { events: InterruptionEvent[] } | { intent: Request | Hint } | { skipped: Reason; detail?: string; eventId?: string };

export type Parser = (detail: unknown, origin: Origin) => Reading;

/** One type of EventBridge event. The deployment's rules are made from these. */
export interface EventType {
  source: string;
  detailType: string;
  parse: Parser;
  /** Keeps out the bulk of what the parser would only skip, in a rule of its own that has this name. */
  filter?: { name: string; detail: Record<string, string[]> };
  /** It gets a rule only where the configuration has a use for it. */
  isOptional?: boolean;
  /** It is refused unless it says when it was sent. */
  needsTime?: boolean;
}
