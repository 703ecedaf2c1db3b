import type { SQSBatchResponse, SQSEvent } from 'aws-lambda';
import { decodeWork } from '../cluster/formats/work.ts';
import type { Run } from '../controllers/run.ts';
import { type Delivery, takeWork } from '../controllers/work.ts';
import { type BatchHandler, countDeliveries, handleBatch } from './batch.ts';
import type { InvocationContext } from './invocation.ts';
import { runTask } from './run.ts';

export function handleWork(event: SQSEvent, { invocation }: InvocationContext): Promise<SQSBatchResponse> {
  return runTask(invocation, { apply: true }, (run) => handleBatch(invocation, event, createWorkHandler(run)));
}

export function createWorkHandler(run: Run): BatchHandler<Delivery> {
  return {
    read: (record) => [{ work: decodeWork(record.body), repeated: countDeliveries(record) > 1 }],
    handle: (deliveries) => takeWork(run, deliveries),
  };
}
