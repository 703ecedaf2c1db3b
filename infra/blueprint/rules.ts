import type { Config } from '../../lib/config/schema.ts';
import { DECOMMISSION_EVENT } from '../../lib/events/decommission.ts';
import { DOWN_STATES } from '../../lib/events/ec2.ts';
import { HANDLED_EVENTS } from '../../lib/events/envelope.ts';
import { distinct, groupBy } from '../../lib/model/collections.ts';

export interface EventPattern {
  source: string[];
  'detail-type': string[];
  account?: string[];
  detail?: Record<string, string[]>;
}

/** Keeps out the bulk of the events that the parsers would only skip. */
const FILTERS: Record<string, { name: string; detail: EventPattern['detail'] }> = {
  'EC2 Instance State-change Notification': { name: 'state', detail: { state: [...DOWN_STATES] } },
  'AWS Health Event': { name: 'health', detail: { service: ['EC2'], eventTypeCategory: ['scheduledChange'] } },
};

/** The patterns that let in every event that the code handles, each with a word for its rule's name. */
export const EVENT_PATTERNS: { name: string; pattern: EventPattern }[] = [
  ...groupBy(HANDLED_EVENTS, ({ source, detailType }) => FILTERS[detailType]?.name ?? source.replace('aws.', '')),
].map(([name, events]) => {
  const detail = events.map(({ detailType }) => FILTERS[detailType]?.detail)[0];
  const pattern = {
    source: distinct(events.map(({ source }) => source)),
    'detail-type': events.map(({ detailType }) => detailType),
  };
  return { name, pattern: { ...pattern, ...(detail && { detail }) } };
});

export const EVENT_SOURCES = distinct(HANDLED_EVENTS.map(({ source }) => source));

/** The patterns on the hub's default bus. Members forward none of a request's, since anyone there could send one. */
export function hubPatterns({ decommissionEvents }: Config): typeof EVENT_PATTERNS {
  if (!decommissionEvents) return EVENT_PATTERNS;
  const { source, detailType } = DECOMMISSION_EVENT;
  const pattern = { source: [source], 'detail-type': [detailType], account: decommissionEvents.accounts };
  return [...EVENT_PATTERNS, { name: 'decommission', pattern }];
}
