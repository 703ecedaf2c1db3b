import { DescribeAccessEntryCommand } from '@aws-sdk/client-eks';
import {
  DescribeEventBusCommand,
  DescribeRuleCommand,
  EventBridgeClient,
  ListRuleNamesByTargetCommand,
} from '@aws-sdk/client-eventbridge';
import { GetQueueAttributesCommand, GetQueueUrlCommand, SQSClient } from '@aws-sdk/client-sqs';
import { GetCallerIdentityCommand, STSClient } from '@aws-sdk/client-sts';
import type { Account, Aws } from './account.ts';
import { AwsError, call } from './call.ts';
import { openClients } from './clients.ts';
import { readCluster } from './eks.ts';

// What the CLI reads to check a deployment. The functions call none of it.

const openSqs = openClients((settings) => new SQSClient({ ...settings, useQueueUrlAsEndpoint: false }));
const openEventBridge = openClients((settings) => new EventBridgeClient(settings));
const openSts = openClients((settings) => new STSClient(settings));

export interface Rule {
  name: string;
  enabled: boolean;
  pattern: string | undefined;
}

export interface QueueFacts {
  visibilityTimeout: number;
  messages: number;
  hasDeadLetterQueue: boolean;
  policy: string;
}

async function ignoreMissing<Output>(action: string, pending: Promise<Output>): Promise<Output | undefined> {
  try {
    return await call(action, pending);
  } catch (error) {
    if (error instanceof AwsError && /ResourceNotFound|QueueDoesNotExist|NonExistentQueue/.test(error.code))
      return undefined;
    throw error;
  }
}

export async function readCallerArn(account: Account, options?: Aws['options']): Promise<string> {
  const { Arn = '' } = await call(
    'sts:GetCallerIdentity',
    openSts(account).send(new GetCallerIdentityCommand(), options),
  );
  return Arn;
}

export async function describeQueue(
  account: Account,
  QueueName: string,
  owner: string | undefined,
): Promise<QueueFacts | undefined> {
  const sqs = openSqs(account);
  const found = await ignoreMissing(
    'sqs:GetQueueUrl',
    sqs.send(new GetQueueUrlCommand({ QueueName, QueueOwnerAWSAccountId: owner })),
  );
  if (!found) return undefined;
  const command = new GetQueueAttributesCommand({ QueueUrl: found.QueueUrl, AttributeNames: ['All'] });
  const { Attributes = {} } = await call('sqs:GetQueueAttributes', sqs.send(command));
  return {
    visibilityTimeout: Number(Attributes.VisibilityTimeout),
    messages: Number(Attributes.ApproximateNumberOfMessages),
    hasDeadLetterQueue: Boolean(Attributes.RedrivePolicy),
    policy: Attributes.Policy ?? '',
  };
}

export async function describeRule(account: Account, Name: string, EventBusName?: string): Promise<Rule | undefined> {
  const command = new DescribeRuleCommand({ Name, EventBusName });
  const rule = await ignoreMissing('events:DescribeRule', openEventBridge(account).send(command));
  return rule && { name: Name, enabled: rule.State !== 'DISABLED', pattern: rule.EventPattern };
}

export async function readBusPolicy(account: Account, Name: string): Promise<string> {
  const events = openEventBridge(account);
  return (
    (await ignoreMissing('events:DescribeEventBus', events.send(new DescribeEventBusCommand({ Name }))))?.Policy ?? ''
  );
}

export async function listRulesTargeting(account: Account, TargetArn: string, EventBusName?: string): Promise<Rule[]> {
  const events = openEventBridge(account);
  const rules: Rule[] = [];
  let NextToken: string | undefined;
  do {
    const command = new ListRuleNamesByTargetCommand({ TargetArn, EventBusName, NextToken });
    const page = await ignoreMissing('events:ListRuleNamesByTarget', events.send(command));
    for (const name of page?.RuleNames ?? []) {
      const rule = await describeRule(account, name, EventBusName);
      if (rule) rules.push(rule);
    }
    NextToken = page?.NextToken;
  } while (NextToken);
  return rules;
}

export interface ClusterAccess {
  usesAccessEntries: boolean;
  isOpenToLambda: boolean;
}

export async function readClusterAccess(account: Account, name: string): Promise<ClusterAccess> {
  const cluster = await readCluster(account, name);
  const { endpointPublicAccess = true, publicAccessCidrs = ['0.0.0.0/0'] } = cluster?.resourcesVpcConfig ?? {};
  return {
    usesAccessEntries: cluster?.accessConfig?.authenticationMode !== 'CONFIG_MAP',
    isOpenToLambda: endpointPublicAccess && publicAccessCidrs.includes('0.0.0.0/0'),
  };
}

/** The Kubernetes groups that a principal is mapped to, or undefined if it has no access entry. */
export async function readAccessEntryGroups(
  { eks }: Account,
  clusterName: string,
  principalArn: string,
): Promise<string[] | undefined> {
  const found = await ignoreMissing(
    'eks:DescribeAccessEntry',
    eks.send(new DescribeAccessEntryCommand({ clusterName, principalArn })),
  );
  return found && (found.accessEntry?.kubernetesGroups ?? []);
}
