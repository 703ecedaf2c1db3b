import * as z from 'zod';
import { listDistinct } from '../../primitives/collections.ts';
import { parseAs } from '../../primitives/errors.ts';
import type { EventType } from './fields.ts';
import { eventTime, type Parser, parseInstanceId } from './fields.ts';

/** The set of codes is open, Health's and EC2's alike. One that is not known to take the machine down gets a drain, but no deadline. */
export function takesMachineDown(code: string): boolean {
  return /RETIREMENT|STOP|TERMINAT|REBOOT|POWER/i.test(code);
}

const heading = z.object({ service: z.string(), eventTypeCategory: z.string() });
const scheduledChange = z.object({
  eventArn: z.string().max(1600).optional(),
  eventTypeCode: z.string().max(200),
  statusCode: z.string().optional(),
  startTime: eventTime,
  endTime: eventTime.optional().catch(undefined),
  eventRegion: z.string().optional(),
  affectedEntities: z.array(z.object({ entityValue: z.string(), status: z.string().optional() })).default([]),
});

const parseHealthEvent: Parser = (detail, origin) => {
  const what = 'The detail of the Health event';
  const { service, eventTypeCategory } = parseAs(heading, detail, what);
  if (service !== 'EC2' || eventTypeCategory !== 'scheduledChange') {
    return { skipped: 'event-not-relevant', detail: `a Health event of category ${eventTypeCategory} for ${service}` };
  }
  const change = parseAs(scheduledChange, detail, what);
  const listInstances = (entities: typeof change.affectedEntities): string[] =>
    listDistinct(entities.map(({ entityValue }) => parseInstanceId(entityValue)));
  const resolved = new Set(listInstances(change.affectedEntities.filter(({ status }) => status === 'RESOLVED')));

  const events = listInstances(change.affectedEntities).map((instanceId) => ({
    ...origin,
    // The envelope names where the event was delivered, which for a backup copy is another region.
    region: change.eventRegion ?? origin.region,
    reason: 'scheduled-maintenance' as const,
    instanceId,
    deadline: takesMachineDown(change.eventTypeCode) ? change.startTime : undefined,
    maintenance: {
      id: change.eventArn ?? change.eventTypeCode,
      start: change.startTime,
      end: change.endTime,
      closed: change.statusCode === 'closed' || resolved.has(instanceId),
    },
  }));
  return events.length > 0 ? { events } : { skipped: 'event-not-relevant', detail: 'it names no instance' };
};

export const HEALTH_EVENT: EventType = {
  source: 'aws.health',
  detailType: 'AWS Health Event',
  parse: parseHealthEvent,
  filter: { name: 'health', detail: { service: ['EC2'], eventTypeCategory: ['scheduledChange'] } },
};
