import pMap from 'p-map';
import { type Aws, limitedTo } from '../../aws/account.ts';
import { isAlarmOn, latestDatapoint } from '../../aws/cloudwatch.ts';
import { queueDepth } from '../../aws/queue-depth.ts';
import type { Reading } from '../../cluster/formats/signals.ts';
import type { Signal, Steering } from '../../config/schema.ts';
import { messageOf } from '../../primitives/errors.ts';
import { SECOND } from '../../primitives/time.ts';
import { sourceOf } from '../../signals/recommendation.ts';
import { queryPrometheus } from './prometheus.ts';

const AT_ONCE = 20;
/** Sources that hang must leave the pass time to act on the others. */
const PATIENCE = 8 * SECOND;

/** Reads each source once. One that fails is a reading too. */
export function observeSignals(aws: Aws, targets: Partial<Steering>[], now: number): Promise<Reading[]> {
  const all = targets.flatMap(({ signals = [] }) => signals).map((signal) => [sourceOf(signal), signal] as const);
  const impatient = limitedTo(aws, PATIENCE);
  const read = async (source: string, signal: Signal): Promise<Reading> => {
    try {
      impatient.options.abortSignal.throwIfAborted();
      const reading = await readSource(impatient, signal, now);
      const { value = 0 } = reading;
      if (!(value >= 0)) throw new Error(`${value} is no amount of load`);
      return { source, ...reading };
    } catch (error) {
      return { source, error: messageOf(error) };
    }
  };
  const sources = [...new Map(all)].flatMap(([source, signal]) => (source ? [{ source, signal }] : []));
  return pMap(sources, ({ source, signal }) => read(source, signal), { concurrency: AT_ONCE });
}

async function readSource(aws: Aws, { queue, alarm, metric }: Signal, now: number): Promise<Omit<Reading, 'source'>> {
  if (queue) return { value: await queueDepth(aws, queue.name) };
  if (metric?.cloudWatch) return latestDatapoint(aws, metric.cloudWatch, now);
  if (metric?.prometheus) return { value: await queryPrometheus(aws, metric.prometheus) };
  const isOn = alarm && (await isAlarmOn(aws, alarm.name));
  return { value: isOn === undefined ? undefined : Number(isOn) };
}
