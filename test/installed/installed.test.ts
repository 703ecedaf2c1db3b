import { copyFileSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { FUNCTION_NAMES } from '../../infra/blueprint/functions.ts';
import { parseConfig } from '../../lib/config/load.ts';
import { devDependencies } from '../../package.json';
import { test } from '../integration/fixture.ts';
import { spotWarning } from '../sandbox/aws/events.ts';
import { awsEnvironment, KEYS } from '../sandbox/aws/moto.ts';
import { fullConfig, HUB, MEMBER } from '../sandbox/stacks/configs.ts';
import { packCheckout } from '../sandbox/stacks/pack.ts';
import { runOffline, scratchFolder } from '../sandbox/stacks/synthesize.ts';
import { packageHub, packageMember, synthesizeCdk, writeTerraform } from './deployments.ts';

/** npm clones that commit, which has no dist, and has it build itself. */
async function toGitUrl() {
  const { stdout } = await runOffline('git', ['rev-parse', 'HEAD']);
  return `git+${pathToFileURL(resolve('.'))}#${stdout.trim()}`;
}

test.for([
  ['a tarball', packCheckout],
  ['a git URL', toGitUrl],
])(
  'installed from %s, it drains nodes and produces all three kinds of deployment',
  async ([, specOf], { cluster, expect, onTestFinished }) => {
    const folder = scratchFolder({ onTestFinished });
    const cwd = join(folder, 'user');
    mkdirSync(cwd);
    writeFileSync(join(cwd, 'package.json'), '{}');
    copyFileSync(cluster.configFile, join(cwd, 'poolkeeper.yaml'));
    const install = (...specs: string[]) =>
      runOffline('npm', ['install', '--prefer-offline', '--no-audit', '--no-fund', ...specs], { cwd });
    await install('--engine-strict', await specOf(folder));
    const bundles = join(cwd, 'node_modules/poolkeeper/dist/functions');

    // The CLI drains one node, and the functions another.
    const [first, second, third] = await cluster.machines.group(3);
    await cluster.workloads.pod('first', first.node);
    await cluster.workloads.pod('second', second.node);
    await cluster.workloads.pod('third', third.node);
    writeFileSync(join(cwd, 'event.json'), JSON.stringify(spotWarning(first.id)));
    await runOffline('node_modules/.bin/poolkeeper', ['replay', 'event.json', '--apply'], {
      cwd,
      env: awsEnvironment(cluster.aws.url, KEYS.operator),
    });
    await (await cluster.deploy({ bundles })).publish(spotWarning(second.id));
    await cluster.reaches(second, 'drained');
    const pods = await Promise.all([first, second, third].map(({ node }) => cluster.workloads.namesOn(node)));
    expect(pods).toEqual([[], [], ['third']]);

    // Each deployment holds those same functions, and the user's configuration.
    const config = parseConfig(readFileSync(cluster.configFile, 'utf8'), 'The configuration');
    const expectToDeploy = (functions) => {
      expect(Object.keys(functions).sort()).toEqual([...FUNCTION_NAMES].sort());
      for (const name of FUNCTION_NAMES) {
        expect(functions[name].code === readFileSync(join(bundles, name, 'index.mjs'), 'utf8'), name).toBe(true);
        expect(parseConfig(functions[name].config, name)).toEqual(config);
      }
    };
    const pinned = (name: string) => `${name}@${devDependencies[name]}`;
    // The first needs nothing more, and the others their own tool.
    expectToDeploy(await writeTerraform(cwd));
    await install(pinned('aws-cdk-lib'), pinned('constructs'));
    expectToDeploy(await synthesizeCdk(cwd));
    await install(pinned('osls'));
    expectToDeploy(await packageHub(cwd));

    writeFileSync(join(cwd, 'fleet.json'), JSON.stringify(fullConfig('acme')));
    const member = await packageMember(cwd, 'fleet.json', MEMBER, HUB);
    expect(member.ofType('IAM::Role').map(({ RoleName }) => RoleName)).toContain('member');

    writeFileSync(join(cwd, 'poolkeeper.yaml'), 'version: 1\nmode: enforse\nclusters: [{ name: prod }]');
    await expect(packageHub(cwd)).rejects.toThrow('poolkeeper.yaml:2: mode');
  },
);
