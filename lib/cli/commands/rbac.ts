import { stringify } from 'yaml';
import { rbacManifests } from '../../../infra/rbac.ts';
import { loadConfig } from '../../config/load.ts';
import type { CommonOptions } from '../options.ts';
import { printJson } from '../output.ts';
import { selectedSettings } from '../selection.ts';

export async function rbac(options: CommonOptions): Promise<number> {
  const config = await loadConfig(options.config);
  const [name, clusters] = [config.name, selectedSettings(config, options.cluster)];
  const items = rbacManifests(name, clusters);
  if (options.output === 'json') printJson({ apiVersion: 'v1', kind: 'List', items });
  else process.stdout.write(items.map((item) => stringify(item)).join('---\n'));

  if (clusters.every(({ mode }) => mode === 'observe')) {
    console.error('In observe mode Poolkeeper only reads. Apply this again after setting "mode: enforce".');
  } else if (new Set(clusters.map((cluster) => JSON.stringify(rbacManifests(name, [cluster])))).size > 1) {
    console.error('These rights cover every cluster, and some need fewer. Use --cluster for the least.');
  }
  return 0;
}
