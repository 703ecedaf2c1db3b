import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { decodeSnapshot, encodeSnapshot } from '../../lib/cluster/snapshot.ts';
import { test } from '../integration/fixture.ts';
import { spotWarning } from '../sandbox/aws/events.ts';
import { runCli } from '../sandbox/cli.ts';
import { scratchFolder } from '../sandbox/stacks/synthesize.ts';
import { listLosses } from './losses.ts';
import { beginWithOldRelease } from './midway.ts';
import { OLD_CLI, RELEASE } from './release.ts';
import { EVERY_WORK, withEveryJob } from './works.ts';

function expectToOpenWhole(file: string) {
  const text = readFileSync(file, 'utf8');
  expect(listLosses(JSON.parse(text), JSON.parse(encodeSnapshot(decodeSnapshot(text, file))))).toEqual([]);
}

/** What the old CLI and today's print for a snapshot, with no cluster to reach. */
function runBoth(snapshot: string, config: string, ...args: string[]) {
  const words = [...args, '--snapshot', snapshot, '--config', config, '-o', 'json'];
  return Promise.all(
    [OLD_CLI, {}].map(async (cli) => {
      const { code, stderr, json } = await runCli(words, cli);
      expect(code, stderr).toBe(0);
      return json();
    }),
  );
}

/** Today's entries may be more, and in other words. */
function expectToKeep(old: object[], today: object[]) {
  const [before, after] = [old, today].map((entries) => entries.map(({ detail: _, ...fields }) => fields));
  expect(before.length).toBeGreaterThan(0);
  for (const fields of before) expect(after).toContainEqual(expect.objectContaining(fields));
}

test("the old release's example leads to the same drain", async () => {
  const [snapshot, config, event] = ['snapshot.json', 'poolkeeper.yaml', 'spot-warning.json'].map((name) =>
    join(RELEASE, 'examples', name),
  );
  expectToOpenWhole(snapshot);

  const [old, today] = await runBoth(snapshot, config, 'replay', event);

  expect(old.entries.map(({ action }) => action)).toContain('evict');
  expect(listLosses(old, today)).toEqual([]);
});

test('a snapshot that the old CLI takes midway opens whole', async ({ cluster, onTestFinished }) => {
  const { works } = await beginWithOldRelease(cluster, EVERY_WORK, withEveryJob);
  const folder = scratchFolder({ onTestFinished });
  const [snapshot, event] = ['snapshot.json', 'event.json'].map((name) => join(folder, name));
  await cluster.cli(['pause', 'pool', 'general'], OLD_CLI);
  await cluster.cli(['snapshot', '--out', snapshot], OLD_CLI);
  writeFileSync(event, JSON.stringify(spotWarning(cluster.machines.all()[0].id)));
  const run = (...args: string[]) => runBoth(snapshot, cluster.configFile, ...args);

  expectToOpenWhole(snapshot);

  const [oldStatus, status] = await run('status');
  const [{ drains, pauses, pools }] = oldStatus.clusters;
  expect([drains.length, pauses.length, pools.length]).toEqual([works.length, 1, works.length + 1]);
  expect(listLosses(oldStatus, status)).toEqual([]);

  for (const args of [['plan'], ['replay', event]]) {
    const [old, today] = await run(...args);
    expectToKeep(old.entries, today.entries);
  }
  const subjects = [...drains.map(({ node }) => ['node', node]), ...pools.map(({ name }) => ['pool', name])];
  for (const subject of subjects) {
    const [old, today] = await run('explain', ...subject);
    expectToKeep(old.explanations[0].entries, today.explanations[0].entries);
  }
});
