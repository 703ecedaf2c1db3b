import * as z from 'zod';
import { loadConfig } from '../config/load.ts';
import type { ClusterConfig, Config } from '../config/schema.ts';
import { InputError } from '../model/errors.ts';
import { decodeSnapshot, type Snapshot } from '../model/snapshot.ts';
import { MIB, readText } from '../text/read.ts';

const MAX_SNAPSHOT_BYTES = 256 * MIB;

export const commonOptions = z.object({
  config: z.string(),
  cluster: z.string().optional(),
  output: z.enum(['text', 'json']),
  detailedExitcode: z.boolean().default(false),
});
export type CommonOptions = z.output<typeof commonOptions>;

export function parseOptions<Schema extends z.ZodType>(schema: Schema, given: unknown): z.output<Schema> {
  const parsed = schema.safeParse(given);
  if (parsed.success) return parsed.data;
  throw new InputError(parsed.error.issues.map(({ path, message }) => `--${path.join('.')} ${message}`).join('; '));
}

/** The configuration, narrowed to the cluster that `--cluster` names. */
export async function selectedConfig({ config: file, cluster }: CommonOptions): Promise<Config> {
  const config = await loadConfig(file);
  return cluster === undefined ? config : { ...config, clusters: [clusterCalled(cluster, config)] };
}

export async function loadSnapshot(
  file: string,
  config: Config,
): Promise<{ snapshot: Snapshot; cluster: ClusterConfig }> {
  const snapshot = decodeSnapshot(await readText(file, MAX_SNAPSHOT_BYTES), `The snapshot ${file}`);
  return { snapshot, cluster: clusterCalled(snapshot.cluster, config) };
}

function clusterCalled(wanted: string, { clusters }: Config): ClusterConfig {
  const exact = clusters.filter(({ id }) => id === wanted);
  const [cluster, ...others] = exact.length > 0 ? exact : clusters.filter(({ name }) => name === wanted);
  if (cluster && others.length === 0) return cluster;
  const known = (cluster ? [cluster, ...others] : clusters).map(({ id }) => id).join(', ');
  throw new InputError(
    `${cluster ? 'Several clusters are' : 'No cluster is'} called "${wanted}". Choose from: ${known}.`,
  );
}
