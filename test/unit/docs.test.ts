import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { buildJsonSchema } from '../../lib/config/json-schema.ts';
import { parseConfig } from '../../lib/config/load.ts';
import { COUNTS, MEASURES } from '../../lib/planner/metrics.ts';
import { REASONS } from '../../lib/planner/reasons.ts';

const PAGES = readdirSync('docs').filter((name) => name.endsWith('.md'));
const page = (name: string) => readFileSync(`docs/${name}`, 'utf8');

test('every reason is listed with its meaning', () => {
  const rows = Object.entries(REASONS).map(([reason, meaning]) => `| \`${reason}\` | ${meaning} |`);
  expect(page('output.md')).toContain(rows.join('\n'));
});

test('every metric is listed with its meaning', () => {
  const counts = Object.entries(COUNTS).map(([name, meaning]) => `| \`${name}\` | ${meaning} |`);
  const measures = Object.entries(MEASURES).map(
    ([name, { unit, meaning }]) => `| \`${name}\` | ${unit} | ${meaning} |`,
  );
  for (const rows of [counts, measures]) expect(page('reporting.md')).toContain(`---|\n${rows.join('\n')}\n\n`);
});

test('every key of the configuration is listed', () => {
  const keysIn = (schema): string[] =>
    schema && typeof schema === 'object'
      ? [...Object.keys(schema.properties ?? {}), ...Object.values(schema).flatMap(keysIn)]
      : [];
  // The reference leaves the keys of signals and of receivers to the pages that it links to.
  const reference = ['configuration.md', 'signals.md', 'reporting.md'].map(page).join('\n');
  const listed = new Set(reference.match(/```.*?```|`.*?`/gs).flatMap((code) => code.match(/[\w$-]+/g) ?? []));
  const keys = new Set(keysIn(buildJsonSchema()));

  expect(keys).toContain('messagesPerReplica');
  expect([...keys].filter((key) => !listed.has(key))).toEqual([]);
});

test('every link between pages leads to a file and a heading', () => {
  const pages = ['../README.md', '../CONTRIBUTING.md', '../CHANGELOG.md', ...PAGES];
  const links = pages.flatMap((name) =>
    [...page(name).matchAll(/\]\((?!http)(.*?)(?:#(.*?))?\)/g)].map(([, file, anchor]) => ({ name, file, anchor })),
  );
  for (const { name, file, anchor } of links) {
    const headings = page(file ? join(dirname(name), file) : name).match(/^#+ .*/gm);
    if (anchor)
      expect(
        headings.map((line) => line.replace(/^#+ /, '').toLowerCase().replace(/[?,]/g, '').replaceAll(' ', '-')),
      ).toContain(anchor);
  }
});

test('every folder of the source says what it is for', () => {
  const folders = ['lib', 'infra', 'functions'].flatMap((root) =>
    readdirSync(root, { recursive: true })
      .filter((name) => name.endsWith('.ts'))
      .map((name) => dirname(join(root, name))),
  );
  expect([...new Set(folders)].filter((folder) => !readdirSync(folder).includes('README.md'))).toEqual([]);
});

test('every file that the architecture names is there', () => {
  const named = [...page('architecture.md').matchAll(/`([\w/-]+\/[\w-]+\.ts)`/g)].map(([, name]) => name);
  expect(named.length).toBeGreaterThan(10);
  expect(named.filter((name) => !existsSync(name) && !existsSync(`lib/${name}`))).toEqual([]);
});

test('every configuration that a page shows is valid', () => {
  const examples = PAGES.flatMap((name) => [...page(name).matchAll(/```yaml\n(version: .*?)```/gs)]);
  expect(examples.length).toBeGreaterThan(0);
  for (const [, text] of examples) expect(parseConfig(text, 'the example').version).toBe(1);
});
