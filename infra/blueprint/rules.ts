import type { ClusterSettings, Config } from '../../lib/config/schema.ts';
import { allSettings, signalsOf } from '../../lib/config/settings.ts';
import { HANDLED_EVENTS } from '../../lib/interruption/envelope.ts';
import { ALARM_EVENT } from '../../lib/interruption/events/alarm.ts';
import { DECOMMISSION_EVENT } from '../../lib/interruption/events/decommission.ts';
import { DOWN_STATES } from '../../lib/interruption/events/ec2.ts';
import { distinct, groupBy } from '../../lib/primitives/collections.ts';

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

/** The patterns that let in the events about machines, each with a word for its rule's name. */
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

/** Half of what a pattern may hold. With more names than fit, every alarm is let in. */
const MAX_NAMES_LENGTH = 1000;

/** The patterns for the events of AWS's that these clusters need, wherever those arise. */
export function awsPatterns(clusters: ClusterSettings[]): typeof EVENT_PATTERNS {
  const alarmName = distinct(clusters.flatMap(signalsOf).map(({ alarm }) => alarm?.name));
  if (alarmName.length === 0) return EVENT_PATTERNS;
  const detail = JSON.stringify(alarmName).length <= MAX_NAMES_LENGTH && { detail: { alarmName } };
  return [...EVENT_PATTERNS, { name: 'alarms', pattern: { ...patternOf(ALARM_EVENT), ...detail } }];
}

/** The patterns on the hub's default bus. Members forward none of a request's, since anyone there could send one. */
export function hubPatterns(config: Config): typeof EVENT_PATTERNS {
  const account = config.decommissionEvents?.accounts;
  const requests = account ? [{ name: 'decommission', pattern: { ...patternOf(DECOMMISSION_EVENT), account } }] : [];
  return [...awsPatterns(allSettings(config)), ...requests];
}

function patternOf({ source, detailType }: { source: string; detailType: string }): EventPattern {
  return { source: [source], 'detail-type': [detailType] };
}
