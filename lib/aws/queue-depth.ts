import { GetQueueAttributesCommand, GetQueueUrlCommand, SQSClient } from '@aws-sdk/client-sqs';
import type { Aws } from './account.ts';
import { call } from './call.ts';
import { openClients, parseRegion } from './clients.ts';

const openSqs = openClients((settings) => new SQSClient({ ...settings, useQueueUrlAsEndpoint: false }));
const COUNTS = ['ApproximateNumberOfMessages', 'ApproximateNumberOfMessagesNotVisible'] as const;

/** The messages that wait and those in flight, whose workers must not be taken away. */
export async function readQueueDepth(aws: Aws, nameOrArn: string): Promise<number> {
  const sqs = openSqs(aws, parseRegion(nameOrArn));
  const [QueueName, QueueOwnerAWSAccountId] = nameOrArn.split(':').reverse();
  const lookup = new GetQueueUrlCommand({ QueueName, QueueOwnerAWSAccountId });
  const { QueueUrl } = await call('sqs:GetQueueUrl', sqs.send(lookup, aws.options));
  const command = new GetQueueAttributesCommand({ QueueUrl, AttributeNames: [...COUNTS] });
  const { Attributes = {} } = await call('sqs:GetQueueAttributes', sqs.send(command, aws.options));
  return COUNTS.reduce((sum, name) => sum + Number(Attributes[name]), 0);
}
