import { EventBridgeClient, PutEventsCommand } from '@aws-sdk/client-eventbridge';
import { PublishCommand, SNSClient } from '@aws-sdk/client-sns';
import type { Aws } from './account.ts';
import { call } from './call.ts';
import { openClients, parseRegion } from './clients.ts';

const openSns = openClients((settings) => new SNSClient(settings));
const openEventBridge = openClients((settings) => new EventBridgeClient(settings));

/** The attributes are for subscriptions to filter by. SNS refuses an empty one. */
export async function publishToTopic(
  aws: Aws,
  TopicArn: string,
  { subject: Subject, body: Message }: { subject: string; body: string },
  attributes: Record<string, string>,
): Promise<void> {
  const MessageAttributes = Object.fromEntries(
    Object.entries(attributes)
      .filter(([, value]) => value)
      .map(([name, StringValue]) => [name, { DataType: 'String', StringValue }]),
  );
  const command = new PublishCommand({ TopicArn, Subject, Message, MessageAttributes });
  await call('sns:Publish', openSns(aws, parseRegion(TopicArn)).send(command, aws.options));
}

export async function putEvent(aws: Aws, EventBusName: string, DetailType: string, Detail: string): Promise<void> {
  const command = new PutEventsCommand({ Entries: [{ EventBusName, Source: 'poolkeeper', DetailType, Detail }] });
  const { Entries: [result] = [] } = await call(
    'events:PutEvents',
    openEventBridge(aws, parseRegion(EventBusName)).send(command, aws.options),
  );
  if (result?.ErrorCode) throw new Error(`events:PutEvents failed: ${result.ErrorCode}: ${result.ErrorMessage}`);
}
