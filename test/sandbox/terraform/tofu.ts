import { mkdirSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { awsEnvironment } from '../aws/moto.ts';
import { requireTofu } from '../programs.ts';
import { runOffline } from '../stacks/synthesize.ts';

/** OpenTofu in one folder, with the provider from the cache. It reaches nothing but the endpoint. */
export async function openTofu(cwd: string, endpoint: string, more = {}) {
  const { tofu, plugins } = requireTofu();
  // The package files the provider under Terraform's registry, and OpenTofu looks under its own.
  const mirror = join(cwd, '.plugins');
  for (const entry of readdirSync(plugins, { recursive: true, withFileTypes: true }).filter((each) => each.isFile())) {
    const file = join(entry.parentPath, entry.name);
    const link = join(mirror, relative(plugins, file).replace('terraform.io', 'opentofu.org'));
    mkdirSync(dirname(link), { recursive: true });
    symlinkSync(file, link);
  }
  const settings = join(cwd, '.tofurc');
  writeFileSync(settings, '');
  const env = {
    ...awsEnvironment(endpoint),
    TF_CLI_CONFIG_FILE: settings,
    TF_CLI_ARGS: '-no-color',
    TF_INPUT: '0',
    AWS_MAX_ATTEMPTS: '2',
    ...more,
  };
  const run = (...args: string[]) =>
    runOffline(tofu, args, { cwd, env }).then(
      ({ stdout }) => stdout,
      ({ stdout, stderr }) => Promise.reject(new Error(`tofu ${args.join(' ')}:\n${stdout.slice(-6000)}${stderr}`)),
    );
  await run('init', `-plugin-dir=${mirror}`);

  return {
    run,
    /** The addresses of what a plan would change, each with how. */
    async listChanges(...args: string[]) {
      const lines = (await run('plan', '-json', ...args))
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line));
      return lines
        .filter(({ type }) => type === 'planned_change')
        .map(({ change }) => `${change.action} ${change.resource.addr}`)
        .sort();
    },
    /** The resources in the state, by their addresses within their modules. */
    async readState() {
      const { root_module: root } = JSON.parse(await run('show', '-json')).values;
      const resources = (root.child_modules?.[0] ?? root).resources.filter(
        ({ mode, type }) => mode === 'managed' && type !== 'terraform_data',
      );
      return Object.fromEntries(
        resources.map(({ address, values }) => [address.replace(/^module\.\w+\./, ''), values]),
      );
    },
  };
}
