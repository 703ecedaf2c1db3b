import { ALARM_EVENT } from './alarm.ts';
import { DECOMMISSION_EVENT } from './decommission.ts';
import { REBALANCE_RECOMMENDATION, RESERVATION_WARNING, SPOT_WARNING, STATE_CHANGE } from './ec2.ts';
import type { EventType } from './fields.ts';
import { HEALTH_EVENT } from './health.ts';
import { LAUNCH_HOOK, TERMINATE_HOOK } from './lifecycle.ts';
import { ZONAL_SHIFT_EVENTS } from './zonal-shift.ts';

export const EVENT_TYPES: EventType[] = [
  SPOT_WARNING,
  REBALANCE_RECOMMENDATION,
  STATE_CHANGE,
  RESERVATION_WARNING,
  HEALTH_EVENT,
  TERMINATE_HOOK,
  LAUNCH_HOOK,
  DECOMMISSION_EVENT,
  ALARM_EVENT,
  ...ZONAL_SHIFT_EVENTS,
];

/** Those about machines, which every deployment has rules for. */
export const REQUIRED_EVENT_TYPES = EVENT_TYPES.filter(({ isOptional }) => !isOptional);
