import type { Config } from '../../lib/config/schema.ts';
import { findSwallowedWarnings } from '../blueprint/checks.ts';
import { isArn } from '../blueprint/names.ts';
import { hcl } from './values.ts';
import { renderCommonVariables, renderQueueName, renderVariable } from './variables.ts';

/** An object is known not to be null even while its values are unknown, so `count` can depend on this. */
export const IN_VPC = hcl`var.vpc != null`;

const QUEUE_ARN = '^arn:aws[a-z-]*:sqs:[a-z0-9-]+:\\d{12}:[\\w-]{1,80}$';

export function renderHubVariables(config: Config): string[] {
  const local = config.clusters.filter(({ roleArn }) => !roleArn);
  return [
    ...renderCommonVariables(config, local),
    renderQueueName('interruption_queue_name', 'interruption'),
    renderQueueName('work_queue_name', 'work'),
    renderQueueName('dead_letter_queue_name', 'dead-letter'),
    renderExistingQueue(config),
    renderVpc(config),
  ];
}

function renderExistingQueue(config: Config): string {
  const { interruption: arn } = config.queues;
  const refusals = findSwallowedWarnings(config, 'arn:').map((error_message) => ({
    condition: hcl`var.existing_queue == null`,
    error_message,
  }));
  const wellFormed = {
    condition: hcl`var.existing_queue == null || can(regex(${QUEUE_ARN}, var.existing_queue.arn))`,
    error_message: 'The arn of existing_queue must be that of a standard SQS queue. FIFO queues are not supported.',
  };
  return renderVariable(
    'existing_queue',
    {
      description: 'A queue to read in place of a new interruption queue. It keeps its own rules and policy.',
      type: hcl`object({ arn = string })`,
      default: arn && isArn(arn) ? { arn } : null,
    },
    refusals.length > 0 ? refusals : [wellFormed],
  );
}

function renderVpc({ deployment: { vpc } }: Config): string {
  return renderVariable(
    'vpc',
    {
      description: 'Where to put the functions that reach clusters, if those have private endpoints.',
      type: hcl`object({ subnet_ids = list(string), security_group_ids = list(string) })`,
      default: vpc ? { subnet_ids: vpc.subnetIds, security_group_ids: vpc.securityGroupIds } : null,
    },
    [
      {
        condition: hcl`var.vpc == null || try(length(var.vpc.subnet_ids) > 0 && length(var.vpc.security_group_ids) > 0, false)`,
        error_message: 'The vpc needs at least one subnet and one security group.',
      },
    ],
  );
}
