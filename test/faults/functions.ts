import { encodeWork } from '../../lib/cluster/formats/work.ts';
import { handleBatch } from '../../lib/lambda/batch.ts';
import { createEventHandler } from '../../lib/lambda/interruption.ts';
import { createWorkHandler } from '../../lib/lambda/reconcile.ts';
import { toChunks } from '../../lib/primitives/collections.ts';
import type { Dice } from '../sandbox/dice.ts';
import type { Driver } from '../sandbox/driver.ts';
import { UnrulyQueue } from './queue.ts';

/** The two queues, and the functions that Lambda hands their messages to. */
export class Functions {
  readonly events: UnrulyQueue;
  readonly work: UnrulyQueue;
  /** Hears of each event that has been acknowledged. */
  onAcknowledged = async (_body: string) => {};

  constructor(
    private readonly cluster: string,
    private readonly driver: Driver,
    private readonly dice: Dice,
    private readonly note: (what: string) => void,
  ) {
    [this.events, this.work] = [0, 1].map(() => new UnrulyQueue(dice, driver.now, note));
  }

  /** Queues a pass, and hands over all that is visible, in batches that run side by side. */
  deliver = () => {
    this.work.send(encodeWork({ version: 1, type: 'pass', cluster: this.cluster, time: this.driver.now() }));
    return Promise.all([
      ...this.#deliver(this.events, createEventHandler),
      ...this.#deliver(this.work, createWorkHandler),
    ]);
  };

  #deliver(queue: UnrulyQueue, createHandler) {
    const queueWork = ({ work, due, unchained }) => unchained || this.work.send(encodeWork(work), due);
    return toChunks(queue.receive(), 1 + this.dice.below(10)).map(async (Records) => {
      if (Records.some(({ body }) => body.includes('"isStorm"'))) this.note('steps of a storm');
      const handle = (run) =>
        handleBatch({ queues: queue.client, report: run.report }, { Records }, createHandler(run));
      const answer = await this.driver.invoke(handle, queueWork);
      for (const { messageId, body } of Records) {
        if (!answer || answer.batchItemFailures.some(({ itemIdentifier }) => itemIdentifier === messageId)) continue;
        queue.waiting.delete(messageId);
        if (queue === this.events && !queue.deadLetters.includes(body)) await this.onAcknowledged(body);
      }
    });
  }
}
