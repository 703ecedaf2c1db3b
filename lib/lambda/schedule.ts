import pMap from 'p-map';
import { encodeWork } from '../cluster/formats/work.ts';
import { listSettings } from '../config/settings.ts';
import { listPasses } from '../controllers/ticks.ts';
import { toMessage } from '../primitives/errors.ts';
import type { InvocationContext } from './invocation.ts';

/** Queues a minute's passes for each cluster and selector, so that each is its own message and fails alone. */
export async function queuePasses(_event: unknown, { invocation }: InvocationContext): Promise<{ queued: number }> {
  const { config, queues } = invocation;
  const now = Date.now();
  const passes = listPasses(now, listSettings(config));
  await pMap(passes, (pass) => queues.sendWork(encodeWork(pass), pass.time - now), {
    // Five batches at a time.
    concurrency: 50,
    stopOnError: false,
  }).catch((cause: unknown) => {
    throw new Error(`Not every pass could be queued: ${toMessage(cause)}`, { cause });
  });
  return { queued: passes.length };
}
