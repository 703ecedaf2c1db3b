import * as z from 'zod';
import { parseAs } from '../../primitives/errors.ts';
import type { EventType, Parser } from './fields.ts';

const stateChange = z.object({ alarmName: z.string().min(1).max(255) });

/** The state is not taken from the event, which may be late. The pass reads it. */
const parseAlarmChange: Parser = (detail, { eventId }) => ({
  intent: {
    reason: 'alarm-changed',
    alarm: parseAs(stateChange, detail, 'The detail of the alarm event').alarmName,
    eventId,
  },
});

export const ALARM_EVENT: EventType = {
  source: 'aws.cloudwatch',
  detailType: 'CloudWatch Alarm State Change',
  parse: parseAlarmChange,
  isOptional: true,
};
