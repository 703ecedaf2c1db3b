import type { ClusterConfig, Config } from '../../lib/config/schema.ts';
import { allSettings } from '../../lib/config/settings.ts';
import { distinct } from '../../lib/primitives/collections.ts';
import { InputError } from '../../lib/primitives/errors.ts';
import { refuse, repeatedClusters, swallowedWarnings, unansweredHooks, unreadableQueue } from './checks.ts';
import {
  FUNCTION_NAMES,
  FUNCTIONS,
  type FunctionName,
  type FunctionSettings,
  visibilityTimeoutFor,
} from './functions.ts';
import { notificationStatements } from './grants.ts';
import { monitoring } from './monitoring.ts';
import { controllerRoleName, isArn, type NameOptions, namesOf } from './names.ts';
import {
  capitalized,
  type QueuePlan,
  queuePlan,
  type RolePlan,
  type RulePlan,
  ruleArn,
  trustService,
} from './parts.ts';
import { clusterPermissions } from './permissions.ts';
import { type PlainResource, provisioned } from './provision.ts';
import { awsPatterns, hubPatterns } from './rules.ts';
import { allow, arnAt, type Site, type Statement } from './site.ts';

/** Lambda insists on these, for every resource, before it puts a function in a VPC. */
const NETWORK_ACTIONS = [
  'ec2:AssignPrivateIpAddresses',
  'ec2:CreateNetworkInterface',
  'ec2:DeleteNetworkInterface',
  'ec2:DescribeNetworkInterfaces',
  'ec2:DescribeSubnets',
  'ec2:UnassignPrivateIpAddresses',
];

export interface TimerPlan {
  id: string;
  name: string;
  arn: string;
  schedule: string;
  invokes: FunctionName;
  input?: string;
}

/** The stack with the functions, described once for serverless.yml and for CDK. */
export interface Hub {
  prefix: string;
  functions: Record<FunctionName, FunctionSettings & { name: string; logGroup: string }>;
  logRetentionDays: number;
  vpc: Config['deployment']['vpc'];
  queues: { interruption: QueuePlan | { adopted: string }; work: QueuePlan; deadLetter: QueuePlan };
  rules: RulePlan[];
  timers: TimerPlan[];
  roles: Record<FunctionSettings['role'], RolePlan>;
  /** Takes the events that members forward, apart from the default bus and whatever else listens there. */
  bus: { name: string; policy: { id: string; statement: Statement } | undefined } | undefined;
  monitoring: PlainResource[];
  /** These come last: an access entry needs the role, and a hook something to answer it. */
  provisioned: PlainResource[];
  warnings: string[];
}

export function planHub(config: Config, options: NameOptions, site: Site): Hub {
  const names = namesOf(config, options, site.isDeferred);
  const { prefix } = names;
  const { vpc, logRetentionDays } = config.deployment;
  const clusters = allSettings(config);
  const adopted = isArn(names.interruptionQueue);
  refuse([
    ...swallowedWarnings(config, names.interruptionQueue),
    ...unreadableQueue(names, site),
    ...unansweredHooks(config, prefix),
    ...repeatedClusters(config, site),
  ]);

  const hasMembers = clusters.some(({ roleArn, region = site.region }) => roleArn || region !== site.region);
  // An adopted queue keeps its own rules and policy. A second policy would replace the first.
  const buses = adopted ? [] : [undefined, ...(hasMembers ? [prefix] : [])];
  const rules = buses.flatMap((bus) =>
    (bus ? awsPatterns(clusters) : hubPatterns(config)).map(({ name, pattern }) => ({
      id: `${bus ? 'Member' : ''}${capitalized(name)}Rule`,
      name: `${prefix}-${name}`,
      arn: ruleArn(`${prefix}-${name}`, site, bus),
      bus,
      pattern,
    })),
  );
  const timers = timersOf(prefix, vpc !== undefined, site);
  const interruption = {
    ...queuePlan(names.interruptionQueue, 4, rules, site),
    visibilityTimeout: visibilityTimeoutFor('interruption'),
  };
  const work = { ...queuePlan(names.workQueue, 4, [], site), visibilityTimeout: visibilityTimeoutFor('reconcile') };
  const deadLetter = queuePlan(names.deadLetterQueue, 14, [...rules, ...timers], site);

  const functionPlan = (name: FunctionName): Hub['functions'][FunctionName] => ({
    ...FUNCTIONS[name],
    name: `${prefix}-${name}`,
    logGroup: `/aws/lambda/${prefix}-${name}`,
  });
  const logging = (role: FunctionSettings['role']): Statement =>
    allow(
      ['logs:CreateLogStream', 'logs:PutLogEvents'],
      FUNCTION_NAMES.map(functionPlan)
        .filter((each) => each.role === role)
        .map(({ logGroup }) => arnAt(site, 'logs', `log-group:${logGroup}:*`)),
    );
  const { statements, managed, warnings } = clusterPermissions(
    clusters.filter(({ roleArn }) => !roleArn),
    clusters.filter(({ roleArn }) => roleArn),
    site,
  );
  const controller = {
    name: controllerRoleName(prefix, site.region),
    trust: trustService('lambda.amazonaws.com'),
    managed,
    statements: [
      logging('controller'),
      allow(
        ['sqs:ChangeMessageVisibility', 'sqs:DeleteMessage', 'sqs:GetQueueAttributes', 'sqs:ReceiveMessage'],
        [adopted ? names.interruptionQueue : interruption.arn, work.arn],
      ),
      allow(['sqs:SendMessage'], [work.arn, deadLetter.arn]),
      ...statements,
      ...notificationStatements(config.notifications, site),
      ...(vpc ? [allow(NETWORK_ACTIONS, ['*'])] : []),
    ],
  };
  const local = config.clusters.filter((cluster) => cluster.provision && isLocal(cluster, site));

  return {
    prefix,
    functions: {
      interruption: functionPlan('interruption'),
      reconcile: functionPlan('reconcile'),
      schedule: functionPlan('schedule'),
      replay: functionPlan('replay'),
    },
    logRetentionDays,
    vpc,
    queues: { interruption: adopted ? { adopted: names.interruptionQueue } : interruption, work, deadLetter },
    rules,
    timers,
    roles: {
      controller,
      scheduler: {
        trust: controller.trust,
        statements: [logging('scheduler'), allow(['sqs:SendMessage'], [work.arn])],
      },
    },
    bus: hasMembers ? { name: prefix, policy: busPolicy(config, prefix, site) } : undefined,
    monitoring: config.deployment.monitoring ? monitoring(names, config.deployment.alarmTopicArns, site) : [],
    provisioned: provisioned(local, prefix, () => arnAt(site, 'iam', `role/${controller.name}`), site),
    warnings:
      adopted && hasMembers
        ? [...warnings, `Members' events arrive on the bus ${prefix}. Add rules from there to the adopted queue.`]
        : warnings,
  };
}

function timersOf(prefix: string, inVpc: boolean, site: Site): TimerPlan[] {
  const timer = (word: string, rest: Omit<TimerPlan, 'id' | 'name' | 'arn'>): TimerPlan => ({
    id: `${capitalized(word)}Rule`,
    name: `${prefix}-${word}`,
    arn: ruleArn(`${prefix}-${word}`, site),
    ...rest,
  });
  const schedule = timer('schedule', { schedule: 'rate(1 minute)', invokes: 'schedule' });
  // A function in a VPC that is idle for weeks loses its network, and fails its next invocation.
  return inVpc
    ? [schedule, timer('awake', { schedule: 'rate(1 day)', invokes: 'interruption', input: '{"Records":[]}' })]
    : [schedule];
}

function busPolicy(config: Config, bus: string, site: Site): NonNullable<Hub['bus']>['policy'] {
  const accounts = distinct(allSettings(config).map(({ roleArn }) => roleArn && site.accountIn(roleArn)));
  if (accounts.length === 0) return undefined;
  const statement = {
    // Only AWS can send an event from one of its own sources, so a member can forward a warning but not make one up.
    ...allow(['events:PutEvents'], [arnAt(site, 'events', `event-bus/${bus}`)], {
      StringEquals: {
        'events:source': distinct(awsPatterns(allSettings(config)).flatMap(({ pattern }) => pattern.source)),
      },
    }),
    Principal: { AWS: accounts.map((account) => arnAt({ ...site, account }, 'iam', 'root')) },
  };
  // CloudFormation wants the id to be unique across all stacks, and not only on its bus.
  return { id: `${bus}-members`, statement };
}

/** A cluster with a role or in another region gets its access entry and hooks from a member stack. */
function isLocal({ id, roleArn, region }: ClusterConfig, site: Site): boolean {
  if (roleArn) return false;
  if (region === undefined || region === site.region) return true;
  if (!site.isDeferred(site.region) && !site.isDeferred(region)) return false;
  throw new InputError(
    `Whether ${id} is in this stack's region is not known, and its provision depends on that. Give the stack an env, or leave the cluster's region out.`,
  );
}
