import * as z from 'zod';
import { requireMatch } from './checks.ts';
import { toClusterId } from './cluster-id.ts';
import { clusterKeys, clusters, computeFingerprint } from './clusters.ts';
import { applyDefaults } from './defaults.ts';
import { deployment, queues } from './deployment.ts';
import type { policy } from './interruptions.ts';
import { applyModes } from './jobs.ts';
import { modeOrModes, resolveModes } from './modes.ts';
import { notifications } from './notifications.ts';
import { decommissionEvents } from './retirement.ts';
import type { Signal, Steering } from './signals.ts';

/** The file as it is written. */
export const fileSchema = z.strictObject({
  $schema: z.string().optional(),
  version: z.literal(1),
  name: requireMatch(
    /^[a-z][a-z0-9-]{0,31}$/,
    'up to 32 lower-case letters, digits and "-", starting with a letter',
  ).default('poolkeeper'),
  mode: modeOrModes.default('observe'),
  queues: queues.default({}),
  deployment: deployment.prefault({}),
  decommissionEvents: decommissionEvents.optional(),
  notifications: notifications.default([]),
  defaults: clusterKeys.optional(),
  clusters,
});

export const configSchema = z
  .preprocess(applyDefaults, fileSchema)
  .transform(({ clusters, defaults, mode, ...file }) => {
    const entries = clusters.map((each) => ({
      ...each,
      ...applyModes(each, resolveModes(each.mode, defaults?.mode, mode)),
      id: toClusterId(each),
      owner: file.name,
      fingerprint: computeFingerprint(each),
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
