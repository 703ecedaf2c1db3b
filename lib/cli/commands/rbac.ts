import { stringify } from 'yaml';
import * as z from 'zod';
import { namesOf } from '../../../infra/blueprint/names.ts';
import { rbacManifests } from '../../../infra/rbac.ts';
import { loadConfig } from '../../config/load.ts';
import { InputError } from '../../primitives/errors.ts';
import { quote } from '../../text/shell.ts';
import { commonOptions } from '../options.ts';
import { printJson } from '../output.ts';
import { selectedSettings } from '../selection.ts';

export const rbacOptions = commonOptions.extend({ stage: z.string().optional() });

export async function rbac(options: z.output<typeof rbacOptions>): Promise<number> {
  const config = await loadConfig(options.config);
  const name = options.stage === undefined ? config.name : namesOf(config, options).prefix;
  const clusters = selectedSettings(config, options.cluster);
  if (new Set(clusters.map((cluster) => JSON.stringify(rbacManifests(name, [cluster])))).size > 1) {
    const ids = clusters.map(({ id }) => quote(id)).join(', ');
    throw new InputError(`These clusters need different rights, so choose one with --cluster: ${ids}.`);
  }
  const items = rbacManifests(name, clusters);
  if (options.output === 'json') printJson({ apiVersion: 'v1', kind: 'List', items });
  else process.stdout.write(items.map((item) => stringify(item)).join('---\n'));

  if (clusters.every(({ mode }) => mode === 'observe')) {
    console.error('In observe mode Poolkeeper only reads. Apply this again after setting "mode: enforce".');
  }
  return 0;
}
