import type { ClusterSettings, Config } from '../../lib/config/schema.ts';
import { allSettings, signalsOf } from '../../lib/config/settings.ts';
import { ALARM_EVENT } from '../../lib/interruption/events/alarm.ts';
import { DECOMMISSION_EVENT } from '../../lib/interruption/events/decommission.ts';
import { REQUIRED_EVENT_TYPES } from '../../lib/interruption/events/registry.ts';
import { distinct, groupBy } from '../../lib/primitives/collections.ts';

export interface EventPattern {
  source: string[];
  'detail-type': string[];
  account?: string[];
  detail?: Record<string, string[]>;
}

/** The patterns that let in the events about machines, each with a word for its rule's name. */
export const EVENT_PATTERNS: { name: string; pattern: EventPattern }[] = [
  ...groupBy(REQUIRED_EVENT_TYPES, ({ source, filter }) => filter?.name ?? source.replace('aws.', '')),
].map(([name, events]) => {
  const detail = events[0]?.filter?.detail;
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
