import type { RulePlan } from '../blueprint/parts.ts';
import { dependOn, renderBlock, renderResource, type Section, TAGS } from './blocks.ts';
import { toPlaceholder } from './strings.ts';
import { type Expression, hcl, toSpread } from './values.ts';

export const TO_DEAD_LETTERS = renderBlock('dead_letter_config', { arn: hcl`aws_sqs_queue.dead_letter.arn` });
export const DEAD_LETTER_POLICY = 'aws_sqs_queue_policy.dead_letter';
/** The id that the other tools give a rule's one target. */
export const TARGET_ID = 'Target0';

interface RuleOptions {
  target: { arn: unknown; role_arn?: unknown };
  /** The policies without which the first events would be refused, beside that of the dead-letter queue. */
  after: string[];
  bus?: string;
  onlyIf?: Expression;
}

/** Rules with one target, as one resource for them all. The target comes last, since it starts the flow of events. */
export function renderRules(label: string, rules: RulePlan[], { target, after, bus, onlyIf }: RuleOptions): Section[] {
  const start = rules[0]?.name.replace(/[^-]*$/, '') ?? '';
  const stray = rules.find(({ name }) => !name.startsWith(start));
  if (stray) throw new Error(`The name of ${stray.id} does not start as those of the other rules do.`);
  const patterns = rules.map(({ name, pattern }) => [name.slice(start.length), hcl`jsonencode(${pattern})`]);
  const all = toPlaceholder(`local.${label}_patterns`);
  return [
    renderBlock('locals', { [`${label}_patterns`]: Object.fromEntries(patterns) }),
    renderResource(
      `aws_cloudwatch_event_rule.${label}`,
      { for_each: onlyIf ? hcl`${onlyIf} ? ${all} : {}` : all },
      { name: start + toPlaceholder('each.key'), event_bus_name: bus, event_pattern: hcl`each.value` },
      TAGS,
    ),
    renderResource(
      `aws_cloudwatch_event_target.${label}`,
      { for_each: toPlaceholder(`aws_cloudwatch_event_rule.${label}`) },
      { rule: hcl`each.value.name`, event_bus_name: bus, target_id: TARGET_ID, ...target },
      TO_DEAD_LETTERS,
      dependOn([...after, DEAD_LETTER_POLICY]),
    ),
  ];
}

/** By each rule's ARN, what stands for it in a list. */
export function referToRules(label: string, rules: RulePlan[]): Record<string, string> {
  const all = toSpread(`[for rule in aws_cloudwatch_event_rule.${label} : rule.arn]`);
  return Object.fromEntries(rules.map(({ arn }) => [arn, all]));
}
