import { fillInValues } from '../../lib/config/deferred.ts';
import { explainUnroutedBus, type TimerPlan } from '../blueprint/hub.ts';
import type { RulePlan } from '../blueprint/parts.ts';
import { buildArn } from '../blueprint/site.ts';
import {
  addComment,
  countIf,
  dependOn,
  refer,
  renderCheck,
  renderResource,
  type Section,
  TAGS,
  toSnakeCase,
} from './blocks.ts';
import type { HubPlan } from './hub-plan.ts';
import { IN_VPC } from './hub-variables.ts';
import { OWNS_QUEUE } from './queues.ts';
import { encodePolicy } from './roles.ts';
import { DEAD_LETTER_POLICY, referToRules, renderRules, TARGET_ID, TO_DEAD_LETTERS } from './rules.ts';
import { PROVIDER_SITE } from './site.ts';
import { type Expression, hcl, toSpread } from './values.ts';

const BUS = 'aws_cloudwatch_event_bus.members';
const TO_QUEUE = { target: { arn: hcl`local.interruption_queue_arn` }, after: ['aws_sqs_queue_policy.interruption'] };

/** All that sets the hub's functions off. */
export function renderEvents(hub: HubPlan): Section[] {
  return [
    ...renderRules('event', listRules(hub, undefined), { ...TO_QUEUE, onlyIf: OWNS_QUEUE }),
    ...hub.timers.flatMap((timer) => renderTimer(timer, findCondition(timer, hub))),
    ...renderBus(hub),
  ];
}

/** By the ARN of each rule and timer, what stands for it in a list. */
export function referToSenders(hub: HubPlan): Record<string, string> {
  const timers = hub.timers.map((timer) => {
    const rule = `aws_cloudwatch_event_rule.${labelTimer(timer)}`;
    return [timer.arn, findCondition(timer, hub) ? toSpread(`${rule}[*].arn`) : refer(rule, 'arn')];
  });
  return {
    ...referToRules('event', listRules(hub, undefined)),
    ...(hub.bus && referToRules('member_event', listRules(hub, hub.bus.name))),
    ...Object.fromEntries(timers),
  };
}

export function listTargets({ bus, timers }: HubPlan): string[] {
  const labels = ['event', ...(bus ? ['member_event'] : []), ...timers.map(labelTimer)];
  return labels.map((label) => `aws_cloudwatch_event_target.${label}`);
}

function renderTimer(timer: TimerPlan, onlyIf: Expression | undefined): Section[] {
  const label = labelTimer(timer);
  const [rule, invoked] = [`aws_cloudwatch_event_rule.${label}`, `aws_lambda_function.${timer.invokes}`];
  return [
    renderResource(rule, countIf(onlyIf), { name: timer.name, schedule_expression: timer.schedule }, TAGS),
    renderResource(`aws_lambda_permission.${label}`, countIf(onlyIf), {
      statement_id: timer.id,
      action: 'lambda:InvokeFunction',
      function_name: refer(invoked, 'function_name'),
      principal: 'events.amazonaws.com',
      source_arn: refer(rule, 'arn', onlyIf),
    }),
    renderResource(
      `aws_cloudwatch_event_target.${label}`,
      countIf(onlyIf),
      { rule: refer(rule, 'name', onlyIf), target_id: TARGET_ID, arn: refer(invoked, 'arn'), input: timer.input },
      TO_DEAD_LETTERS,
      dependOn([`aws_lambda_permission.${label}`, DEAD_LETTER_POLICY]),
    ),
  ];
}

function renderBus(hub: HubPlan): Section[] {
  const { bus, onlyRegion } = hub;
  if (!bus) return [];
  const onlyIf = onlyRegion ? hcl`local.region != ${onlyRegion}` : undefined;
  const name = refer(BUS, 'name', onlyIf);
  const arns = { [buildArn(PROVIDER_SITE, 'events', `event-bus/${bus.name}`)]: refer(BUS, 'arn', onlyIf) };
  const statement = bus.policy && { Sid: bus.policy.id, ...fillInValues(bus.policy.statement, arns) };
  return [
    addComment(
      'Other accounts and regions forward their events to this bus.',
      renderResource(BUS, countIf(onlyIf), { name: bus.name }, TAGS),
    ),
    statement &&
      renderResource(
        'aws_cloudwatch_event_bus_policy.members',
        countIf(onlyIf),
        { event_bus_name: name },
        { policy: encodePolicy([statement]) },
      ),
    ...renderRules('member_event', listRules(hub, bus.name), {
      ...TO_QUEUE,
      bus: name,
      onlyIf: onlyIf ? hcl`${OWNS_QUEUE} && ${onlyIf}` : OWNS_QUEUE,
    }),
    renderCheck('member_events', {
      condition: onlyRegion ? hcl`${OWNS_QUEUE} || local.region == ${onlyRegion}` : OWNS_QUEUE,
      error_message: explainUnroutedBus(bus.name),
    }),
  ];
}

function listRules({ rules }: HubPlan, bus: string | undefined): RulePlan[] {
  return rules.filter((rule) => rule.bus === bus);
}

function findCondition({ id }: TimerPlan, { onlyInVpc }: HubPlan): Expression | undefined {
  return onlyInVpc.timers.includes(id) ? IN_VPC : undefined;
}

function labelTimer({ id }: TimerPlan): string {
  return toSnakeCase(id.replace(/Rule$/, ''));
}
