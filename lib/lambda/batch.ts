import type { SQSBatchResponse, SQSEvent, SQSRecord } from 'aws-lambda';
import type { Attributes } from '../aws/queues.ts';
import type { Failures } from '../controllers/run.ts';
import { InputError, toMessage } from '../primitives/errors.ts';
import { toFailureEntry } from '../report/entries.ts';
import { shorten, toPrintable } from '../text/printable.ts';
import type { Invocation } from './invocation.ts';
import { computeRetrySeconds, MAX_DELIVERIES } from './retries.ts';

const MAX_ATTRIBUTES = 10;

export interface BatchHandler<Item> {
  /** What one message asks for. Throws an InputError if it is malformed. */
  read(record: SQSRecord): Item[];
  handle(items: Item[]): Promise<Failures<Item>>;
}

export function countDeliveries(record: SQSRecord): number {
  return Number(record.attributes.ApproximateReceiveCount) || 1;
}

/** Handles a batch as one, and settles each message by itself: acknowledged, retried soon, or dead-lettered. */
export async function handleBatch<Item>(
  invocation: Invocation,
  { Records }: SQSEvent,
  handler: BatchHandler<Item>,
): Promise<SQSBatchResponse> {
  const messages = Records.map((record): { record: SQSRecord; items: Item[]; errors: unknown[] } => {
    try {
      return { record, items: handler.read(record), errors: [] };
    } catch (error) {
      return { record, items: [], errors: [error] };
    }
  });
  const failures = await handler.handle(messages.flatMap(({ items }) => items));

  const unsettled = await Promise.all(
    messages.map(async ({ record, items, errors }) => {
      const all = [...errors, ...items.filter((item) => failures.has(item)).map((item) => failures.get(item))];
      return all.length === 0 || (await settleFailure(invocation, record, all))
        ? []
        : [{ itemIdentifier: record.messageId }];
    }),
  );
  return { batchItemFailures: unsettled.flat() };
}

/** Returns whether the message may now be deleted. */
async function settleFailure({ queues, report }: Invocation, record: SQSRecord, errors: unknown[]): Promise<boolean> {
  const passing = errors.filter((error) => !(error instanceof InputError));
  const delivery = countDeliveries(record);
  try {
    if (passing.length > 0 && delivery < MAX_DELIVERIES) {
      await queues.redeliver(record.eventSourceARN, record.receiptHandle, computeRetrySeconds(delivery));
      return false;
    }
    const detail = toPrintable(shorten(toMessage(passing[0] ?? errors[0]), 1000));
    await queues.sendDeadLetter(record.body, buildDeadLetterAttributes(record, detail));
    report({
      action: 'dead-letter',
      status: 'failed',
      reason: passing.length > 0 ? 'call-failed' : 'bad-input',
      target: record.messageId,
      detail,
    });
    return true;
  } catch (error) {
    // The message stays where it is, and returns with its queue's visibility timeout.
    report(toFailureEntry({}, error));
    return false;
  }
}

function buildDeadLetterAttributes({ messageAttributes, eventSourceARN }: SQSRecord, cause: string): Attributes {
  const ours = { 'poolkeeper.cause': cause, 'poolkeeper.source': eventSourceARN };
  const attributes: Attributes = {};
  for (const [name, { dataType, stringValue, binaryValue }] of Object.entries(messageAttributes ?? {})) {
    attributes[name] = binaryValue
      ? { DataType: dataType, BinaryValue: Buffer.from(binaryValue, 'base64') }
      : { DataType: dataType, StringValue: stringValue };
  }
  // Where there is no room for both, the sender's attributes matter more: the log has the cause too.
  for (const [name, StringValue] of Object.entries(ours)) {
    if (name in attributes || Object.keys(attributes).length < MAX_ATTRIBUTES)
      attributes[name] = { DataType: 'String', StringValue };
  }
  return attributes;
}
