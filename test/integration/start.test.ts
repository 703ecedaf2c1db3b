import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { HOST_NODE } from '../sandbox/programs.ts';
import { until } from '../sandbox/until.ts';

/** Runs what `npm start` or `npm test` runs, with a scratch folder and a process group of its own. */
function run(script: string, { args = [], bare = false, ci = '' } = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'poolkeeper-start-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  const withoutPrograms = bare && { PATH: folder, POOLKEEPER_SANDBOX_CACHE: folder };
  const env = { ...process.env, TMPDIR: folder, TSX_DISABLE_CACHE: '1', CI: ci, ...withoutPrograms };
  const child = spawn(HOST_NODE, ['--import', 'tsx', script, ...args], { env, detached: true });
  const running = { pid: child.pid, folder, output: '', exit: once(child, 'close').then(([code]) => code) };
  for (const stream of [child.stdout, child.stderr]) {
    stream.on('data', (chunk) => {
      running.output += chunk;
    });
  }
  return running;
}

function liveProcesses() {
  const rows = execFileSync('ps', ['-A', '-o', 'pid=,ppid=,stat='], { encoding: 'utf8' }).trim().split('\n');
  return rows
    .map((row) => row.trim().split(/\s+/))
    .filter(([, , state]) => !state.startsWith('Z'))
    .map(([pid, parent]) => ({ pid: Number(pid), parent: Number(parent) }));
}

function descendantsOf(ancestor: number, all = liveProcesses()): number[] {
  return all.filter(({ parent }) => parent === ancestor).flatMap(({ pid }) => [pid, ...descendantsOf(pid, all)]);
}

const DEMO = 'test/sandbox/demo/main.ts';

test('npm start shows the drain', async () => {
  const demo = run(DEMO);

  expect(await demo.exit).toBe(0);

  expect(demo.output).toMatch(
    /spot warning[\s\S]*cordoned[\s\S]*replacement[\s\S]*evicted[\s\S]*is drained[\s\S]*running elsewhere/,
  );
  expect(readdirSync(demo.folder)).toEqual([]);
});

test('npm start leaves nothing behind after Ctrl-C', async () => {
  const demo = run(DEMO);
  await until('the functions are running', () => demo.output.includes('cordoned'));
  const started = descendantsOf(demo.pid);

  process.kill(-demo.pid, 'SIGINT');

  expect(started.length).toBeGreaterThanOrEqual(6);
  await until('its processes are gone', () => !liveProcesses().some(({ pid }) => started.includes(pid)));
  expect(readdirSync(demo.folder)).toEqual([]);
});

test.each([
  [DEMO, [], '', 0, /recorded cluster[\s\S]*evict[\s\S]*For the live run: Put micromamba/],
  [DEMO, [], 'true', 1, /lacks etcd/],
  [
    'test/run.ts',
    ['test/unit/text'],
    '',
    0,
    /Only the unit tests and the simulation ran. Left out: all of test\/integration/,
  ],
  ['test/run.ts', ['test/unit/text'], 'true', 1, /With CI=true every test has to run/],
])('%s %j without the programs, with CI=%s', async (script, args, ci, code, output) => {
  const running = run(script, { args, bare: true, ci });

  expect([await running.exit, running.output]).toEqual([code, expect.stringMatching(output)]);
});
