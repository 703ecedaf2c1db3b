import { existsSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { expect, test, vi } from 'vitest';
import { readInvocation } from '../../../infra/serverless/invocation.ts';
import { HOST_NODE } from '../../sandbox/programs.ts';
import { fullConfig, HUB, MEMBER } from '../../sandbox/stacks/configs.ts';
import { copyService, runOffline, scratchFolder } from '../../sandbox/stacks/synthesize.ts';

async function load(context, ...args: string[]) {
  const cwd = copyService(scratchFolder(context), fullConfig('acme'));
  const { stdout } = await runOffline(HOST_NODE, [resolve('test/sandbox/stacks/framework-4.mjs'), ...args], {
    cwd,
  });
  return { cwd, ...JSON.parse(stdout) };
}

test("serverless.yml resolves by Serverless Framework 4's rules, with the short flags", async (context) => {
  const service = await load(context, '-s', 'prod', '-r', 'eu-north-1', '--param', 'workQueue=mine');

  expect(service).toMatchObject({
    service: 'acme',
    provider: { stage: 'prod', region: 'eu-north-1' },
    functions: { reconcile: { name: 'acme-prod-reconcile' } },
    resources: {
      Resources: {
        WorkQueue: { Properties: { QueueName: 'mine' } },
        ControllerRole: { Properties: { RoleName: 'acme-prod-eu-north-1' } },
      },
    },
  });
  expect(existsSync(join(service.cwd, service.package.artifact))).toBe(true);
});

test('serverless.member.yml does too, with the long ones', async (context) => {
  const params = [`account=${MEMBER.account}`, `hubAccount=${HUB.account}`, `hubRegion=${HUB.region}`];
  const flags = ['--stage', 'prod', '--region', MEMBER.region, ...params.flatMap((each) => ['--param', each])];

  expect(await load(context, '--config', 'serverless.member.yml', ...flags)).toMatchObject({
    service: 'acme-member',
    provider: { stage: 'prod', region: MEMBER.region },
    resources: { Resources: { DeadLetterQueue: { Properties: { QueueName: 'acme-prod-undelivered' } } } },
  });
});

test.for([
  [{ AWS_REGION: 'eu-west-1', AWS_DEFAULT_REGION: 'eu-west-2' }, 'eu-west-1'],
  [{ AWS_DEFAULT_REGION: 'eu-west-2', AWS_PROFILE: 'prod' }, 'eu-west-2'],
  [{ AWS_DEFAULT_PROFILE: 'prod' }, 'ap-south-1'],
  [{}, 'us-west-2'],
])("the region is the CLI's with %j", async ([variables, region], context) => {
  const folder = scratchFolder(context);
  const [profiles, config] = [join(folder, 'profiles'), join(folder, 'poolkeeper.yaml')];
  writeFileSync(profiles, '[default]\nregion = us-west-2\n[profile prod]\nregion = ap-south-1\n');
  writeFileSync(config, 'version: 1\nclusters: [{ name: prod }]');
  const env = { AWS_CONFIG_FILE: profiles, AWS_SHARED_CREDENTIALS_FILE: '/dev/null', ...variables };
  for (const name of Object.keys(process.env)) if (/^AWS_.*(REGION|PROFILE)$/.test(name)) vi.stubEnv(name, undefined);
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  context.onTestFinished(() => void vi.unstubAllEnvs());

  expect((await readInvocation({ param: `config=${config}` }, [])).site.region).toBe(region);
});
