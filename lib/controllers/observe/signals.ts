import pMap from 'p-map';
import { type Aws, limitedTo } from '../../aws/account.ts';
import { isAlarmOn, latestDatapoint } from '../../aws/cloudwatch.ts';
import { queueDepth } from '../../aws/queue-depth.ts';
import type { Reading } from '../../cluster/formats/signals.ts';
import type { Steering } from '../../config/schema.ts';
import { canonical, distinct } from '../../primitives/collections.ts';
import { messageOf } from '../../primitives/errors.ts';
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
  const queries = new Map(distinct(recommenders.map(({ query }) => query)).map((query) => [canonical(query), query]));
  const impatient = limitedTo(aws, PATIENCE);
  const read = async ([source, query]: [string, Query]): Promise<Reading> => {
    try {
      impatient.options.abortSignal.throwIfAborted();
      const reading = await runQuery(impatient, query, now);
      const { value = 0 } = reading;
      if (!(value >= 0)) throw new Error(`${value} is no amount of load`);
      return { source, ...reading };
    } catch (error) {
      return { source, error: messageOf(error) };
    }
  };
  return pMap(queries, read, { concurrency: AT_ONCE });
}

async function runQuery(aws: Aws, query: Query, now: number): Promise<Omit<Reading, 'source'>> {
  if ('queue' in query) return { value: await queueDepth(aws, query.queue) };
  if ('cloudWatch' in query) return latestDatapoint(aws, query.cloudWatch, now);
  if ('prometheus' in query) return { value: await queryPrometheus(aws, query.prometheus) };
  const isOn = await isAlarmOn(aws, query.alarm);
  return { value: isOn === undefined ? undefined : Number(isOn) };
}
