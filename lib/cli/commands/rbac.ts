import { stringify } from 'yaml';
import * as z from 'zod';
import { deriveNames } from '../../../infra/blueprint/names.ts';
import { buildRbacManifests } from '../../../infra/rbac.ts';
import { loadConfig } from '../../config/load.ts';
import { InputError } from '../../primitives/errors.ts';
import { quote } from '../../text/shell.ts';
import { commonOptions } from '../options.ts';
import { printJson } from '../output.ts';
import { selectSettings } from '../selection.ts';

export const rbacOptions = commonOptions.extend({ stage: z.string().optional() });

export async function printRbac(options: z.output<typeof rbacOptions>): Promise<number> {
  const config = await loadConfig(options.config);
  const name = options.stage === undefined ? config.name : deriveNames(config, options).prefix;
  const clusters = selectSettings(config, options.cluster);
  if (new Set(clusters.map((cluster) => JSON.stringify(buildRbacManifests(name, [cluster])))).size > 1) {
    const ids = clusters.map(({ id }) => quote(id)).join(', ');
    throw new InputError(`These clusters need different rights, so choose one with --cluster: ${ids}.`);
  }
  const items = buildRbacManifests(name, clusters);
  if (options.output === 'json') printJson({ apiVersion: 'v1', kind: 'List', items });
  else process.stdout.write(items.map((item) => stringify(item)).join('---\n'));

  if (clusters.every(({ mode }) => mode === 'observe')) {
    console.error('In observe mode Poolkeeper only reads. Apply this again after setting "mode: enforce".');
  }
  return 0;
}
