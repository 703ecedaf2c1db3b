// Lets `npm start` and `npm test` work in a fresh clone. It runs before anything is installed, so it is plain JavaScript.
import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';

const { dependencies, devDependencies } = JSON.parse(readFileSync('package.json', 'utf8'));
const wanted = Object.keys({ ...dependencies, ...devDependencies });

if (!wanted.every((name) => existsSync(`node_modules/${name}/package.json`))) {
  console.error('Installing npm dependencies...');
  const { status } = spawnSync('npm ci --include=dev --no-audit --no-fund', { shell: true, stdio: 'inherit' });
  process.exitCode = status ?? 1;
}
