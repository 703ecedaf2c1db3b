import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { parse, stringify } from 'yaml';
import { parseConfig } from '../../lib/config/load.ts';
import { test } from '../integration/fixture.ts';
import { runCli } from '../sandbox/cli.ts';
import { managedPool, pool } from '../sandbox/pools.ts';
import { listLosses } from './losses.ts';
import { OLD_CLI, RELEASE } from './release.ts';

const { parseConfig: parseOldConfig } = await import(join(RELEASE, 'lib/config/load.ts'));
const readOld = (file: string) => readFileSync(join(RELEASE, file), 'utf8');
const EVERY_KEY = readFileSync('test/upgrade/every-key.yaml', 'utf8');

const SHIPPED = ['poolkeeper.yaml', 'examples/poolkeeper.yaml', 'test/formats/1/poolkeeper.yaml'];
const PAGES = ['README.md', ...readdirSync(join(RELEASE, 'docs')).map((name) => `docs/${name}`)];
const BLOCKS = PAGES.flatMap((page) =>
  [...readOld(page).matchAll(/```yaml\n(.*?)```/gs)].map(([, text], index) => [`block ${index + 1} of ${page}`, text]),
);
const WHOLE = BLOCKS.filter(([, text]) => text.startsWith('version:'));
const SIGNALS = BLOCKS.filter(([, text]) => text.startsWith('- '));

function withSignals(text: string) {
  const pools = [{ name: 'general', autoScalingGroup: 'general', signals: parse(text) }];
  return stringify({ version: 1, clusters: [{ name: 'prod', scaling: true, pools }] });
}

/** The object that the CDK example passes, which is YAML too. */
const CDK_EXAMPLE = /config: (\{\n.*?\n {2}\})/s.exec(readOld('examples/cdk/app.ts'))[1].replaceAll('\n', ' ');

/** The defaults that have changed on purpose, and what differs only in how the settings are held. */
function isExpected({ path, before, after }, text: string) {
  if (path.endsWith('.hookDeadline')) return after === undefined && !text.includes('hookDeadline');
  if (path.endsWith('.brake.nodes')) return after === undefined && !text.includes('brake');
  // A receiver with no `about` had four kinds of work, and now hears of the new kinds too.
  if (path.endsWith('.about.length')) return before === 4 && after > before;
  // Each cluster has the mode, and those are compared.
  if (path === '.mode') return after === undefined;
  // A hash of the settings, with all their defaults.
  return path.endsWith('.fingerprint') && typeof before === typeof after;
}

async function expectToOpenWhole(text: string) {
  const args = ['validate', '--config', '-', '-o', 'json'];
  const [old, today] = await Promise.all([OLD_CLI, {}].map((cli) => runCli(args, { ...cli, input: text })));
  expect(old.json()).toMatchObject({ valid: true, problems: [] });
  expect([today.code, today.json()]).toMatchObject([0, old.json()]);

  const losses = listLosses(parseOldConfig(text, 'old'), parseConfig(text, 'today'));
  expect(losses.filter((loss) => !isExpected(loss, text))).toEqual([]);
}

test.for([
  ...SHIPPED.map((file) => [file, readOld(file)]),
  ['examples/cdk/app.ts', CDK_EXAMPLE],
  ...WHOLE,
  ...SIGNALS.map(([name, text]) => [name, withSignals(text)]),
  ['a file with every key', EVERY_KEY],
])('%s opens whole', ([, text]) => expectToOpenWhole(text));

test('the only block of the old docs that is left out is the one for Argo CD', () => {
  const others = BLOCKS.filter((block) => !WHOLE.includes(block) && !SIGNALS.includes(block));
  expect(others).toEqual([['block 1 of docs/fields.md', expect.stringContaining('ignoreDifferences')]]);
});

test('the file with every key lacks none of the old schema', () => {
  const inSchema = ({ properties = {}, items = [], anyOf = [], oneOf = [] }, path: string) => [
    ...Object.entries(properties).flatMap(([key, each]) => [`${path}.${key}`, ...inSchema(each, `${path}.${key}`)]),
    ...[items, anyOf, oneOf].flat().flatMap((each) => inSchema(each, path)),
  ];
  const inFile = (value, path: string) => {
    if (Array.isArray(value)) return value.flatMap((each) => inFile(each, path));
    const entries = typeof value === 'object' ? Object.entries(value) : [];
    return entries.flatMap(([key, each]) => [`${path}.${key}`, ...inFile(each, `${path}.${key}`)]);
  };
  const [known, used] = [
    inSchema(JSON.parse(readOld('dist/poolkeeper.schema.json')), ''),
    inFile(parse(EVERY_KEY), ''),
  ];

  expect(known).toContain('.clusters.pools.roll.maxAge');
  // The schema allows `reserved` on a workload, and `validate` does not.
  expect(known.filter((key) => !used.includes(key) && !key.includes('workloads.signals.reserved'))).toEqual([]);
});

test('what the old init writes opens whole, also with its suggestions taken up', async ({ cluster }) => {
  await pool(cluster, 'general', 1);
  await managedPool(cluster, 'managed', 1);

  const { stdout, stderr } = await cluster.cli(['init', '--cluster', cluster.name, '--config', '-'], OLD_CLI);

  expect(parse(stdout)?.clusters[0].pools, stderr).toHaveLength(2);
  await expectToOpenWhole(stdout);
  const edited = stdout.replace(/# (?=queues:|terminateHooks:|interruptions:| {2}policies:|scaling:)/g, '');
  expect(parse(edited).clusters[0]).toMatchObject({ scaling: true, interruptions: { policies: {} } });
  await expectToOpenWhole(edited.replace('mode: observe', 'mode: enforce'));
});
