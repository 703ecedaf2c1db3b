import { fillInValues } from '../../lib/config/deferred.ts';
import type { Config } from '../../lib/config/schema.ts';
import { MAX_RECEIVE_COUNT } from '../blueprint/functions.ts';
import { deriveNames, isArn } from '../blueprint/names.ts';
import type { QueuePlan } from '../blueprint/parts.ts';
import {
  addComment,
  countIf,
  dependOn,
  type Rule,
  refer,
  renderBlock,
  renderLifecycle,
  renderResource,
  type Section,
  TAGS,
} from './blocks.ts';
import type { HubPlan } from './hub-plan.ts';
import { encodePolicy } from './roles.ts';
import { referToPrefix, STAGE } from './site.ts';
import { hasPlaceholder } from './strings.ts';
import { type Expression, hcl } from './values.ts';

export const OWNS_QUEUE = hcl`local.create_queue`;

const QUEUE_RULES: Rule[] = [
  {
    condition: hcl`length(distinct([local.interruption_queue_name, local.work_queue_name, local.dead_letter_queue_name])) == 3`,
    error_message: 'The three queues need three names.',
  },
  {
    condition: hcl`local.create_queue || var.interruption_queue_name == null`,
    error_message: 'An existing queue has its own name. Set either interruption_queue_name or existing_queue to null.',
  },
  {
    condition: hcl`local.create_queue || local.interruption_queue_name != "\${local.prefix}-interruptions"`,
    error_message: "The existing queue has the name of the module's own, which adopting it would destroy.",
  },
  {
    condition: hcl`local.create_queue ? true : split(":", var.existing_queue.arn)[3] == local.region`,
    error_message: 'The existing queue is in another region, and a function can read only queues of its own.',
  },
];

interface QueueOptions {
  name?: Expression;
  onlyIf?: Expression;
  rules?: Rule[];
}

/** A queue and its policy. All but the one labelled dead_letter send what fails there. */
export function renderQueue(
  label: string,
  plan: QueuePlan,
  { name, onlyIf, rules = [] }: QueueOptions = {},
): Section[] {
  const queue = `aws_sqs_queue.${label}`;
  const redrives = label !== 'dead_letter';
  const redrive = { deadLetterTargetArn: hcl`aws_sqs_queue.dead_letter.arn`, maxReceiveCount: MAX_RECEIVE_COUNT };
  return [
    renderResource(
      queue,
      countIf(onlyIf),
      {
        name: name ?? plan.name,
        sqs_managed_sse_enabled: true,
        message_retention_seconds: plan.retentionSeconds,
        visibility_timeout_seconds: plan.visibilityTimeout,
      },
      TAGS,
      // The queue reads back what the next resource sets, and would take other spaces in it for a change.
      renderLifecycle(rules, redrives ? ['redrive_policy'] : []),
    ),
    redrives &&
      renderResource(
        `aws_sqs_queue_redrive_policy.${label}`,
        countIf(onlyIf),
        { queue_url: refer(queue, 'url', onlyIf) },
        { redrive_policy: hcl`jsonencode(${redrive})` },
      ),
    renderResource(
      `aws_sqs_queue_policy.${label}`,
      countIf(onlyIf),
      { queue_url: refer(queue, 'url', onlyIf) },
      { policy: encodePolicy(fillInValues(plan.policy, { [plan.arn]: refer(queue, 'arn', onlyIf) })) },
      // Both set attributes of the one queue, so they take turns.
      redrives && dependOn([`aws_sqs_queue_redrive_policy.${label}`]),
    ),
  ];
}

export function renderHubQueues(config: Config, { interruption, work, deadLetter }: HubPlan['queues']): Section[] {
  const { interruption: given, ...others } = config.queues;
  // An ARN in the configuration is the default of existing_queue.
  const queues = given && isArn(given) ? others : config.queues;
  const names = referToPrefix(deriveNames({ ...config, queues }, { stage: STAGE }, hasPlaceholder), config);
  const ownName = hcl`coalesce(var.interruption_queue_name, ${names.interruptionQueue})`;
  return [
    renderBlock(
      'locals',
      addComment('An existing queue takes the place of the interruption queue, and of the rules that feed it.', {
        create_queue: hcl`var.existing_queue == null`,
      }),
      {
        interruption_queue_arn: hcl`local.create_queue ? aws_sqs_queue.interruption[0].arn : var.existing_queue.arn`,
        interruption_queue_name: hcl`local.create_queue ? ${ownName} : split(":", var.existing_queue.arn)[5]`,
        work_queue_name: hcl`coalesce(var.work_queue_name, ${names.workQueue})`,
        dead_letter_queue_name: hcl`coalesce(var.dead_letter_queue_name, ${names.deadLetterQueue})`,
      },
    ),
    ...('adopted' in interruption ? [] : renderQueue('interruption', interruption, { onlyIf: OWNS_QUEUE })),
    // The rules are not on the dead-letter queue, which an existing queue may refer to without a cycle.
    ...renderQueue('work', work, { name: hcl`local.work_queue_name`, rules: QUEUE_RULES }),
    ...renderQueue('dead_letter', deadLetter, { name: hcl`local.dead_letter_queue_name` }),
  ];
}
