import type { SQSBatchResponse, SQSEvent } from 'aws-lambda';
import { readEvent } from '../events/envelope.ts';
import type { Intent } from '../events/fields.ts';
import { intentsOf } from '../events/sources.ts';
import { parseJson } from '../model/errors.ts';
import { takeIntents } from '../run/events.ts';
import type { Run } from '../run/run.ts';
import { type BatchHandler, handleBatch } from './batch.ts';
import type { InvocationContext } from './invocation.ts';
import { withRun } from './run.ts';

export function handleInterruptions(event: SQSEvent, { invocation }: InvocationContext): Promise<SQSBatchResponse> {
  return withRun(invocation, { apply: true }, (run) => handleBatch(invocation, event, eventHandler(run)));
}

export function eventHandler(run: Run): BatchHandler<Intent> {
  return {
    read: ({ body, attributes }) => {
      const sentAt = Number(attributes.SentTimestamp) || run.now();
      return intentsOf(readEvent(parseJson(body, 'The message'), sentAt), run.report);
    },
    handle: (intents) => takeIntents(run, intents),
  };
}
