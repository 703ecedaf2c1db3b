import { createHash } from 'node:crypto';
import * as z from 'zod';
import { distinct } from '../model/collections.ts';
import type { Window } from '../model/window.ts';
import { notifications, topicArn } from './notifications.ts';
import { decommissionEvents, orphans, poolRetiring, retirement } from './retirement.ts';
import { poolSizing, scaling } from './scaling.ts';
import { type Signal, type Steering, steering } from './signals.ts';
import {
  budget,
  duration,
  exactlyOne,
  isMapping,
  LOG_RETENTION_DAYS,
  matching,
  queueName,
  queueNameOrArn,
  region,
  roleArn,
  switchable,
} from './values.ts';
import { refuseSharedTargets, workload } from './workloads.ts';

const mode = z.enum(['observe', 'enforce']);
const policy = z.enum(['ignore', 'notify', 'cordon', 'drain', 'replace']);
const name = z.string().min(1, { error: 'must not be empty' });

// These names go into IAM policies, where the characters that are left out would be patterns and variables.
const groupName = matching(
  /^[^:$*?\p{Cc}]{1,255}$/u,
  'the name of an Auto Scaling group, without ":", "$", "*" or "?"',
);

const interruptions = z.strictObject({
  enabled: z.boolean().default(true),
  policies: z
    .strictObject({
      spot: policy.default('drain'),
      rebalance: policy.default('notify'),
      stateChange: policy.default('drain'),
      capacityReservation: policy.default('drain'),
      maintenance: policy.default('drain'),
      terminateHook: policy.default('drain'),
    })
    .prefault({}),
  lifecycleHooks: z
    .array(matching(/^[\w/*-]{1,255}$/, 'a hook name of letters, digits, "-", "_" and "/", where "*" matches anything'))
    .default(['poolkeeper-*']),
  hookDeadline: duration.prefault('30m'),
  joinTimeout: duration.prefault('5m'),
  maintenanceLead: duration.prefault('1h'),
  undoAfter: duration.prefault('1h'),
  budget: budget.prefault('10%'),
  deleteBlockedPods: z.boolean().default(true),
});

const pool = z
  .strictObject({
    name,
    autoScalingGroup: groupName.optional(),
    nodeGroup: name.optional(),
    karpenter: matching(
      /^((nodepool|provisioner)\/)?[^/]+$/,
      'the name of a Karpenter pool, which may begin with "nodepool/" or "provisioner/"',
    ).optional(),
    ...poolSizing,
    ...poolRetiring,
    ...steering,
  })
  .check(exactlyOne('autoScalingGroup', 'nodeGroup', 'karpenter'))
  .refine(({ min = 0, max = min }) => min <= max, { error: 'must not be more than max', path: ['min'] })
  .superRefine((each, context) => {
    const keys =
      each.karpenter === undefined
        ? []
        : Object.keys(each).filter((key) => key in poolSizing || key === 'signals' || key === 'pin');
    const message = 'does not apply to a Karpenter pool, which Karpenter sizes itself';
    for (const key of keys) context.addIssue({ code: 'custom', path: [key], message });
  })
  .refine(({ karpenter, roll }) => karpenter === undefined || !roll?.enabled, {
    error: 'does not apply to a Karpenter pool, since Karpenter replaces drifted nodes itself',
    path: ['roll'],
  });

const groupNames = z.array(groupName).default([]);
const provision = z.strictObject({
  accessEntry: z.boolean().default(false),
  terminateHooks: groupNames,
  launchHooks: groupNames,
});

const tags = z.record(z.string(), z.string());

const cluster = z
  .strictObject({
    name: matching(
      /^[0-9A-Za-z][\w-]{0,99}$/,
      'an EKS cluster name: up to 100 letters, digits, "-" and "_"',
    ).optional(),
    selector: tags.refine((given) => Object.keys(given).length > 0, { error: 'must name at least one tag' }).optional(),
    region: region.optional(),
    roleArn: roleArn.optional(),
    mode: mode.optional(),
    interruptions: switchable(interruptions).prefault({}),
    scaling,
    retirement,
    orphans,
    pools: distinctBy(z.array(pool), z.object({ name }), (item) => item.name).default([]),
    workloads: distinctBy(
      z.array(workload).max(200, { error: 'must list at most 200 workloads' }),
      z.object({ name }),
      (item) => item.name,
    )
      .superRefine(refuseSharedTargets)
      .default([]),
    prune: z.boolean().default(false),
    provision: provision.optional(),
  })
  .check(exactlyOne('name', 'selector'))
  .refine(({ selector, provision }) => !(selector && provision), {
    error: "needs the cluster's name, which a selector does not give before deployment",
    path: ['provision'],
    when: isMapping,
  });

const identity = z.object({
  name: name.optional(),
  selector: tags.optional(),
  region: z.string().optional(),
  roleArn: z.string().optional(),
});

const ids = z
  .array(matching(/^[\w-]{1,64}$/, 'an id, such as subnet-0abc or sg-0abc'))
  .min(1, { error: 'must not be empty' });
const deployment = z.strictObject({
  logRetentionDays: z.literal(LOG_RETENTION_DAYS).default(30),
  vpc: z.strictObject({ subnetIds: ids, securityGroupIds: ids }).optional(),
  operatorRoleArns: z.array(roleArn).default([]),
  monitoring: z.boolean().default(true),
  alarmTopicArns: z.array(topicArn).max(5, { error: 'must list at most 5 topics' }).default([]),
});

const queues = z
  .strictObject({
    interruption: queueNameOrArn.optional(),
    work: queueName.optional(),
    deadLetter: queueName.optional(),
  })
  .refine((given) => distinct(Object.values(given)).length === Object.values(given).filter(Boolean).length, {
    error: 'must have a different name each',
  });

/** The file as it is written. */
export const fileSchema = z.strictObject({
  $schema: z.string().optional(),
  version: z.literal(1),
  name: matching(
    /^[a-z][a-z0-9-]{0,31}$/,
    'up to 32 lower-case letters, digits and "-", starting with a letter',
  ).default('poolkeeper'),
  mode: mode.default('observe'),
  queues: queues.default({}),
  deployment: deployment.prefault({}),
  decommissionEvents: decommissionEvents.optional(),
  notifications,
  clusters: distinctBy(
    z.array(cluster).min(1, { error: 'must list at least one cluster' }),
    identity.refine((each) => each.name ?? each.selector),
    clusterId,
  ),
});

export const configSchema = fileSchema.transform(({ clusters, ...file }) => {
  const entries = clusters.map((each) => ({
    ...each,
    id: clusterId(each),
    mode: each.mode ?? file.mode,
    owner: file.name,
    fingerprint: fingerprintOf(each),
  }));
  return {
    ...file,
    clusters: entries.flatMap(({ name, selector: _, ...settings }) =>
      name === undefined ? [] : [{ ...settings, name }],
    ),
    selectors: entries.flatMap(({ name: _, selector, ...settings }) => (selector ? [{ ...settings, selector }] : [])),
  };
});

export type ConfigFile = z.input<typeof fileSchema>;
export type Config = z.output<typeof configSchema>;
export type ClusterConfig = Config['clusters'][number] & { selectedBy?: string };
/** Settings for whichever clusters of one account and region carry all of some tags. */
export type Selector = Config['selectors'][number];
/** What a cluster and a selector have in common. */
export type ClusterSettings = Omit<ClusterConfig, 'name'> & { name?: string };
export type Interruptions = ClusterConfig['interruptions'];
export type Scaling = ClusterConfig['scaling'];
export type ScaleDown = Scaling['scaleDown'];
export type PoolConfig = ClusterConfig['pools'][number];
export type Roll = NonNullable<PoolConfig['roll']>;
export type WorkloadConfig = ClusterConfig['workloads'][number];
export type Behavior = Steering['behavior'];
export type { Signal, Steering };
export type Policy = z.output<typeof policy>;

export function allSettings({ clusters, selectors }: Config): ClusterSettings[] {
  return [...clusters, ...selectors];
}

/** Whether the settings themselves ask for nodes to be retired, as opposed to leaving room for a request. */
export function plansRetirement({ orphans, pools }: ClusterSettings): boolean {
  return orphans.enabled || pools.some(({ decommission, roll }) => decommission || roll?.enabled);
}

/** Whether nodes may be decommissioned or rolled. Unless the settings say, that is so once they look after pools. */
export function allowsRetirement({ retirement, orphans, scaling, pools }: ClusterSettings): boolean {
  return retirement.enabled ?? (orphans.enabled || scaling.enabled || pools.length > 0);
}

export function isSteered({ signals = [], pin }: Partial<Steering>): boolean {
  return signals.length > 0 || pin !== undefined;
}

/** Whether a pass has pools to size, for pods or by signals. */
export function sizesPools({ scaling, pools }: ClusterSettings): boolean {
  return scaling.enabled || pools.some(isSteered);
}

export function hasWorkloads({ workloads, prune }: ClusterSettings): boolean {
  return workloads.length > 0 || prune;
}

export function signalsOf({ pools, workloads }: ClusterSettings): Signal[] {
  return [...pools, ...workloads].flatMap(({ signals = [] }) => signals);
}

export function windowsOf({ retirement, pools }: ClusterSettings, pool: string | undefined): Window[] {
  return pools.find(({ name }) => name === pool)?.windows ?? retirement.windows;
}

/** The Auto Scaling groups that belong to a cluster because its settings name them, whatever their tags. */
export function namedGroups({ pools, provision }: ClusterSettings): string[] {
  const { terminateHooks = [], launchHooks = [] } = provision ?? {};
  return distinct([...pools.map(({ autoScalingGroup }) => autoScalingGroup), ...terminateHooks, ...launchHooks]);
}

export function selectedCluster({ selector: _, ...settings }: Selector, name: string): ClusterConfig {
  return { ...settings, name, id: clusterId({ ...settings, name }), selectedBy: settings.id };
}

export function accountOf({ roleArn }: { roleArn?: string | undefined }): string | undefined {
  return roleArn?.split(':')[4];
}

export function clusterNameIn(id: string): string {
  return id.slice(id.lastIndexOf('/') + 1);
}

/** The name, qualified by as much as the file says, so that namesakes in other accounts and regions stay apart. */
function clusterId(each: z.output<typeof identity>): string {
  const selected = Object.entries(each.selector ?? {}).map(([key, value]) => `${key}=${value}`);
  return [accountOf(each), each.region, each.name ?? `[${selected.sort().join()}]`].filter(Boolean).join('/');
}

/** A digest of what is done to a cluster. How it is reached is left out, since an operator may do that differently. */
function fingerprintOf({ mode: _, region: __, roleArn: ___, ...settings }: z.output<typeof cluster>): string {
  return createHash('sha256').update(JSON.stringify(settings)).digest('hex').slice(0, 16);
}

/** Refuses repeats, also while other things are wrong with the list. */
function distinctBy<List extends z.ZodArray, Key>(list: List, key: z.ZodType<Key>, idOf: (key: Key) => string): List {
  return list.superRefine(
    (items, context) => {
      const seen = new Set<string>();
      items.forEach((item, index) => {
        const parsed = key.safeParse(item);
        if (!parsed.success) return;
        const id = idOf(parsed.data);
        if (seen.has(id)) context.addIssue({ code: 'custom', path: [index, 'name'], message: `repeats "${id}"` });
        seen.add(id);
      });
    },
    { when: ({ value }) => Array.isArray(value) },
  );
}
