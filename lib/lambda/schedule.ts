import pMap from 'p-map';
import { allSettings } from '../config/schema.ts';
import { messageOf } from '../model/errors.ts';
import { encodeWork } from '../model/work.ts';
import type { InvocationContext } from './invocation.ts';

/** Queues one pass for each cluster and selector, so that each is its own message and fails alone. */
export async function queuePasses(_event: unknown, { invocation }: InvocationContext): Promise<{ queued: number }> {
  const { config, queues } = invocation;
  const entries = allSettings(config);
  const time = Date.now();
  await pMap(entries, ({ id }) => queues.sendWork(encodeWork({ version: 1, type: 'pass', cluster: id, time }), 0), {
    concurrency: 10,
    stopOnError: false,
  }).catch((cause: unknown) => {
    throw new Error(`Not every pass could be queued: ${messageOf(cause)}`, { cause });
  });
  return { queued: entries.length };
}
