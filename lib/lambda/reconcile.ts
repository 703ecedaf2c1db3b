import type { SQSBatchResponse, SQSEvent } from 'aws-lambda';
import { decodeWork } from '../cluster/formats/work.ts';
import type { Run } from '../controllers/run.ts';
import { type Delivery, takeWork } from '../controllers/work.ts';
import { type BatchHandler, deliveryOf, handleBatch } from './batch.ts';
import type { InvocationContext } from './invocation.ts';
import { withRun } from './run.ts';

export function handleWork(event: SQSEvent, { invocation }: InvocationContext): Promise<SQSBatchResponse> {
  return withRun(invocation, { apply: true }, (run) => handleBatch(invocation, event, workHandler(run)));
}

export function workHandler(run: Run): BatchHandler<Delivery> {
  return {
    read: (record) => [{ work: decodeWork(record.body), repeated: deliveryOf(record) > 1 }],
    handle: (deliveries) => takeWork(run, deliveries),
  };
}
