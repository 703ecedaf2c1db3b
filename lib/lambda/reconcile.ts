import type { SQSBatchResponse, SQSEvent } from 'aws-lambda';
import { decodeWork } from '../model/work.ts';
import { takeWork } from '../run/work.ts';
import { deliveryOf, handleBatch } from './batch.ts';
import type { InvocationContext } from './invocation.ts';
import { withRun } from './run.ts';

export function handleWork(event: SQSEvent, { invocation }: InvocationContext): Promise<SQSBatchResponse> {
  return handleBatch(invocation, event, {
    read: (record) => [{ work: decodeWork(record.body), repeated: deliveryOf(record) > 1 }],
    handle: (deliveries) => withRun(invocation, { apply: true }, (run) => takeWork(run, deliveries)),
  });
}
