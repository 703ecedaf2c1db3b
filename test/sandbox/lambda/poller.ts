import type { Message, SQS } from '@aws-sdk/client-sqs';
import { REGION } from '../aws/moto.ts';
import type { LambdaFunction } from './function.ts';

export interface Queue {
  url: string;
  arn: string;
}

/** Lambda's SQS event source, with partial batch responses. Delays, visibility and redrive are the queue's own. */
export class Poller {
  /** Every message that was handed to the function, and whether it was then deleted. */
  readonly deliveries: { body: string; acknowledged: boolean }[] = [];
  #running = false;
  #loops: Promise<void>[] = [];

  constructor(
    private readonly sqs: SQS,
    private readonly queue: Queue,
    private readonly target: LambdaFunction,
  ) {}

  start(environments = 1) {
    this.#running = true;
    this.#loops = Array.from({ length: environments }, async () => {
      while (this.#running) await this.pollOnce(1);
    });
  }

  async stop() {
    this.#running = false;
    await Promise.all(this.#loops);
  }

  /** Delivers one batch, if there is one. */
  async pollOnce(WaitTimeSeconds = 0) {
    const { Messages = [] } = await this.sqs.receiveMessage({
      QueueUrl: this.queue.url,
      MaxNumberOfMessages: 10,
      WaitTimeSeconds,
      MessageSystemAttributeNames: ['All'],
      MessageAttributeNames: ['All'],
    });
    if (Messages.length === 0) return false;
    const failed = await this.#invoke(Messages);
    const finished = Messages.filter(({ MessageId }) => !failed.includes(MessageId));
    if (finished.length > 0) {
      const Entries = finished.map(({ MessageId, ReceiptHandle }) => ({ Id: MessageId, ReceiptHandle }));
      await this.sqs.deleteMessageBatch({ QueueUrl: this.queue.url, Entries });
    }
    this.deliveries.push(
      ...Messages.map((message) => ({ body: message.Body, acknowledged: finished.includes(message) })),
    );
    return true;
  }

  /** The ids that failed. An error, or a response that names an unknown id, fails them all. */
  async #invoke(messages: Message[]) {
    const ids = messages.map(({ MessageId }) => MessageId);
    try {
      const response = await this.target.invoke({ Records: messages.map((message) => this.#record(message)) });
      const failed = (response?.batchItemFailures ?? []).map(({ itemIdentifier }) => itemIdentifier);
      return failed.every((id) => ids.includes(id)) ? failed : ids;
    } catch {
      return ids;
    }
  }

  #record({ MessageId, ReceiptHandle, Body, Attributes, MessageAttributes = {}, MD5OfBody }: Message) {
    const attributes = Object.entries(MessageAttributes).map(([name, { DataType, StringValue, BinaryValue }]) => [
      name,
      {
        dataType: DataType,
        stringValue: StringValue,
        binaryValue: BinaryValue && Buffer.from(BinaryValue).toString('base64'),
      },
    ]);
    return {
      messageId: MessageId,
      receiptHandle: ReceiptHandle,
      body: Body,
      attributes: Attributes,
      messageAttributes: Object.fromEntries(attributes),
      md5OfBody: MD5OfBody,
      eventSource: 'aws:sqs',
      eventSourceARN: this.queue.arn,
      awsRegion: REGION,
    };
  }
}
