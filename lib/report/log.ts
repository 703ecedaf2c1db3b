import type { Logger } from '@aws-lambda-powertools/logger';
import type { Entry } from '../planner/plan.ts';
import { REASONS } from '../planner/reasons.ts';

/** One JSON line. Outside text goes in fields of its own, so the message is always one of ours. */
export function logEntry(logger: Logger, entry: Entry, trigger: string): void {
  const isWrite = entry.status === 'done' && 'after' in entry;
  const audit = isWrite && { audit: true, trigger: entry.eventId ?? trigger };
  const line = { message: `${entry.action} ${entry.status}: ${REASONS[entry.reason]}`, ...entry, ...audit };
  if (entry.status === 'failed') logger.error(line);
  else if (entry.status === 'blocked' || entry.action === 'delete-pod') logger.warn(line);
  else logger.info(line);
}
