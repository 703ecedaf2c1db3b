import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import type { Cluster } from '../sandbox/cluster.ts';
import { scratchFolder } from '../sandbox/stacks/synthesize.ts';
import { evaluateModule, readModule } from '../sandbox/terraform/evaluate.ts';
import { ProviderFront } from '../sandbox/terraform/front.ts';
import { openTofu } from '../sandbox/terraform/tofu.ts';

interface Options {
  /** The main.tf that calls ./modules/poolkeeper. Without it, the module is the root. */
  root?: string;
  args?: string[];
  env?: object;
  /** The cluster that gets the access entries. */
  served?: Cluster;
}

/** Writes the module for the cluster's configuration, and checks its form. */
export async function prepare(cluster: Cluster, context, { root, args = [], env, served = cluster }: Options = {}) {
  const cwd = scratchFolder(context);
  const out = root ? join(cwd, 'modules/poolkeeper') : cwd;
  const write = async () => expect(await cluster.cli(['terraform', '--out', out, ...args])).toMatchObject({ code: 0 });
  await write();
  if (root) writeFileSync(join(cwd, 'main.tf'), root);
  const front = await new ProviderFront(cluster.sandbox.moto, served.aws.accessEntries).start();
  context.onTestFinished(() => front.stop());
  const tofu = await openTofu(cwd, front.url, env);
  await tofu.run('fmt', '-check', '-diff', '-recursive');
  expect(await tofu.run('validate')).toContain('The configuration is valid.');

  return {
    ...tofu,
    write,
    /** Applies it, and checks that nothing is left to change and that the evaluator of `npm test` foresaw the result. */
    async apply(inputs: object | (() => Promise<object>), place?: { account: string; region: string }) {
      await tofu.run('apply', '-auto-approve');
      expect(await tofu.run('plan', '-concise')).toContain('No changes.');
      const state = await tofu.readState();
      const { resources } = evaluateModule(
        readModule(out),
        typeof inputs === 'function' ? await inputs() : inputs,
        place,
      );
      expect(Object.keys(state).sort()).toEqual(resources.map(({ address }) => address).sort());
      for (const { address, values } of resources) {
        const { filename: _, source_code_hash: __, ...rest } = values;
        expect(normalize(state[address]), address).toMatchObject(normalize(rest));
      }
      return state;
    },
  };
}

/** Leaves out order, the spelling of JSON and of a list of one, and what AWS adds to a name. */
function normalize(value) {
  if (typeof value === 'string') {
    return value.startsWith('{')
      ? normalize(JSON.parse(value))
      : value.replace(/^https?:\/\/[^/]+|(?<=(scheduler|forwarder)-)\w+$/, '');
  }
  if (typeof value !== 'object' || value === null) return value;
  if (!Array.isArray(value)) {
    const isSet = ([key, each]) => key !== 'tags' || Object.keys(each ?? {}).length > 0;
    return Object.fromEntries(
      Object.entries(value)
        .filter(isSet)
        .sort()
        .map(([key, each]) => [key, normalize(each)]),
    );
  }
  const toKey = (item) => item.id ?? JSON.stringify(item);
  const items = value.map(normalize).sort((a, b) => toKey(a).localeCompare(toKey(b)));
  return items.length === 1 ? items[0] : items;
}

/** What `doctor` finds wrong, but for the rights of the sandbox's operator, who is in the functions' own group. */
export async function examine(cluster: Cluster, ...args: string[]) {
  const { code, json } = await cluster.cli(['doctor', '-o', 'json', ...args]);
  const { checks } = json();
  const troubles = checks.filter(
    ({ status, detail }) => status !== 'ok' && !detail.startsWith('your own identity has all'),
  );
  return { code, troubles, passed: checks.filter(({ status }) => status === 'ok').map(({ check }) => check) };
}
