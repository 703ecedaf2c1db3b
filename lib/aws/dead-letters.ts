import {
  ChangeMessageVisibilityCommand,
  DeleteMessageCommand,
  GetQueueUrlCommand,
  type Message,
  ReceiveMessageCommand,
  SQSClient,
} from '@aws-sdk/client-sqs';
import { SECOND } from '../primitives/time.ts';
import { CLIENT_SETTINGS, call } from './call.ts';

const LONGEST_HIDING = 12 * 60 * 60;

export interface DeadLetter {
  id: string;
  sentAt: number;
  cause: string;
  /** The queue or the rule that it came from. */
  source: string | undefined;
  body: string;
  receipt: string;
}

/** The dead-letter queue, as the CLI works through it. */
export class DeadLetters {
  private constructor(
    private readonly sqs: SQSClient,
    private readonly QueueUrl: string | undefined,
  ) {}

  static async open(nameOrUrl: string): Promise<DeadLetters> {
    const sqs = new SQSClient({ ...CLIENT_SETTINGS, useQueueUrlAsEndpoint: false });
    if (nameOrUrl.includes('/')) return new DeadLetters(sqs, nameOrUrl);
    const { QueueUrl } = await call(
      `Finding the queue ${nameOrUrl}`,
      sqs.send(new GetQueueUrlCommand({ QueueName: nameOrUrl })),
    );
    return new DeadLetters(sqs, QueueUrl);
  }

  /** The next few. SQS shows a message only by hiding it, until it is put back or the time is up. */
  async take(most: number, time: number): Promise<DeadLetter[]> {
    const command = new ReceiveMessageCommand({
      QueueUrl: this.QueueUrl,
      MaxNumberOfMessages: Math.min(10, most),
      VisibilityTimeout: Math.min(LONGEST_HIDING, Math.ceil(time / SECOND)),
      // Without a wait, SQS asks only some of its servers.
      WaitTimeSeconds: 1,
      MessageAttributeNames: ['All'],
      MessageSystemAttributeNames: ['All'],
    });
    return ((await call('sqs:ReceiveMessage', this.sqs.send(command))).Messages ?? []).map(toDeadLetter);
  }

  async putBack({ receipt: ReceiptHandle }: DeadLetter): Promise<void> {
    const command = new ChangeMessageVisibilityCommand({
      QueueUrl: this.QueueUrl,
      ReceiptHandle,
      VisibilityTimeout: 0,
    });
    await call('sqs:ChangeMessageVisibility', this.sqs.send(command));
  }

  async delete({ receipt: ReceiptHandle }: DeadLetter): Promise<void> {
    await call(
      'sqs:DeleteMessage',
      this.sqs.send(new DeleteMessageCommand({ QueueUrl: this.QueueUrl, ReceiptHandle })),
    );
  }
}

/** The functions, EventBridge and SQS each put messages here, and each says why in its own way or not at all. */
function toDeadLetter({
  MessageId = '',
  ReceiptHandle = '',
  Body = '',
  Attributes = {},
  MessageAttributes = {},
}: Message): DeadLetter {
  const readAttribute = (name: string): string | undefined => MessageAttributes[name]?.StringValue;
  const undelivered =
    readAttribute('ERROR_CODE') &&
    `EventBridge could not deliver it: ${readAttribute('ERROR_CODE')}: ${readAttribute('ERROR_MESSAGE')}`;
  return {
    id: MessageId,
    sentAt: Number(Attributes.SentTimestamp),
    cause:
      readAttribute('poolkeeper.cause') ??
      undelivered ??
      'no cause was recorded, as when the function crashes or times out on it',
    source: readAttribute('poolkeeper.source') ?? readAttribute('RULE_ARN') ?? Attributes.DeadLetterQueueSourceArn,
    body: Body,
    receipt: ReceiptHandle,
  };
}
