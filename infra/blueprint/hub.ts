import type { ClusterConfig, Config } from '../../lib/config/schema.ts';
import { listSettings } from '../../lib/config/settings.ts';
import { listDistinct } from '../../lib/primitives/collections.ts';
import { InputError } from '../../lib/primitives/errors.ts';
import {
  findRepeatedClusters,
  findSwallowedWarnings,
  findUnansweredHooks,
  findUnreadableQueue,
  refuse,
} from './checks.ts';
import { computeVisibilityTimeout, FUNCTIONS, type FunctionName, type FunctionSettings } from './functions.ts';
import { allowEvents } from './grants.ts';
import { type HubRoles, planHubRoles } from './hub-roles.ts';
import { planHubMonitoring } from './monitoring.ts';
import { deriveNames, isArn, type NameOptions, nameFunction, nameLogGroup } from './names.ts';
import { capitalize, planQueue, type QueuePlan, type RulePlan, toRuleArn } from './parts.ts';
import { type PlainResource, planProvisioning } from './provision.ts';
import { listAwsPatterns, listHubPatterns } from './rules.ts';
import { buildArn, type Site, type Statement } from './site.ts';

export interface TimerPlan {
  id: string;
  name: string;
  arn: string;
  schedule: string;
  invokes: FunctionName;
  input?: string;
}

/** The stack with the functions, described once for all three tools. */
export interface Hub {
  prefix: string;
  functions: Record<FunctionName, FunctionSettings & { name: string; logGroup: string }>;
  logRetentionDays: number;
  vpc: Config['deployment']['vpc'];
  queues: { interruption: QueuePlan | { adopted: string }; work: QueuePlan; deadLetter: QueuePlan };
  rules: RulePlan[];
  timers: TimerPlan[];
  roles: HubRoles;
  /** Takes the events that members forward, apart from the default bus and whatever else listens there. */
  bus: { name: string; policy: { id: string; statement: Statement } | undefined } | undefined;
  monitoring: PlainResource[];
  /** These come last: an access entry needs the role, and a hook something to answer it. */
  provisioned: PlainResource[];
  warnings: string[];
}

/** A tool that can wait for the region gives its own `mayProvision`. */
export function planHub(
  config: Config,
  options: NameOptions,
  site: Site,
  mayProvision = (cluster: ClusterConfig): boolean => isLocal(cluster, site),
): Hub {
  const names = deriveNames(config, options, site.isDeferred);
  const { prefix } = names;
  const { vpc, logRetentionDays } = config.deployment;
  const clusters = listSettings(config);
  const adopted = isArn(names.interruptionQueue);
  refuse([
    ...findSwallowedWarnings(config, names.interruptionQueue),
    ...findUnreadableQueue(names, site),
    ...findUnansweredHooks(config, site.isDeferred(prefix) ? undefined : prefix),
    ...findRepeatedClusters(config, site),
  ]);

  const hasMembers = clusters.some(({ roleArn, region = site.region }) => roleArn || region !== site.region);
  // An adopted queue keeps its own rules and policy. A second policy would replace the first.
  const buses = adopted ? [] : [undefined, ...(hasMembers ? [prefix] : [])];
  const rules = buses.flatMap((bus) =>
    (bus ? listAwsPatterns(clusters) : listHubPatterns(config)).map(({ name, pattern }) => ({
      id: `${bus ? 'Member' : ''}${capitalize(name)}Rule`,
      name: `${prefix}-${name}`,
      arn: toRuleArn(`${prefix}-${name}`, site, bus),
      bus,
      pattern,
    })),
  );
  const timers = planTimers(prefix, vpc !== undefined, site);
  const interruption = {
    ...planQueue(names.interruptionQueue, 4, rules, site),
    visibilityTimeout: computeVisibilityTimeout('interruption'),
  };
  const work = { ...planQueue(names.workQueue, 4, [], site), visibilityTimeout: computeVisibilityTimeout('reconcile') };
  const deadLetter = planQueue(names.deadLetterQueue, 14, [...rules, ...timers], site);

  const planFunction = (name: FunctionName): Hub['functions'][FunctionName] => ({
    ...FUNCTIONS[name],
    name: nameFunction(prefix, name),
    logGroup: nameLogGroup(nameFunction(prefix, name)),
  });
  const { roles, warnings } = planHubRoles(config, names, site);
  const local = config.clusters.filter((cluster) => cluster.provision && mayProvision(cluster));
  const provisioned = planProvisioning(
    local,
    prefix,
    () => buildArn(site, 'iam', `role/${roles.controller.name}`),
    site,
  );
  const monitoring = planHubMonitoring(config, names, site, provisioned.length);

  return {
    prefix,
    functions: {
      interruption: planFunction('interruption'),
      reconcile: planFunction('reconcile'),
      schedule: planFunction('schedule'),
      replay: planFunction('replay'),
    },
    logRetentionDays,
    vpc,
    queues: { interruption: adopted ? { adopted: names.interruptionQueue } : interruption, work, deadLetter },
    rules,
    timers,
    roles,
    bus: hasMembers ? { name: prefix, policy: buildBusPolicy(config, prefix, site) } : undefined,
    monitoring: monitoring.resources,
    provisioned,
    warnings: [...warnings, ...monitoring.warnings, ...(adopted && hasMembers ? [explainUnroutedBus(prefix)] : [])],
  };
}

export function explainUnroutedBus(bus: string): string {
  return `Members' events arrive on the bus ${bus}. Add rules from there to the adopted queue.`;
}

function planTimers(prefix: string, inVpc: boolean, site: Site): TimerPlan[] {
  const toTimer = (word: string, rest: Omit<TimerPlan, 'id' | 'name' | 'arn'>): TimerPlan => ({
    id: `${capitalize(word)}Rule`,
    name: `${prefix}-${word}`,
    arn: toRuleArn(`${prefix}-${word}`, site),
    ...rest,
  });
  const schedule = toTimer('schedule', { schedule: 'rate(1 minute)', invokes: 'schedule' });
  // A function in a VPC that is idle for weeks loses its network, and fails its next invocation.
  return inVpc
    ? [schedule, toTimer('awake', { schedule: 'rate(1 day)', invokes: 'interruption', input: '{"Records":[]}' })]
    : [schedule];
}

function buildBusPolicy(config: Config, bus: string, site: Site): NonNullable<Hub['bus']>['policy'] {
  const accounts = listDistinct(listSettings(config).map(({ roleArn }) => roleArn && site.parseAccount(roleArn)));
  if (accounts.length === 0) return undefined;
  const sources = listDistinct(listAwsPatterns(listSettings(config)).flatMap(({ pattern }) => pattern.source));
  const statement = {
    // Only AWS can send an event from one of its own sources, so a member can forward a warning but not make one up.
    ...allowEvents([buildArn(site, 'events', `event-bus/${bus}`)], sources),
    Principal: { AWS: accounts.map((account) => buildArn({ ...site, account }, 'iam', 'root')) },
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
