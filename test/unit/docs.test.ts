import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { parseConfig } from '../../lib/config/load.ts';
import { poolRetiring } from '../../lib/config/retirement.ts';
import { poolSizing } from '../../lib/config/scaling.ts';
import { fileSchema } from '../../lib/config/schema.ts';
import { steering } from '../../lib/config/signals.ts';
import { workload } from '../../lib/config/workloads.ts';
import { REASONS } from '../../lib/model/reason.ts';
import { cluster } from './builders.ts';

const page = (name: string) => readFileSync(`docs/${name}`, 'utf8');

test('every reason is listed with its meaning', () => {
  const rows = Object.entries(REASONS).map(([reason, meaning]) => `| \`${reason}\` | ${meaning} |`);
  expect(page('reporting.md')).toContain(rows.join('\n'));
});

test('every key of the configuration is listed', () => {
  const { interruptions, scaling, retirement, orphans, pools } = cluster(
    {},
    {
      retirement: { enabled: true, budget: 1, forceAfter: '1h' },
      pools: [{ name: 'a', nodeGroup: 'a', roll: { maxSurge: 1, maxAge: '1d' } }],
    },
  );
  const keys = [
    fileSchema.shape,
    fileSchema.shape.clusters.element.shape,
    interruptions,
    interruptions.policies,
    scaling,
    scaling.scaleDown,
    poolSizing,
    poolRetiring,
    steering,
    workload.shape,
    retirement,
    orphans,
    pools[0].roll,
  ].flatMap(Object.keys);
  expect(keys.filter((key) => !page('configuration.md').includes(`\`${key}\``))).toEqual([]);
});

test('every link between pages leads to a file and a heading', () => {
  const pages = ['../README.md', '../CONTRIBUTING.md', ...readdirSync('docs')];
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

test('every configuration that a page shows is valid', () => {
  const examples = readdirSync('docs').flatMap((name) => [...page(name).matchAll(/```yaml\n(version: .*?)```/gs)]);
  expect(examples.length).toBeGreaterThan(0);
  for (const [, text] of examples) expect(parseConfig(text, 'the example').version).toBe(1);
});
