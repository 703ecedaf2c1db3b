import { copyFileSync, mkdirSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { spotWarning } from '../sandbox/aws/events.ts';
import { awsEnvironment, KEYS } from '../sandbox/aws/moto.ts';
import { HOST_NODE } from '../sandbox/programs.ts';
import { packCheckout } from '../sandbox/stacks/pack.ts';
import { runOffline, scratchFolder } from '../sandbox/stacks/synthesize.ts';
import { test } from './fixture.ts';

const APP = `
import { App, Stack } from 'aws-cdk-lib';
import type { IQueue } from 'aws-cdk-lib/aws-sqs';
import { Poolkeeper } from 'poolkeeper/cdk';

const stack = new Stack(new App(), 'Mine');
export const queue: IQueue = new Poolkeeper(stack, 'Poolkeeper', { config: { version: 1, clusters: [{ name: 'prod' }] } }).queues.work;
// @ts-expect-error
export const wrong = () => new Poolkeeper(stack, 'Wrong', { config: { version: 1, mode: 'enforse', clusters: [] } });
`;

// `npm run installed` also installs from a git URL, and with a CDK and an osls of the user's own.
test('installed from npm pack, it drains a node, writes a Terraform module, packages and synthesizes, with types', {
  timeout: 400_000,
}, async ({ cluster, expect, onTestFinished }) => {
  const folder = scratchFolder({ onTestFinished });
  const cwd = join(folder, 'user');
  mkdirSync(cwd);
  writeFileSync(join(cwd, 'package.json'), '{}');
  await runOffline('npm', ['install', '--engine-strict', '--prefer-offline', await packCheckout(folder)], { cwd });

  expect(readdirSync(join(cwd, 'node_modules')).filter((name) => !name.startsWith('.'))).toEqual(['poolkeeper', 'zod']);
  expect(readdirSync(join(cwd, 'node_modules/poolkeeper'))).toEqual([
    'CHANGELOG.md',
    'LICENSE',
    'README.md',
    'dist',
    'docs',
    'package.json',
  ]);

  const [machine] = await cluster.machines.group(1);
  await cluster.workloads.pod('web', machine.node);
  writeFileSync(join(cwd, 'event.json'), JSON.stringify(spotWarning(machine.id)));
  const args = ['replay', 'event.json', '--apply', '--config', cluster.configFile];
  await runOffline('node_modules/.bin/poolkeeper', args, {
    cwd,
    env: awsEnvironment(cluster.aws.url, KEYS.operator),
  });
  expect(await cluster.workloads.namesOn(machine.node)).toEqual([]);

  await runOffline('node_modules/.bin/poolkeeper', ['terraform', '--out', 'module', '--config', cluster.configFile], {
    cwd,
  });
  expect(readdirSync(join(cwd, 'module'))).toEqual(expect.arrayContaining(['functions.tf', 'reconcile.zip']));

  copyFileSync(join(cwd, 'node_modules/poolkeeper/dist/serverless/serverless.yml'), join(cwd, 'serverless.yml'));
  await runOffline(resolve('node_modules/.bin/osls'), ['package', `--param=config=${cluster.configFile}`], {
    cwd,
    env: { HOME: folder },
  });
  expect(readdirSync(join(cwd, '.poolkeeper'))).toEqual(['poolkeeper-dev.zip']);

  // The user's own CDK, borrowed to spare the download.
  for (const name of ['aws-cdk-lib', 'constructs'])
    symlinkSync(resolve('node_modules', name), join(cwd, 'node_modules', name));
  for (const file of ['app.cts', 'app.mts']) writeFileSync(join(cwd, file), APP);
  await runOffline(
    resolve('node_modules/.bin/tsc'),
    ['--strict', '--skipLibCheck', '--module', 'node16', 'app.cts', 'app.mts'],
    { cwd },
  );
  for (const app of ['app.cjs', 'app.mjs']) {
    // CDK's own validation is slow, and the tests of the construct run it.
    await runOffline(HOST_NODE, [app], { cwd, env: { CDK_OUTDIR: `${app}.out`, CDK_VALIDATION: 'false' } });
    expect(readdirSync(join(cwd, `${app}.out`))).toContain('Mine.template.json');
  }
});
