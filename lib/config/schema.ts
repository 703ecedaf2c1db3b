import * as z from 'zod';
import { budget, duration, matching } from './values.ts';

const mode = z.enum(['observe', 'enforce']);
const policy = z.enum(['ignore', 'notify', 'cordon', 'drain', 'replace']);
const queueName = matching(/^[\w-]{1,80}$/, 'up to 80 letters, digits, "-" and "_"');
const name = z.string().min(1, { error: 'must not be empty' });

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
  .strictObject({ name, autoScalingGroup: name.optional(), nodeGroup: name.optional(), karpenter: name.optional() })
  .refine(
    ({ autoScalingGroup, nodeGroup, karpenter }) =>
      [autoScalingGroup, nodeGroup, karpenter].filter(Boolean).length === 1,
    {
      error: 'needs exactly one of autoScalingGroup, nodeGroup and karpenter',
      when: ({ value }) => typeof value === 'object' && value !== null,
    },
  );

const cluster = z.strictObject({
  name: matching(/^[0-9A-Za-z][\w-]{0,99}$/, 'an EKS cluster name: up to 100 letters, digits, "-" and "_"'),
  region: matching(/^[a-z]{2,4}(-[a-z]+){1,2}-\d{1,2}$/, 'an AWS region, such as eu-west-1').optional(),
  roleArn: matching(
    /^arn:aws[a-z-]*:iam::\d{12}:role\/[!-~]{1,576}$/,
    'the ARN of a role, such as arn:aws:iam::123456789012:role/poolkeeper',
  ).optional(),
  mode: mode.optional(),
  interruptions: z
    .preprocess((value) => (typeof value === 'boolean' ? { enabled: value } : value), interruptions)
    .prefault({}),
  pools: distinctBy(z.array(pool), z.object({ name }), (item) => item.name).default([]),
});

const identity = z.object({ name, region: z.string().optional(), roleArn: z.string().optional() });

/** The file as it is written. */
export const fileSchema = z.strictObject({
  version: z.literal(1),
  name: matching(
    /^[a-z][a-z0-9-]{0,31}$/,
    'up to 32 lower-case letters, digits and "-", starting with a letter',
  ).default('poolkeeper'),
  mode: mode.default('observe'),
  queues: z
    .strictObject({ interruption: queueName.optional(), work: queueName.optional(), deadLetter: queueName.optional() })
    .default({}),
  clusters: distinctBy(z.array(cluster).min(1, { error: 'must list at least one cluster' }), identity, clusterId),
});

export const configSchema = fileSchema.transform((file) => ({
  ...file,
  clusters: file.clusters.map((each) => ({ ...each, id: clusterId(each), mode: each.mode ?? file.mode })),
}));

export type Config = z.output<typeof configSchema>;
export type ClusterConfig = Config['clusters'][number];
export type Interruptions = ClusterConfig['interruptions'];
export type Policy = z.output<typeof policy>;

export function accountOf({ roleArn }: { roleArn?: string | undefined }): string | undefined {
  return roleArn?.split(':')[4];
}

/** The name, qualified by as much as the file says, so that namesakes in other accounts and regions stay apart. */
function clusterId(each: z.output<typeof identity>): string {
  return [accountOf(each), each.region, each.name].filter(Boolean).join('/');
}

/** Refuses repeats, also while other things are wrong with the list, so that one run shows every problem. */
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
