import { Annotations, CfnResource, Duration, Fn, Stack, Token, Validations } from 'aws-cdk-lib';
import * as events from 'aws-cdk-lib/aws-events';
import * as iam from 'aws-cdk-lib/aws-iam';
import * as sqs from 'aws-cdk-lib/aws-sqs';
import type { Construct, IDependable } from 'constructs';
import { MAX_RECEIVE_COUNT } from '../blueprint/functions.ts';
import type { QueuePlan, RolePlan, RulePlan } from '../blueprint/parts.ts';
import type { PlainResource } from '../blueprint/provision.ts';
import type { Site } from '../blueprint/site.ts';

export function toSite(scope: Construct): Site {
  const { partition, account, region } = Stack.of(scope);
  return {
    partition,
    account,
    region,
    isDeferred: Token.isUnresolved,
    parseAccount: (arn) => Fn.select(4, Fn.split(':', arn)),
  };
}

export function createQueue(scope: Construct, id: string, plan: QueuePlan, deadLetter?: sqs.IQueue): sqs.Queue {
  const queue = new sqs.Queue(scope, id, {
    queueName: plan.name,
    encryption: sqs.QueueEncryption.SQS_MANAGED,
    retentionPeriod: Duration.seconds(plan.retentionSeconds),
    visibilityTimeout: plan.visibilityTimeout === undefined ? undefined : Duration.seconds(plan.visibilityTimeout),
    deadLetterQueue: deadLetter && { queue: deadLetter, maxReceiveCount: MAX_RECEIVE_COUNT },
  });
  for (const statement of plan.policy) queue.addToResourcePolicy(iam.PolicyStatement.fromJson(statement));
  if (!deadLetter) acknowledge(queue, 'AwsSolutions-SQS3', 'This is the dead-letter queue.');
  return queue;
}

export function createRole(
  scope: Construct,
  id: string,
  { name, path, trust, statements, managed = [] }: RolePlan,
): iam.Role {
  const trusted = iam.PolicyStatement.fromJson(trust);
  const toDocument = (Statement: RolePlan['statements']): iam.PolicyDocument =>
    iam.PolicyDocument.fromJson({ Statement });
  const managedPolicies = managed.map(
    (each, index) => new iam.ManagedPolicy(scope, `${id}Policy${index}`, { document: toDocument(each) }),
  );
  const role = new iam.Role(scope, id, {
    roleName: name,
    path,
    assumedBy: new iam.CompositePrincipal(
      ...trusted.principals.map((principal) => new iam.PrincipalWithConditions(principal, trusted.conditions)),
    ),
    inlinePolicies: statements.length > 0 ? { poolkeeper: toDocument(statements) } : undefined,
    managedPolicies,
  });
  const reason =
    'IAM cannot limit Describe, List or network interface actions by resource. Writes to groups and instances are ' +
    "limited by the cluster's tag or the group's name, and log streams by their log group.";
  for (const each of [role, ...managedPolicies]) acknowledge(each, 'AwsSolutions-IAM5', reason);
  return role;
}

/** The ready-made targets add grants of their own, and the plan already holds the ones that are needed. */
export function toTarget(
  arn: string,
  deadLetter: sqs.IQueue,
  more: Partial<events.RuleTargetConfig> = {},
): events.IRuleTarget {
  return { bind: () => ({ arn, deadLetterConfig: { arn: deadLetter.queueArn }, ...more }) };
}

export function createRule(
  scope: Construct,
  { id, name, pattern }: RulePlan,
  target: events.IRuleTarget,
  eventBus?: events.IEventBus,
): events.Rule {
  const { 'detail-type': detailType, ...rest } = pattern;
  return new events.Rule(scope, id, {
    ruleName: name,
    eventBus,
    eventPattern: { ...rest, detailType },
    targets: [target],
  });
}

export function createPlain(scope: Construct, resources: PlainResource[], after: IDependable[]): void {
  for (const { id, Type, Properties } of resources) {
    new CfnResource(scope, id, { type: Type, properties: Properties }).node.addDependency(...after);
  }
}

export function warn(scope: Construct, warnings: string[]): void {
  for (const [index, warning] of warnings.entries()) Annotations.of(scope).addWarningV2(`poolkeeper:${index}`, warning);
}

/** Tells cdk-nag why a finding is as intended. */
export function acknowledge(scope: Construct, id: string, reason: string): void {
  Validations.of(scope).acknowledge({ id, reason });
}
