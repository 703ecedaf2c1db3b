import { queueName, queueNameOrArn } from '../../lib/config/aws-values.ts';
import { requireMatch } from '../../lib/config/checks.ts';
import type { Config } from '../../lib/config/schema.ts';
import { InputError } from '../../lib/primitives/errors.ts';
import type { FunctionName } from './functions.ts';

export const DEFAULT_STAGE = 'dev';

// With a name of 32, the longest that keeps every function, rule and role within AWS's 64 characters.
export const stageName = requireMatch(/^[A-Za-z0-9-]{1,16}$/, 'up to 16 letters, digits and "-"');

/** What a parameter, a prop or a flag may set. Each wins over the configuration. */
export interface NameOptions {
  stage?: string | undefined;
  /** A name, or the ARN of an existing queue to adopt. */
  interruptionQueue?: string | undefined;
  workQueue?: string | undefined;
  deadLetterQueue?: string | undefined;
}

export interface Names {
  /** Starts the name of everything else. */
  prefix: string;
  interruptionQueue: string;
  workQueue: string;
  deadLetterQueue: string;
}

export function deriveNames(
  { name, queues }: Config,
  options: NameOptions,
  isDeferred = (_text: string): boolean => false,
): Names {
  const { stage = DEFAULT_STAGE } = options;
  const prefix = `${name}-${stage}`;
  const chosen = {
    interruptionQueue: options.interruptionQueue ?? queues.interruption ?? `${prefix}-interruptions`,
    workQueue: options.workQueue ?? queues.work ?? `${prefix}-work`,
    deadLetterQueue: options.deadLetterQueue ?? queues.deadLetter ?? `${prefix}-dead-letters`,
  };
  const checks = [
    ['stage', stage, stageName],
    ['interruptionQueue', options.interruptionQueue, queueNameOrArn],
    ['workQueue', options.workQueue, queueName],
    ['deadLetterQueue', options.deadLetterQueue, queueName],
  ] as const;
  const problems = checks.flatMap(([key, value, schema]) => {
    const issues = value === undefined || isDeferred(value) ? [] : (schema.safeParse(value).error?.issues ?? []);
    return issues.map(({ message }) => `${key} cannot be "${value}": it ${message}.`);
  });
  const queueNames = Object.values(chosen).map(parseQueueName);
  if (new Set(queueNames).size < queueNames.length)
    problems.push(`The three queues need three names, not ${queueNames.join(', ')}.`);
  if (problems.length > 0) throw new InputError(problems.join(' '));
  return { prefix, ...chosen };
}

export function isArn(queue: string): boolean {
  return queue.startsWith('arn:');
}

export function parseQueueName(queue: string): string {
  return queue.slice(queue.lastIndexOf(':') + 1);
}

export function nameFunction(prefix: string, name: FunctionName): string {
  return `${prefix}-${name}`;
}

export function nameLogGroup(functionName: string): string {
  return `/aws/lambda/${functionName}`;
}

/** Roles are global, so the region keeps two regions' deployments apart. */
export function nameControllerRole(prefix: string, region: string): string {
  return `${prefix}-${region}`;
}

export const HOOK_KINDS = ['terminate', 'launch'] as const;
export type HookKind = (typeof HOOK_KINDS)[number];

/** Starts so that the default `lifecycleHooks` pattern matches it. */
export function nameHook(prefix: string, kind: HookKind): string {
  return `${prefix.startsWith('poolkeeper-') ? '' : 'poolkeeper-'}${prefix}-${kind}`;
}
