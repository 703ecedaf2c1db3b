import * as z from 'zod';
import { FUNCTIONS } from '../../../infra/blueprint/functions.ts';
import { isArn, parseQueueName } from '../../../infra/blueprint/names.ts';
import { buildArn } from '../../../infra/blueprint/site.ts';
import { describeQueue, describeRule, listRulesTargeting, type QueueFacts, type Rule } from '../../aws/inspect.ts';
import { REQUIRED_EVENT_TYPES } from '../../interruption/events/registry.ts';
import { parseArnAccount } from '../../primitives/arn.ts';
import { parseJson } from '../../primitives/errors.ts';
import { type Check, type Deployment, examine, type Finding, fail, pass, warn } from './check.ts';

const DEPLOY = 'Deploy Poolkeeper, or tell this command the --stage, region and queue names that it was deployed with.';
/** A crashed message has to come back in time for a drain within a spot notice. */
const LONGEST_VISIBILITY = 60;

const patternSchema = z.object({
  source: z.array(z.unknown()).optional(),
  'detail-type': z.array(z.unknown()).optional(),
});

/** Checks the way from AWS to the functions: the queues, the rules and the schedule. */
export async function examineDelivery(deployment: Deployment): Promise<Check[]> {
  const { names, aws, place } = deployment;
  const queue = (check: string, name: string, judge: (facts: QueueFacts) => Finding[]): Promise<Check[]> =>
    examine(names.prefix, check, async () => {
      const facts = await describeQueue(aws, parseQueueName(name), isArn(name) ? parseArnAccount(name) : undefined);
      if (!facts) return fail(`${name} does not exist`, DEPLOY);
      const findings = judge(facts);
      return findings.length > 0 ? findings : pass(name);
    });
  const checks = await Promise.all([
    queue('interruption queue', names.interruptionQueue, (facts) => [
      ...judgeSource(facts, FUNCTIONS.interruption.timeout),
      ...judgePolicy(facts),
    ]),
    queue('work queue', names.workQueue, (facts) => judgeSource(facts, FUNCTIONS.reconcile.timeout)),
    queue('dead-letter queue', names.deadLetterQueue, ({ messages }) =>
      messages > 0
        ? [
            warn(
              `it holds messages (${messages})`,
              '"poolkeeper redrive" lists them with their causes, and --apply runs them again.',
            ),
          ]
        : [],
    ),
    examine(names.prefix, 'rules', async () => {
      const rules = await listRulesTargeting(aws, toInterruptionQueueArn(deployment));
      return judgeRules(
        rules,
        isArn(names.interruptionQueue) ? 'Add or enable rules for them, with the adopted queue as target.' : DEPLOY,
      );
    }),
    examine(names.prefix, 'schedule', async () => {
      const name = `${names.prefix}-schedule`;
      const rule = await describeRule(aws, name);
      if (!rule) return fail(`the rule ${name} does not exist`, DEPLOY);
      return rule.enabled
        ? pass(name)
        : fail(`the rule ${name} is disabled`, `aws events enable-rule --name ${name} --region ${place.region}`);
    }),
  ]);
  return checks.flat();
}

export function toInterruptionQueueArn({ names, place }: Deployment): string {
  return isArn(names.interruptionQueue) ? names.interruptionQueue : buildArn(place, 'sqs', names.interruptionQueue);
}

export function judgeRules(rules: Rule[], fix: string): Finding {
  const patterns = rules
    .filter(({ enabled, pattern }) => enabled && pattern)
    .flatMap(
      ({ name, pattern = '' }) => patternSchema.safeParse(parseJson(pattern, `The pattern of ${name}`)).data ?? [],
    );
  const missed = REQUIRED_EVENT_TYPES.filter(
    ({ source, detailType }) =>
      !patterns.some(
        (pattern) =>
          (pattern.source?.includes(source) ?? true) && (pattern['detail-type']?.includes(detailType) ?? true),
      ),
  );
  if (missed.length === 0) return pass(`all ${REQUIRED_EVENT_TYPES.length} kinds of event are delivered`);
  return fail(`no enabled rule delivers: ${missed.map(({ detailType }) => detailType).join(', ')}`, fix);
}

function judgeSource({ visibilityTimeout, hasDeadLetterQueue }: QueueFacts, functionTimeout: number): Finding[] {
  const findings: Finding[] = [];
  if (visibilityTimeout < functionTimeout || visibilityTimeout > LONGEST_VISIBILITY) {
    findings.push(
      fail(
        `its visibility timeout is ${visibilityTimeout}s`,
        `Set it between ${functionTimeout}s and ${LONGEST_VISIBILITY}s.`,
      ),
    );
  }
  if (!hasDeadLetterQueue) {
    findings.push(
      warn(
        'it has no redrive policy, so a message that crashes the function is lost',
        "Point it at Poolkeeper's dead-letter queue.",
      ),
    );
  }
  return findings;
}

function judgePolicy({ policy }: QueueFacts): Finding[] {
  if (policy.includes('events.amazonaws.com')) return [];
  return [
    fail(
      'its policy does not name EventBridge',
      'Allow events.amazonaws.com to call sqs:SendMessage on it, for the rules that target it.',
    ),
  ];
}
