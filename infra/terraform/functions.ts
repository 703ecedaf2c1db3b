import { BATCH_SIZE, CONFIG_FILE, FUNCTION_NAMES, type FunctionName, RUNTIME } from '../blueprint/functions.ts';
import { addComment, dependOn, refer, renderBlock, renderResource, type Section, TAGS } from './blocks.ts';
import type { HubPlan } from './hub-plan.ts';
import { listPolicies } from './roles.ts';
import { toPlaceholder } from './strings.ts';
import { hcl } from './values.ts';

export const NETWORK_POLICY = 'aws_iam_role_policy.controller_network';
export const QUEUE_ARNS = {
  interruption: toPlaceholder('local.interruption_queue_arn'),
  work: toPlaceholder('aws_sqs_queue.work.arn'),
};

const VPC_CONFIG = renderBlock(
  'dynamic "vpc_config"',
  { for_each: hcl`var.vpc[*]` },
  renderBlock('content', {
    subnet_ids: hcl`vpc_config.value.subnet_ids`,
    security_group_ids: hcl`vpc_config.value.security_group_ids`,
  }),
);

export function namePackage(name: FunctionName): string {
  return `${name}.zip`;
}

export function renderFunctions(hub: HubPlan): Section[] {
  const environment = {
    POOLKEEPER_CONFIG: CONFIG_FILE,
    POOLKEEPER_DEPLOYMENT: hub.prefix,
    POOLKEEPER_WORK_QUEUE_URL: hcl`aws_sqs_queue.work.url`,
    POOLKEEPER_DEAD_LETTER_QUEUE_URL: hcl`aws_sqs_queue.dead_letter.url`,
  };
  return [
    renderBlock('locals', addComment('The configuration is in each zip file, beside the code.', { environment })),
    ...FUNCTION_NAMES.flatMap((name) => [...renderFunction(name, hub), ...renderMapping(name, hub)]),
  ];
}

export function listMappings({ functions }: HubPlan): string[] {
  return FUNCTION_NAMES.filter((name) => functions[name].queue).map(
    (name) => `aws_lambda_event_source_mapping.${name}`,
  );
}

function renderFunction(name: FunctionName, { functions, roles, logRetentionDays }: HubPlan): Section[] {
  const { role, logGroup, ...plan } = functions[name];
  const filename = `${toPlaceholder('path.module')}/${namePackage(name)}`;
  const reachesClusters = role === 'controller';
  return [
    renderResource(`aws_cloudwatch_log_group.${name}`, { name: logGroup, retention_in_days: logRetentionDays }, TAGS),
    renderResource(
      `aws_lambda_function.${name}`,
      {
        function_name: plan.name,
        role: refer(`aws_iam_role.${role}`, 'arn'),
        runtime: RUNTIME,
        architectures: ['arm64'],
        handler: 'index.handler',
        timeout: plan.timeout,
        memory_size: plan.memorySize,
      },
      { filename, source_code_hash: hcl`filebase64sha256(${filename})` },
      renderBlock('environment', { variables: hcl`local.environment` }),
      reachesClusters && VPC_CONFIG,
      TAGS,
      // Lambda checks the role's rights when it joins a VPC or a queue, and needs them again to leave the VPC.
      dependOn([
        `aws_cloudwatch_log_group.${name}`,
        ...listPolicies(role, roles[role]),
        ...(reachesClusters ? [NETWORK_POLICY] : []),
      ]),
    ),
  ];
}

function renderMapping(name: FunctionName, { functions }: HubPlan): Section[] {
  const { queue, chains } = functions[name];
  const [invoked, recursion] = [`aws_lambda_function.${name}`, `aws_lambda_function_recursion_config.${name}`];
  return [
    chains &&
      addComment(
        'Each step of a drain queues the next, and Lambda would stop that after 16 steps.',
        renderResource(recursion, { function_name: refer(invoked, 'function_name'), recursive_loop: 'Allow' }),
      ),
    queue &&
      renderResource(
        `aws_lambda_event_source_mapping.${name}`,
        {
          function_name: refer(invoked, 'arn'),
          event_source_arn: QUEUE_ARNS[queue],
          batch_size: BATCH_SIZE,
          function_response_types: ['ReportBatchItemFailures'],
        },
        TAGS,
        dependOn([`aws_sqs_queue_redrive_policy.${queue}`, ...(chains ? [recursion] : [])]),
      ),
  ];
}
