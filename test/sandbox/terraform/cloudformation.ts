import type { evaluateModule } from './evaluate.ts';

// A module's resources in CloudFormation's terms. An attribute that is not named here keeps its name, and so shows as a difference.

type Resources = ReturnType<typeof evaluateModule>['resources'];

const toPascalCase = (name: string) => name.replace(/(^|_)(.)/g, (_, __, letter) => letter.toUpperCase());
const rename = (values: object, names = {}) =>
  Object.fromEntries(Object.entries(values).map(([key, value]) => [names[key] ?? toPascalCase(key), value]));
const toName = (arnOrUrl: string) => arnOrUrl.replace(/.*[:/]/, '');
const parse = (json?: string) => json && JSON.parse(json);
const toDimensions = (map?: object) => map && Object.entries(map).map(([Name, Value]) => ({ Name, Value }));

/** As `resolveTemplate` calls the roles that have no name of their own. */
const nameRole = (role: string) =>
  toName(role).replace(/.*-(scheduler|forwarder)-0?$/, (_, word) => `${toPascalCase(word)}Role`);

const TYPES = {
  aws_sqs_queue: (values, take) => [
    'SQS::Queue',
    rename(
      {
        ...values,
        redrive_policy: parse(
          take('aws_sqs_queue_redrive_policy', ({ queue_url }) => toName(queue_url) === values.name)[0]?.redrive_policy,
        ),
      },
      {
        name: 'QueueName',
        message_retention_seconds: 'MessageRetentionPeriod',
        visibility_timeout_seconds: 'VisibilityTimeout',
      },
    ),
  ],
  aws_sqs_queue_policy: ({ queue_url, policy, ...rest }) => [
    'SQS::QueuePolicy',
    { Queues: [toName(queue_url)], PolicyDocument: parse(policy), ...rest },
  ],
  aws_iam_role: ({ name, name_prefix, assume_role_policy, ...rest }, take) => {
    const isOwn = ({ role }) => role === (name ?? `${name_prefix}0`);
    const managed = take('aws_iam_role_policy_attachment', isOwn).flatMap(({ policy_arn }) =>
      take('aws_iam_policy', (policy) => policy.name === toName(policy_arn)),
    );
    const Policies = [...take('aws_iam_role_policy', isOwn), ...managed].map(({ policy }) => ({
      PolicyDocument: parse(policy),
    }));
    return [
      'IAM::Role',
      { RoleName: name, AssumeRolePolicyDocument: parse(assume_role_policy), Policies, ...rename(rest) },
    ];
  },
  aws_cloudwatch_log_group: (values) => ['Logs::LogGroup', rename(values, { name: 'LogGroupName' })],
  aws_lambda_function: ({ role, environment, vpc_config, filename: _, source_code_hash: __, ...rest }, take) => {
    const [recursion] = take(
      'aws_lambda_function_recursion_config',
      (each) => each.function_name === rest.function_name,
    );
    const variables = Object.entries(environment[0].variables).map(([key, value]) => [
      key,
      key.endsWith('_URL') ? toName(value) : value,
    ]);
    return [
      'Lambda::Function',
      {
        ...rename(rest),
        Role: nameRole(role),
        Environment: { Variables: Object.fromEntries(variables) },
        VpcConfig: vpc_config && rename(vpc_config[0]),
        RecursiveLoop: recursion?.recursive_loop,
      },
    ];
  },
  aws_lambda_event_source_mapping: (values) => ['Lambda::EventSourceMapping', rename(values)],
  aws_lambda_permission: ({ statement_id: _, ...rest }) => ['Lambda::Permission', rename(rest)],
  aws_cloudwatch_event_rule: ({ event_pattern, ...rest }, take) => {
    const isOwn = ({ rule, event_bus_name }) => rule === rest.name && event_bus_name === rest.event_bus_name;
    const Targets = take('aws_cloudwatch_event_target', isOwn).map(
      ({ rule: _, event_bus_name: __, dead_letter_config, role_arn, ...target }) => ({
        ...rename(target, { target_id: 'Id' }),
        RoleArn: role_arn && nameRole(role_arn),
        DeadLetterConfig: dead_letter_config && rename(dead_letter_config[0]),
      }),
    );
    return ['Events::Rule', { State: 'ENABLED', ...rename(rest), EventPattern: parse(event_pattern), Targets }];
  },
  aws_cloudwatch_event_bus: (values) => ['Events::EventBus', rename(values)],
  aws_cloudwatch_event_bus_policy: ({ policy, ...rest }) => {
    const [{ Sid, ...first }, ...others] = parse(policy).Statement;
    return ['Events::EventBusPolicy', { ...rename(rest), StatementId: Sid, Statement: [first, ...others] }];
  },
  aws_cloudwatch_metric_alarm: ({ dimensions, metric_query, ...rest }) => {
    const Metrics = metric_query?.map(({ metric: [metric] = [], ...query }) => {
      const { namespace, metric_name, dimensions, ...statistic } = metric ?? {};
      const Metric = rename({ namespace, metric_name, dimensions: toDimensions(dimensions) });
      return { ...rename(query), MetricStat: metric && { Metric, ...rename(statistic) } };
    });
    const names = {
      ok_actions: 'OKActions',
      evaluate_low_sample_count_percentiles: 'EvaluateLowSampleCountPercentile',
    };
    return ['CloudWatch::Alarm', { ...rename(rest, names), Dimensions: toDimensions(dimensions), Metrics }];
  },
  aws_cloudwatch_dashboard: (values) => ['CloudWatch::Dashboard', rename(values)],
  aws_eks_access_entry: (values) => ['EKS::AccessEntry', rename(values)],
  aws_autoscaling_lifecycle_hook: (values) => [
    'AutoScaling::LifecycleHook',
    rename(values, { name: 'LifecycleHookName', autoscaling_group_name: 'AutoScalingGroupName' }),
  ],
};

export function toCloudFormation(resources: Resources) {
  const left = new Set(resources.filter(({ type }) => !(type in TYPES)));
  /** Terraform has resources of their own for some of what CloudFormation has as properties. */
  const take = (type: string, isOwn: (values) => boolean) =>
    [...left]
      .filter((each) => each.type === type && isOwn(each.values) && left.delete(each))
      .map(({ values }) => values);
  const all = resources
    .filter(({ type }) => type in TYPES)
    .map(({ type, values }) => {
      const isSet = ([, value]) => typeof value !== 'object' || Object.keys(value).length > 0;
      const [Type, properties] = TYPES[type](Object.fromEntries(Object.entries(values).filter(isSet)), take);
      return { Type: `AWS::${Type}`, ...properties };
    });
  return { all: JSON.parse(JSON.stringify([...all, ...[...left].map(({ address }) => ({ Type: address }))])) };
}
