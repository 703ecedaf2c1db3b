import pMap from 'p-map';
import { type Aws, limitTime } from '../../aws/account.ts';
import { isAlarmOn, readLatestDatapoint } from '../../aws/cloudwatch.ts';
import { readQueueDepth } from '../../aws/queue-depth.ts';
import type { Reading } from '../../cluster/formats/signals.ts';
import type { Steering } from '../../config/schema.ts';
import { listDistinct, toCanonical } from '../../primitives/collections.ts';
import { toMessage } from '../../primitives/errors.ts';
import { SECOND } from '../../primitives/time.ts';
import { listRecommenders } from '../../signals/sources/registry.ts';
import type { Query } from '../../signals/sources/source.ts';
import { queryPrometheus } from './prometheus.ts';

const AT_ONCE = 20;
/** Sources that hang must leave the pass time to act on the others. */
const PATIENCE = 8 * SECOND;

/** Reads each source once. One that fails is a reading too. */
export function observeSignals(aws: Aws, targets: Partial<Steering>[], now: number): Promise<Reading[]> {
  const recommenders = targets.flatMap(({ signals }) => listRecommenders(signals));
  const queries = new Map(
    listDistinct(recommenders.map(({ query }) => query)).map((query) => [toCanonical(query), query]),
  );
  const impatient = limitTime(aws, PATIENCE);
  const read = async ([source, query]: [string, Query]): Promise<Reading> => {
    try {
      impatient.options.abortSignal.throwIfAborted();
      const reading = await runQuery(impatient, query, now);
      const { value = 0 } = reading;
      if (!(value >= 0)) throw new Error(`${value} is no amount of load`);
      return { source, ...reading };
    } catch (error) {
      return { source, error: toMessage(error) };
    }
  };
  return pMap(queries, read, { concurrency: AT_ONCE });
}

async function runQuery(aws: Aws, query: Query, now: number): Promise<Omit<Reading, 'source'>> {
  if ('queue' in query) return { value: await readQueueDepth(aws, query.queue) };
  if ('cloudWatch' in query) return readLatestDatapoint(aws, query.cloudWatch, now);
  if ('prometheus' in query) return { value: await queryPrometheus(aws, query.prometheus) };
  const isOn = await isAlarmOn(aws, query.alarm);
  return { value: isOn === undefined ? undefined : Number(isOn) };
}
