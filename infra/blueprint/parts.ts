import type { EventPattern } from './rules.ts';
import { allow, buildArn, type Site, type Statement } from './site.ts';

const DAY_SECONDS = 24 * 60 * 60;

export interface QueuePlan {
  name: string;
  arn: string;
  retentionSeconds: number;
  visibilityTimeout?: number;
  policy: Statement[];
}

export interface RulePlan {
  id: string;
  name: string;
  arn: string;
  bus?: string | undefined;
  pattern: EventPattern;
}

export interface RolePlan {
  name?: string;
  path?: string;
  trust: Statement;
  statements: Statement[];
  /** Further policies, for statements that do not fit inline. */
  managed?: Statement[][];
}

/** A queue that only TLS reaches, and that the given rules may send to. */
export function planQueue(name: string, retentionDays: number, senders: { arn: string }[], site: Site): QueuePlan {
  const arn = buildArn(site, 'sqs', name);
  const tlsOnly: Statement = {
    Effect: 'Deny',
    Principal: { AWS: '*' },
    Action: ['sqs:*'],
    Resource: [arn],
    Condition: { Bool: { 'aws:SecureTransport': 'false' } },
  };
  const fromRules: Statement = {
    ...allow(['sqs:SendMessage'], [arn], { ArnEquals: { 'aws:SourceArn': senders.map((rule) => rule.arn) } }),
    Principal: { Service: 'events.amazonaws.com' },
  };
  return {
    name,
    arn,
    retentionSeconds: retentionDays * DAY_SECONDS,
    policy: senders.length > 0 ? [tlsOnly, fromRules] : [tlsOnly],
  };
}

export function toRuleArn(name: string, site: Site, bus?: string): string {
  return buildArn(site, 'events', bus ? `rule/${bus}/${name}` : `rule/${name}`);
}

export function trustService(Service: string): Statement {
  return { Effect: 'Allow', Action: ['sts:AssumeRole'], Principal: { Service } };
}

export function capitalize(word: string): string {
  return word.charAt(0).toUpperCase() + word.slice(1);
}
