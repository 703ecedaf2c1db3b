import { ChangeMessageVisibilityCommand, SendMessageCommand, SQSClient } from '@aws-sdk/client-sqs';
import { MAX_DELAY } from '../cluster/formats/work.ts';
import { SECOND } from '../primitives/time.ts';
import { CLIENT_SETTINGS, call } from './call.ts';

export type Attributes = Record<string, { DataType: string; StringValue?: string; BinaryValue?: Uint8Array }>;

export class Queues {
  readonly #sqs = new SQSClient({ ...CLIENT_SETTINGS, useQueueUrlAsEndpoint: false });

  constructor(private readonly urls: { work: string; deadLetter: string }) {}

  async sendWork(MessageBody: string, delay: number): Promise<void> {
    const DelaySeconds = Math.ceil(Math.min(Math.max(0, delay), MAX_DELAY) / SECOND);
    const command = new SendMessageCommand({ QueueUrl: this.urls.work, MessageBody, DelaySeconds });
    await call('sqs:SendMessage', this.#sqs.send(command));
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
}
