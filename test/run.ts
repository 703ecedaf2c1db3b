import { spawnSync } from 'node:child_process';
import {
  ensureExtras,
  ensurePrograms,
  findChromium,
  findFastestNode,
  HOST_NODE,
  HOW_TO_GET,
  isCi,
} from './sandbox/programs.ts';

function vitest(...args: string[]) {
  return (
    spawnSync(findFastestNode(), ['node_modules/vitest/vitest.mjs', 'run', ...args, ...process.argv.slice(2)], {
      stdio: 'inherit',
      env: { ...process.env, HOST_NODE },
    }).status ?? 1
  );
}

const found = ensurePrograms();
if ('programs' in found) {
  // Installed here, so that no test has to wait for it.
  ensureExtras();
  process.exitCode = vitest();
  if (!findChromium() && !isCi())
    console.log('The tests of the HTML report were left out, since Chromium is not on PATH.');
} else if (isCi()) {
  console.error(`With CI=true every test has to run, and the sandbox lacks ${found.missing.join(', ')}. ${HOW_TO_GET}`);
  process.exitCode = 1;
} else {
  process.exitCode = vitest('--project', 'unit');
  console.log(
    'Only the unit tests ran. Left out: all of test/integration, which is everything that touches Kubernetes or AWS.',
  );
  console.log(`The sandbox lacks ${found.missing.join(', ')}. ${HOW_TO_GET}`);
}
