import {
  ChangeMessageVisibilityCommand,
  SendMessageBatchCommand,
  SendMessageCommand,
  SQSClient,
} from '@aws-sdk/client-sqs';
import DataLoader from 'dataloader';
import { MAX_DELAY } from '../cluster/formats/work.ts';
import { SECOND } from '../primitives/time.ts';
import { CLIENT_SETTINGS, call } from './call.ts';

const MAX_BATCH = 10;
/** Ten of these fit the size that a queue allows for one call by default. */
const MAX_BATCHED_BYTES = 25_000;

export type Attributes = Record<string, { DataType: string; StringValue?: string; BinaryValue?: Uint8Array }>;

interface Message {
  MessageBody: string;
  DelaySeconds: number;
}

export class Queues {
  readonly #sqs = new SQSClient({ ...CLIENT_SETTINGS, useQueueUrlAsEndpoint: false });
  readonly #batches = new DataLoader((messages: readonly Message[]) => this.#sendBatch(messages), {
    cache: false,
    maxBatchSize: MAX_BATCH,
  });

  constructor(private readonly urls: { work: string; deadLetter: string }) {}

  /** Messages that are sent together share a call. If that call fails, they all do. */
  async sendWork(MessageBody: string, delay: number): Promise<void> {
    const message = { MessageBody, DelaySeconds: Math.ceil(Math.min(Math.max(0, delay), MAX_DELAY) / SECOND) };
    if (Buffer.byteLength(MessageBody) > MAX_BATCHED_BYTES) await this.#send(message);
    else await this.#batches.load(message);
  }

  async sendDeadLetter(MessageBody: string, MessageAttributes: Attributes): Promise<void> {
    const command = new SendMessageCommand({ QueueUrl: this.urls.deadLetter, MessageBody, MessageAttributes });
    await call('sqs:SendMessage', this.#sqs.send(command));
  }

  /** Brings a message that is in flight back sooner than its queue's visibility timeout would. */
  async redeliver(queueArn: string, ReceiptHandle: string, VisibilityTimeout: number): Promise<void> {
    // A function and its queues share a region, so the work queue's host serves them all.
    const QueueUrl = new URL(`/${queueArn.split(':').slice(4).join('/')}`, this.urls.work).href;
    const command = new ChangeMessageVisibilityCommand({ QueueUrl, ReceiptHandle, VisibilityTimeout });
    await call('sqs:ChangeMessageVisibility', this.#sqs.send(command));
  }

  async #send(message: Message): Promise<void> {
    await call('sqs:SendMessage', this.#sqs.send(new SendMessageCommand({ QueueUrl: this.urls.work, ...message })));
  }

  /** SQS answers 200 even if it has refused some, and the SDK then retries nothing. So those are sent again by themselves. */
  async #sendBatch(messages: readonly Message[]): Promise<unknown[]> {
    const Entries = messages.map((message, index) => ({ ...message, Id: String(index) }));
    const command = new SendMessageBatchCommand({ QueueUrl: this.urls.work, Entries });
    const { Successful = [] } = messages.length > 1 ? await call('sqs:SendMessage', this.#sqs.send(command)) : {};
    return Promise.all(
      Entries.map(({ Id, ...message }) =>
        Successful.some((sent) => sent.Id === Id) ? undefined : this.#send(message).catch((error: unknown) => error),
      ),
    );
  }
}
