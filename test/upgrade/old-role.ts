import { copyFileSync, mkdtempSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { Principal } from '../sandbox/aws/iam/evaluate.ts';
import { ACCOUNT } from '../sandbox/aws/moto.ts';
import type { Cluster } from '../sandbox/cluster.ts';
import { runOffline } from '../sandbox/stacks/synthesize.ts';
import { resolveTemplate, statementsOf } from '../sandbox/stacks/template.ts';
import { RELEASE } from './release.ts';

/** The controller's role in the stack that the first release packages for this cluster's configuration and queues. */
export async function packageOldRole(cluster: Cluster) {
  const cwd = mkdtempSync(join(cluster.sandbox.processes.folder, 'service-'));
  for (const name of ['infra', 'node_modules']) symlinkSync(join(RELEASE, name), join(cwd, name));
  copyFileSync(join(RELEASE, 'serverless.yml'), join(cwd, 'serverless.yml'));
  copyFileSync(cluster.configFile, join(cwd, 'poolkeeper.yaml'));
  const params = Object.entries(cluster.aws.iam.names).map(([key, value]) => `--param=${key}=${value}`);
  await runOffline('node_modules/.bin/osls', ['package', ...params], { cwd, env: { HOME: cwd } });

  const template = JSON.parse(readFileSync(join(cwd, '.serverless/cloudformation-template-update-stack.json'), 'utf8'));
  const [role] = resolveTemplate({ Resources: template.Resources })
    .ofType('IAM::Role')
    .filter(({ RoleName }) => RoleName?.startsWith('poolkeeper-dev-us-'));
  return new Principal(`arn:aws:iam::${ACCOUNT}:role/${role.RoleName}`, statementsOf(role));
}
