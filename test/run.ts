import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { constants, setPriority } from 'node:os';
import { text } from 'node:stream/consumers';
import {
  ensureExtras,
  ensurePrograms,
  findChromium,
  findFastestNode,
  HOST_NODE,
  HOW_TO_GET,
  isCi,
} from './sandbox/programs.ts';

const given = process.argv.slice(2);

function startVitest(projects: string[], output: 'inherit' | 'pipe') {
  const args = ['node_modules/vitest/vitest.mjs', 'run', ...projects.map((name) => `--project=${name}`), ...given];
  const child = spawn(findFastestNode(), args, {
    stdio: ['inherit', output, output],
    env: { ...process.env, HOST_NODE },
  });
  return { child, code: once(child, 'close').then(([code]) => code ?? 1) };
}

/** The sandbox's tests often wait, so the simulation runs beside them, in the time that they leave. */
async function runEverything() {
  const simulation = startVitest(['simulation'], 'pipe');
  setPriority(simulation.child.pid, constants.priority.PRIORITY_LOW);
  const printed = Promise.all([text(simulation.child.stdout), text(simulation.child.stderr)]);
  const code = await startVitest(['unit', 'integration'], 'inherit').code;
  console.log((await printed).join(''));
  return code || (await simulation.code);
}

const found = ensurePrograms();
if ('programs' in found) {
  // Installed here, so that no test has to wait for it.
  ensureExtras();
  process.exitCode = await (given.length > 0 ? startVitest([], 'inherit').code : runEverything());
  if (!findChromium() && !isCi())
    console.log('The tests of the HTML report were left out, since Chromium is not on PATH.');
} else if (isCi()) {
  console.error(`With CI=true every test has to run, and the sandbox lacks ${found.missing.join(', ')}. ${HOW_TO_GET}`);
  process.exitCode = 1;
} else {
  process.exitCode = await startVitest(['unit', 'simulation'], 'inherit').code;
  console.log(
    'Only the unit tests and the simulation ran. Left out: all of test/integration, which is everything that touches Kubernetes or AWS.',
  );
  console.log(`The sandbox lacks ${found.missing.join(', ')}. ${HOW_TO_GET}`);
}
