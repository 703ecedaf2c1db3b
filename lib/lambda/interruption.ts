import type { SQSBatchResponse, SQSEvent } from 'aws-lambda';
import { takeIntents } from '../controllers/events.ts';
import type { Run } from '../controllers/run.ts';
import { readEvent } from '../interruption/envelope.ts';
import { listIntents } from '../interruption/event-input.ts';
import type { Intent } from '../interruption/events/fields.ts';
import { parseJson } from '../primitives/errors.ts';
import { type BatchHandler, handleBatch } from './batch.ts';
import type { InvocationContext } from './invocation.ts';
import { runTask } from './run.ts';

export function handleInterruptions(event: SQSEvent, { invocation }: InvocationContext): Promise<SQSBatchResponse> {
  return runTask(invocation, { apply: true }, (run) => handleBatch(invocation, event, createEventHandler(run)));
}

export function createEventHandler(run: Run): BatchHandler<Intent> {
  return {
    read: ({ body, attributes }) => {
      const sentAt = Number(attributes.SentTimestamp) || run.now();
      return listIntents(readEvent(parseJson(body, 'The message'), sentAt), run.report);
    },
    handle: (intents) => takeIntents(run, intents),
  };
}
