import * as z from 'zod';
import { makeLenient } from '../primitives/errors.ts';
import { instant } from '../primitives/time.ts';

// Another release may log a field in another shape, which is no cause to lose the line.

const text = makeLenient(z.string());
const values = makeLenient(z.object({ size: z.number().optional(), labelled: z.boolean().optional() }).nullable());

const entrySchema = z.object({
  timestamp: makeLenient(instant),
  action: z.string(),
  status: z.string(),
  reason: z.string(),
  message: text,
  cluster: text,
  pool: text,
  group: text,
  workload: text,
  node: text,
  instanceId: text,
  eventId: text,
  target: text,
  detail: text,
  fix: text,
  size: makeLenient(z.object({ from: z.number(), to: z.number() })),
  hourly: makeLenient(z.number()),
  before: values,
  after: values,
});

/** What a function logs when it throws, and what Lambda adds to that in its JSON format. */
const crashSchema = z.object({
  timestamp: makeLenient(instant),
  level: z.literal('ERROR'),
  action: z.undefined().optional(),
  message: text,
  detail: text,
});

export type LogLine = Omit<z.output<typeof entrySchema>, 'timestamp'> & { time: number };

/** Undefined if it is not a line of Poolkeeper's, or is damaged. */
export function readLine(event: { time: number; message: string }): LogLine | undefined {
  const value = parseQuietly(event.message);
  const entry = entrySchema.safeParse(value).data;
  if (entry) {
    const { timestamp = event.time, ...fields } = entry;
    const [from, to] = [entry.before?.size, entry.after?.size];
    const isResized = from !== undefined && to !== undefined && from !== to;
    return { ...fields, time: timestamp, size: entry.size ?? (isResized ? { from, to } : undefined) };
  }
  const crash = crashSchema.safeParse(value).data;
  if (!crash) return undefined;
  const { timestamp = event.time, message, detail = message } = crash;
  return { time: timestamp, action: 'hold', status: 'failed', reason: 'unfinished', detail };
}

function parseQuietly(message: string): unknown {
  try {
    return JSON.parse(message);
  } catch {
    return undefined;
  }
}
