import { heedsZonalShifts } from '../../lib/config/features.ts';
import { withAllJobs } from '../../lib/config/jobs.ts';
import type { ClusterSettings, Config } from '../../lib/config/schema.ts';
import { listSettings, listSignals } from '../../lib/config/settings.ts';
import { ALARM_EVENT } from '../../lib/interruption/events/alarm.ts';
import { DECOMMISSION_EVENT } from '../../lib/interruption/events/decommission.ts';
import type { EventType } from '../../lib/interruption/events/fields.ts';
import { REQUIRED_EVENT_TYPES } from '../../lib/interruption/events/registry.ts';
import { ZONAL_SHIFT_EVENTS } from '../../lib/interruption/events/zonal-shift.ts';
import { groupBy, listDistinct } from '../../lib/primitives/collections.ts';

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
  return { name, pattern: { ...toPattern(events), ...(detail && { detail }) } };
});

/** Half of what a pattern may hold. With more names than fit, every alarm is let in. */
const MAX_NAMES_LENGTH = 1000;

/** The patterns for the events of AWS's that these clusters need, wherever those arise. */
export function listAwsPatterns(clusters: ClusterSettings[]): typeof EVENT_PATTERNS {
  const alarmName = listDistinct(clusters.flatMap(listSignals).map(({ alarm }) => alarm?.name));
  const detail = JSON.stringify(alarmName).length <= MAX_NAMES_LENGTH && { detail: { alarmName } };
  return [
    ...EVENT_PATTERNS,
    ...(alarmName.length > 0 ? [{ name: 'alarms', pattern: { ...toPattern([ALARM_EVENT]), ...detail } }] : []),
    ...(clusters.map(withAllJobs).some(heedsZonalShifts)
      ? [{ name: 'zones', pattern: toPattern(ZONAL_SHIFT_EVENTS) }]
      : []),
  ];
}

/** The patterns on the hub's default bus. Members forward none of a request's, since anyone there could send one. */
export function listHubPatterns(config: Config): typeof EVENT_PATTERNS {
  const account = config.decommissionEvents?.accounts;
  const requests = account ? [{ name: 'decommission', pattern: { ...toPattern([DECOMMISSION_EVENT]), account } }] : [];
  return [...listAwsPatterns(listSettings(config)), ...requests];
}

function toPattern(events: EventType[]): EventPattern {
  return {
    source: listDistinct(events.map(({ source }) => source)),
    'detail-type': events.map(({ detailType }) => detailType),
  };
}
