import { copyFileSync, existsSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { unzipSync } from 'fflate';
import { expect, test } from 'vitest';
import { FUNCTION_NAMES } from '../../../infra/blueprint/functions.ts';
import { runCli } from '../../sandbox/cli.ts';
import { fullConfig } from '../../sandbox/stacks/configs.ts';
import { scratchFolder } from '../../sandbox/stacks/synthesize.ts';
import { readModule } from '../../sandbox/terraform/evaluate.ts';

const CONFIG = JSON.stringify(fullConfig('a'));
const AS_MEMBER = ['--member', '111122223333/eu-west-1', '--hub', '123456789012/us-east-1'];
const NO_AWS = { AWS_ACCESS_KEY_ID: undefined, AWS_SECRET_ACCESS_KEY: undefined, AWS_REGION: undefined };

const write = (out: string, { input = CONFIG, args = [], env = {} } = {}) =>
  runCli(['terraform', '--config', '-', '--out', out, ...args], { input, env: { ...NO_AWS, ...env } });

function listDifferences(...folders: string[]) {
  const [one, other] = folders.map(readModule);
  return Object.keys({ ...one, ...other }).filter((name) => !one[name]?.equals(other[name] ?? Buffer.of()));
}

test('the same input gives the same bytes anywhere, and another gives other packages', async (context) => {
  const [one, other] = [scratchFolder(context), join(scratchFolder(context), 'new/folder')];
  expect(await write(one, { env: { TZ: 'Asia/Tokyo' } })).toMatchObject({ code: 0, stderr: '' });
  await write(other, { env: { TZ: 'America/Lima', AWS_REGION: 'eu-west-1' } });
  expect(listDifferences(one, other)).toEqual([]);

  const input = `# A comment\n${CONFIG}`;
  await write(other, { input });
  expect(listDifferences(one, other)).toEqual(FUNCTION_NAMES.map((name) => `${name}.zip`).sort());
  for (const name of FUNCTION_NAMES) {
    const files = unzipSync(readFileSync(join(other, `${name}.zip`)));
    expect(Buffer.from(files['poolkeeper.yaml']).toString()).toBe(input);
    expect(readFileSync(`dist/functions/${name}/index.mjs`).equals(files['index.mjs'])).toBe(true);
  }
});

test("writing again removes the module's old files, and leaves all others", async (context) => {
  const [folder, fresh] = [scratchFolder(context), scratchFolder(context)];
  await write(folder);
  writeFileSync(join(folder, 'provider.tf'), 'provider "aws" {}');
  copyFileSync(join(folder, 'iam.tf'), join(folder, 'my-iam.tf'));
  copyFileSync(join(folder, 'replay.zip'), join(folder, 'my.zip'));

  const input = 'version: 1\ndeployment: { monitoring: false }\nclusters: [{ name: prod }]';
  const { json } = await write(folder, { input, args: ['-o', 'json'] });
  await write(fresh, { input });

  expect(json().removed).toEqual(['clusters.tf', 'monitoring.tf']);
  expect(json().files.sort()).toEqual(readdirSync(fresh).sort());
  expect(listDifferences(folder, fresh)).toEqual(['my-iam.tf', 'my.zip', 'provider.tf']);
});

test("a folder with others' files under the module's names is left as it is", async (context) => {
  const folder = scratchFolder(context);
  for (const name of ['main.tf', 'replay.zip']) writeFileSync(join(folder, name), 'mine');
  symlinkSync('main.tf', join(folder, 'iam.tf'));

  expect(await write(folder)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('it has iam.tf, main.tf, replay.zip, which this command did not write'),
  });
  expect(Object.values(readModule(folder)).map(String)).toEqual(['mine', 'mine', 'mine']);
  expect((await write(join(folder, 'main.tf'))).stderr).toContain('it is not a folder');
});

test("a member's folder is not made a hub's, nor the reverse, and a caller's own gets no module", async (context) => {
  const [member, hub, root] = [1, 2, 3].map(() => scratchFolder(context));
  await Promise.all([write(member, { args: AS_MEMBER }), write(hub)]);
  writeFileSync(join(root, 'eks.tf'), 'mine');
  const before = [member, hub, root].map(readModule);

  expect((await write(member)).stderr).toContain('it holds the module of --member 111122223333/eu-west-1');
  expect((await write(hub, { args: AS_MEMBER })).stderr).toContain('it holds the module of a hub');
  expect((await write(root)).stderr).toContain('it holds other Terraform');
  expect([member, hub, root].map((folder) => Object.keys(readModule(folder)))).toEqual(before.map(Object.keys));
});

test.for([
  [{ args: AS_MEMBER.slice(0, 2) }, 'needs both --member and --hub'],
  [{ args: [...AS_MEMBER, '--member', 'eu-west-1'] }, '--member must be an account and a region'],
  [{ args: [...AS_MEMBER, '--member', '111122223333/us-west-2'] }, 'No cluster of the configuration needs a member'],
  [{ args: ['--cluster', 'prod'] }, '--cluster does not apply'],
  [{ args: ['--out', '-'] }, '--out must name a folder'],
  [{ input: 'version: 1\nclustres: []' }, 'Did you mean "clusters"?'],
])('%j is refused, and nothing is written', async ([options, cause], context) => {
  const out = join(scratchFolder(context), 'module');
  expect(await write(out, options)).toMatchObject({ code: 1, stderr: expect.stringContaining(cause) });
  expect(existsSync(out)).toBe(false);
});
