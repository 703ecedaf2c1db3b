import * as z from 'zod';
import { allSettings } from '../config/schema.ts';
import { intentsIn, sourcesIn } from '../events/sources.ts';
import { parseAs } from '../model/errors.ts';
import { type Plan, planOf } from '../model/plan.ts';
import { takeIntents } from '../run/events.ts';
import type { InvocationContext } from './invocation.ts';
import { runOf } from './run.ts';

const requestSchema = z.strictObject({ events: z.array(z.unknown()), apply: z.boolean().default(false) });

/** Takes `{ events, apply }`, or a bare event, which is previewed. Drains that it starts go on through the work queue. */
export async function replayEvents(payload: unknown, { invocation }: InvocationContext): Promise<Plan> {
  const isRequest = typeof payload === 'object' && payload !== null && ('events' in payload || 'apply' in payload);
  const { events, apply } = isRequest
    ? parseAs(requestSchema, payload, 'The request')
    : { events: payload, apply: false };
  const run = runOf(invocation, { apply });
  await takeIntents(run, intentsIn(sourcesIn(events, 'events'), run.now(), run.report));
  return planOf(invocation.entries, allSettings(invocation.config));
}
