import { existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { cacheRoot } from '../sandbox/programs.ts';
import { runOffline } from '../sandbox/stacks/synthesize.ts';

const COMMIT = 'a1e2e3f0b8ba79e422ffa618191cdfb9429c90af';

/** The first release, with its own dependencies and its build. */
export const RELEASE = join(cacheRoot, `release-${COMMIT.slice(0, 7)}`);
/** The options that run its CLI and its functions in place of today's. */
export const OLD_CLI = { script: join(RELEASE, 'dist/cli/index.mjs') };
export const OLD_FUNCTIONS = { bundles: join(RELEASE, 'dist/functions') };

/** Builds the release from the history, once. Vitest calls it before the tests. */
export async function setup() {
  if (existsSync(join(RELEASE, '.complete'))) return;
  await runOffline('git', ['cat-file', '-e', `${COMMIT}^{commit}`]).catch((cause) => {
    const fix = 'If the clone is shallow, run "git fetch --unshallow".';
    throw new Error(`The upgrade check builds the commit ${COMMIT}, which is not in this clone. ${fix}`, { cause });
  });
  console.error(`Building the first release in ${RELEASE}, once...`);
  // A folder without the mark is a build that was cut short.
  rmSync(RELEASE, { recursive: true, force: true });
  mkdirSync(RELEASE, { recursive: true });
  const archive = join(RELEASE, 'source.tar');
  await runOffline('git', ['archive', '--output', archive, COMMIT]);
  const cwd = RELEASE;
  await runOffline('tar', ['-xf', archive], { cwd });
  await runOffline('npm', ['ci', '--ignore-scripts', '--include=dev', '--no-audit', '--no-fund'], { cwd });
  await runOffline('npm', ['run', 'build'], { cwd });
  writeFileSync(join(RELEASE, '.complete'), '');
}
