// The maintenance that EC2 lists, for when its notice was missed.

import type { Cause } from '../cluster/formats/drain-record.ts';
import type { ScheduledEvent } from '../cluster/instance-status.ts';
import type { Interruptions } from '../config/schema.ts';
import type { InterruptingEvent } from '../drain/causes.ts';
import { formatTime } from '../primitives/time.ts';
import { takesMachineDown } from './events/health.ts';
import { findPolicy } from './policy.ts';

/** Health and EC2 give one event different ids, so it is known by when it starts. */
export function reviewScheduled(
  events: ScheduledEvent[],
  causes: Cause[],
  settings: Interruptions,
  now: number,
): InterruptingEvent[] {
  const reason = 'scheduled-maintenance';
  if (findPolicy(reason, settings) === 'ignore') return [];
  const standing = causes.filter((cause) => cause.reason === reason && now < cause.expiresAt);
  return events.flatMap(({ instanceId, id, code, start, end, closed }): InterruptingEvent | [] => {
    const known = standing.find(({ startAt }) => startAt === start - settings.maintenanceLead);
    const event = { reason, instanceId, time: now, detail: `${code} from ${formatTime(start)}` } as const;
    if (closed) {
      const hasSuccessor = events.some((other) => !other.closed && other.start === start);
      const key = (standing.find((cause) => cause.key === id) ?? (hasSuccessor ? undefined : known))?.key;
      return key === undefined ? [] : { ...event, maintenance: { id: key, start, end, closed } };
    }
    if (known || now >= Math.max(start, end ?? start) + settings.undoAfter) return [];
    return { ...event, deadline: takesMachineDown(code) ? start : undefined, maintenance: { id, start, end, closed } };
  });
}
