import * as z from 'zod';
import { parseAs } from '../../primitives/errors.ts';
import type { EventType, Parser } from './fields.ts';

// Strict, so that a key such as "dryRun" is not taken to have done anything.
const request = z.strictObject({ cluster: z.string().min(1).max(200), pool: z.string().min(1).max(255) });

const parseDecommission: Parser = (detail, { time, eventId, account }) => ({
  intent: { ...parseAs(request, detail, 'The detail of the decommission event'), time, eventId, account },
});

export const DECOMMISSION_EVENT: EventType = {
  source: 'poolkeeper',
  detailType: 'Decommission Pool',
  parse: parseDecommission,
  isOptional: true,
  // A request is granted only while it is fresh.
  needsTime: true,
};
