// https://docs.aws.amazon.com/eventbridge/latest/ref/events-ref-arc-zonal-shift.html

import type { EventType, Parser } from './fields.ts';

const DETAIL_TYPES = [
  'Autoshift In Progress',
  'Autoshift Completed',
  'Manual Shift Started',
  'Manual Shift Updated',
  'Manual Shift Canceled',
  'Practice Run Started',
  'Practice Run Interrupted',
  'Practice Run Failed',
  'Practice Run Succeeded',
  'FIS Experiment Autoshift In Progress',
  'FIS Experiment Autoshift Completed',
  'FIS Experiment Autoshift Canceled',
];

/** Nothing is taken from the detail. The event may be late or about no resource, and none tells of an expiry. */
const parseShiftChange: Parser = (_detail, { eventId, region, account }) => ({
  intent: { reason: 'shift-changed', eventId, region, account },
});

export const ZONAL_SHIFT_EVENTS: EventType[] = DETAIL_TYPES.map((detailType) => ({
  source: 'aws.arc-zonal-shift',
  detailType,
  parse: parseShiftChange,
  isOptional: true,
}));
