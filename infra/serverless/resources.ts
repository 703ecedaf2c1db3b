import { MAX_RECEIVE_COUNT } from '../blueprint/functions.ts';
import type { QueuePlan, RolePlan, RulePlan } from '../blueprint/parts.ts';
import type { PlainResource } from '../blueprint/provision.ts';
import type { Statement } from '../blueprint/site.ts';

export type Resources = Record<
  string,
  { Type: string; Properties: object; DependsOn?: string[]; DeletionPolicy?: string; UpdateReplacePolicy?: string }
>;

export const DEAD_LETTER_QUEUE = 'DeadLetterQueue';

export function toArn(id: string): object {
  return { 'Fn::GetAtt': [id, 'Arn'] };
}

function toPolicy(statements: Statement[]): object {
  return { Version: '2012-10-17', Statement: statements };
}

export function buildQueueResources(id: string, plan: QueuePlan): Resources {
  const redrive = { deadLetterTargetArn: toArn(DEAD_LETTER_QUEUE), maxReceiveCount: MAX_RECEIVE_COUNT };
  return {
    [id]: {
      Type: 'AWS::SQS::Queue',
      DeletionPolicy: 'Delete',
      UpdateReplacePolicy: 'Delete',
      Properties: {
        QueueName: plan.name,
        SqsManagedSseEnabled: true,
        MessageRetentionPeriod: plan.retentionSeconds,
        VisibilityTimeout: plan.visibilityTimeout,
        RedrivePolicy: id === DEAD_LETTER_QUEUE ? undefined : redrive,
      },
    },
    [`${id}Policy`]: {
      Type: 'AWS::SQS::QueuePolicy',
      Properties: { Queues: [{ Ref: id }], PolicyDocument: toPolicy(plan.policy) },
    },
  };
}

export function buildRoleResources(id: string, { name, path, trust, statements, managed = [] }: RolePlan): Resources {
  const policies = managed.map((each, index): [string, Resources[string]] => [
    `${id}Policy${index}`,
    { Type: 'AWS::IAM::ManagedPolicy', Properties: { Description: '', Path: '/', PolicyDocument: toPolicy(each) } },
  ]);
  const Properties = {
    RoleName: name,
    Path: path,
    AssumeRolePolicyDocument: toPolicy([trust]),
    Policies: statements.length > 0 ? [{ PolicyName: 'poolkeeper', PolicyDocument: toPolicy(statements) }] : undefined,
    ManagedPolicyArns: policies.length > 0 ? policies.map(([Ref]) => ({ Ref })) : undefined,
  };
  return { ...Object.fromEntries(policies), [id]: { Type: 'AWS::IAM::Role', Properties } };
}

export function toRuleResource(
  { id, name }: Pick<RulePlan, 'id' | 'name'>,
  trigger: object,
  target: object,
  queues = [DEAD_LETTER_QUEUE],
): Resources {
  const Targets = [{ Id: 'Target0', ...target, DeadLetterConfig: { Arn: toArn(DEAD_LETTER_QUEUE) } }];
  // Without the queues' policies, the first events would be refused.
  const DependsOn = queues.map((queue) => `${queue}Policy`);
  return {
    [id]: { Type: 'AWS::Events::Rule', DependsOn, Properties: { Name: name, State: 'ENABLED', ...trigger, Targets } },
  };
}

export function buildPlainResources(resources: PlainResource[], after: string[]): Resources[] {
  return resources.map(({ id, ...resource }) => ({
    [id]: { ...resource, DependsOn: after.length > 0 ? after : undefined },
  }));
}

/** One section of a template, in which each text that mentions a pseudo parameter has become an `Fn::Sub`. */
export function merge(parts: Resources[]): unknown {
  const text = JSON.stringify(Object.assign({}, ...parts));
  return JSON.parse(text, (_key, value: unknown) =>
    typeof value === 'string' && value.includes('${AWS::') ? { 'Fn::Sub': value } : value,
  );
}
