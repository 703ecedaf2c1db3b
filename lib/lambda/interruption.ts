import type { SQSBatchResponse, SQSEvent } from 'aws-lambda';
import { readEvent } from '../events/envelope.ts';
import { noticesOf } from '../events/sources.ts';
import { parseJson } from '../model/errors.ts';
import { takeNotices } from '../run/notices.ts';
import { handleBatch } from './batch.ts';
import type { InvocationContext } from './invocation.ts';
import { runOf } from './run.ts';

export function handleInterruptions(event: SQSEvent, { invocation }: InvocationContext): Promise<SQSBatchResponse> {
  const run = runOf(invocation, { apply: true });
  return handleBatch(invocation, event, {
    read: ({ body, attributes }) => {
      const sentAt = Number(attributes.SentTimestamp) || run.now();
      return noticesOf(readEvent(parseJson(body, 'The message'), sentAt), run.report);
    },
    handle: (notices) => takeNotices(run, notices),
  });
}
