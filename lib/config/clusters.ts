import { createHash } from 'node:crypto';
import * as z from 'zod';
import { groupName, region, roleArn, someTags, tags } from './aws-values.ts';
import { isMapping, makeSwitchable, requireDistinct, requireMatch, requireOneOf } from './checks.ts';
import { toClusterId } from './cluster-id.ts';
import { alarmTopicArns } from './deployment.ts';
import { interruptions } from './interruptions.ts';
import { modeOrModes } from './modes.ts';
import { notifications } from './notifications.ts';
import { freeze, sleep } from './periods.ts';
import { pool } from './pools.ts';
import { prices } from './prices.ts';
import { repair } from './repair.ts';
import { orphans, retirement } from './retirement.ts';
import { scaling } from './scaling.ts';
import { anyName, delay } from './values.ts';
import { refuseSharedTargets, workload } from './workloads.ts';

const groupNames = z.array(groupName).default([]);
const provision = z.strictObject({
  accessEntry: z.boolean().default(false),
  terminateHooks: groupNames,
  launchHooks: groupNames,
});

const zonalShift = makeSwitchable(
  z.strictObject({ enabled: z.boolean().default(true), recovery: delay.prefault('30m') }),
).prefault({});

/** Every key of a cluster. The defaults have the same. */
export const clusterKeys = z.strictObject({
  name: requireMatch(
    /^[0-9A-Za-z][\w-]{0,99}$/,
    'an EKS cluster name: up to 100 letters, digits, "-" and "_"',
  ).optional(),
  selector: someTags.optional(),
  region: region.optional(),
  roleArn: roleArn.optional(),
  mode: modeOrModes.optional(),
  interruptions: makeSwitchable(interruptions).prefault({}),
  scaling,
  prices: prices.optional(),
  retirement,
  orphans,
  repair,
  zonalShift,
  sleep: sleep.optional(),
  freeze: freeze.optional(),
  pools: requireDistinct(z.array(pool), z.object({ name: anyName }), (item) => item.name).default([]),
  workloads: requireDistinct(
    z.array(workload).max(200, { error: 'must list at most 200 workloads' }),
    z.object({ name: anyName }),
    (item) => item.name,
  )
    .superRefine(refuseSharedTargets)
    .default([]),
  prune: z.boolean().default(false),
  provision: provision.optional(),
  notifications: notifications.optional(),
  alarmTopicArns: alarmTopicArns.optional(),
});
export type ClusterKeys = z.output<typeof clusterKeys>;

const cluster = clusterKeys
  .check(requireOneOf('name', 'selector'))
  .refine(({ selector, provision }) => !(selector && provision), {
    error: "needs the cluster's name, which a selector does not give before deployment",
    path: ['provision'],
    when: isMapping,
  })
  .refine((given) => !(given.repair.enabled && given.retirement.enabled === false), {
    error: 'replaces nodes, which "retirement: false" forbids. Switch one of the two',
    path: ['repair'],
  });

const identity = z.object({
  name: anyName.optional(),
  selector: tags.optional(),
  region: z.string().optional(),
  roleArn: z.string().optional(),
});

export const clusters = requireDistinct(
  z.array(cluster).min(1, { error: 'must list at least one cluster' }),
  identity.refine((each) => each.name ?? each.selector),
  toClusterId,
);

/** A digest of what is done to a cluster. How it is reached is left out, since an operator may do that differently. */
export function computeFingerprint({
  mode: _,
  region: __,
  roleArn: ___,
  ...settings
}: z.output<typeof cluster>): string {
  return createHash('sha256').update(JSON.stringify(settings)).digest('hex').slice(0, 16);
}
