import { copyFileSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { unzipSync } from 'fflate';
import { CONFIG_FILE, FUNCTION_NAMES } from '../../infra/blueprint/functions.ts';
import { runOffline } from '../sandbox/stacks/synthesize.ts';
import { resolveTemplate } from '../sandbox/stacks/template.ts';

// Each of these does what the manual tells a user to, in the folder that has the package and poolkeeper.yaml. It returns
// the code and the configuration that each function would be deployed with.

const APP = `
import { App, Stack } from 'aws-cdk-lib';
import { Poolkeeper } from 'poolkeeper/cdk';

new Poolkeeper(new Stack(new App(), 'Mine'), 'Poolkeeper', { stage: 'prod', config: 'poolkeeper.yaml' });
`;

const readJson = (...path: string[]) => JSON.parse(readFileSync(join(...path), 'utf8'));
const toContents = (code: Uint8Array, config: Uint8Array) => ({
  code: Buffer.from(code).toString(),
  config: Buffer.from(config).toString(),
});

/** A template's functions, each by the last word of its name. */
function mapFunctions({ Resources }, read: (properties) => object) {
  const functions = Object.values(Resources).filter(({ Type }) => Type === 'AWS::Lambda::Function');
  return Object.fromEntries(
    functions.map(({ Properties }) => [Properties.FunctionName.split('-').at(-1), read(Properties)]),
  );
}

export async function writeTerraform(cwd: string) {
  await runOffline('node_modules/.bin/poolkeeper', ['terraform', '--out', 'module'], { cwd });
  const folder = join(cwd, 'module');
  const hcl = readdirSync(folder).flatMap((name) =>
    name.endsWith('.tf') ? readFileSync(join(folder, name), 'utf8') : [],
  );
  const named = FUNCTION_NAMES.filter((name) => hcl.some((text) => text.includes(`${name}.zip`)));
  return Object.fromEntries(
    named.map((name) => {
      const files = unzipSync(readFileSync(join(folder, `${name}.zip`)));
      return [name, toContents(files['index.mjs'], files[CONFIG_FILE])];
    }),
  );
}

export async function synthesizeCdk(cwd: string) {
  writeFileSync(join(cwd, 'app.mjs'), APP);
  await runOffline(process.execPath, ['app.mjs'], { cwd, env: { CDK_OUTDIR: 'cdk.out' } });
  return mapFunctions(readJson(cwd, 'cdk.out/Mine.template.json'), ({ Code }) => {
    const asset = join(cwd, 'cdk.out', `asset.${Code.S3Key.replace('.zip', '')}`);
    return toContents(readFileSync(join(asset, 'index.mjs')), readFileSync(join(asset, CONFIG_FILE)));
  });
}

async function packageWithOsls(cwd: string, file: string, args: string[]) {
  copyFileSync(join(cwd, 'node_modules/poolkeeper/dist/serverless', file), join(cwd, file));
  await runOffline('node_modules/.bin/osls', ['package', '--config', file, '--stage', 'prod', ...args], {
    cwd,
    env: { HOME: cwd },
  }).catch(({ stdout, stderr }) => Promise.reject(new Error(stdout + stderr)));
  return readJson(cwd, '.serverless/cloudformation-template-update-stack.json');
}

export async function packageHub(cwd: string) {
  return mapFunctions(await packageWithOsls(cwd, 'serverless.yml', []), ({ Code, Handler }) => {
    const files = unzipSync(readFileSync(join(cwd, '.poolkeeper', Code.S3Key.split('/').at(-1))));
    return toContents(files[Handler.replace('.handler', '.mjs')], files[CONFIG_FILE]);
  });
}

/** A member has no functions, so this returns its resources. */
export async function packageMember(cwd: string, config: string, member, hub) {
  const params = { config, account: member.account, hubAccount: hub.account, hubRegion: hub.region };
  const args = ['--region', member.region, ...Object.entries(params).map(([key, value]) => `--param=${key}=${value}`)];
  return resolveTemplate(await packageWithOsls(cwd, 'serverless.member.yml', args), member);
}
