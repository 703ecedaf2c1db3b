import { execFileSync, spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';

/** Each program, how to tell that a copy on PATH is the pinned one, and the conda-forge packages that bring it. */
const KUBERNETES = { version: /v1\.34\./, packages: ['kubernetes-server=1.34.3'] };
const PINNED = {
  etcd: { version: /Version: 3\.4\./, packages: ['etcd=3.4.16'] },
  'kube-apiserver': KUBERNETES,
  'kube-controller-manager': KUBERNETES,
  'kube-scheduler': KUBERNETES,
  moto_server: { packages: ['moto=5.1.22', 'python=3.12', 'flask', 'flask-cors', 'jsonpath-ng'] },
  node: { version: /^v24\./, packages: ['nodejs=24'] },
  openssl: { packages: ['openssl'] },
  // For cfn-lint, whose own launcher is broken in this build.
  python3: { probe: ['-c', 'import cfnlint; print("found")'], version: /found/, packages: ['cfn-lint=1.47.1'] },
};

export type Programs = Record<keyof typeof PINNED, string>;

export const HOW_TO_GET =
  'Put micromamba, mamba or conda on PATH. The sandbox then installs etcd, Kubernetes, moto and Node 24 from conda-forge, once.';

const packages = [...new Set(Object.values(PINNED).flatMap((pin) => pin.packages))];
const cacheRoot =
  process.env.POOLKEEPER_SANDBOX_CACHE ?? join(process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'), 'poolkeeper');
const prefix = join(cacheRoot, createHash('sha256').update(packages.join()).digest('hex').slice(0, 12));
const completeMark = join(prefix, '.complete');

/** Finds the programs, and installs them if that is needed and possible. */
export function ensurePrograms(): { programs: Programs } | { missing: string[] } {
  const missing = () => Object.entries(locate()).flatMap(([name, path]) => (path ? [] : name));
  const installer = ['micromamba', 'mamba', 'conda'].flatMap(onPath)[0];
  if (installer && missing().length > 0) install(installer);
  const programs = locate();
  return Object.values(programs).every(Boolean) ? { programs: programs as Programs } : { missing: missing() };
}

export function requirePrograms(): Programs {
  const found = ensurePrograms();
  if ('missing' in found) throw new Error(`The sandbox lacks ${found.missing.join(', ')}. ${HOW_TO_GET}`);
  return found.programs;
}

export function isCi() {
  return ['true', '1'].includes(process.env.CI ?? '');
}

function locate() {
  const entries = Object.entries(PINNED).map(([name, pin]) => {
    if (existsSync(completeMark)) return [name, join(prefix, 'bin', name)];
    const isPinned = (path: string) =>
      !('version' in pin) ||
      pin.version.test(spawnSync(path, 'probe' in pin ? pin.probe : ['--version'], { encoding: 'utf8' }).stdout ?? '');
    return [name, onPath(name).find(isPinned)];
  });
  return Object.fromEntries(entries) as Partial<Programs>;
}

function onPath(name: string) {
  return (process.env.PATH ?? '')
    .split(delimiter)
    .map((folder) => join(folder, name))
    .filter((path) => existsSync(path));
}

function install(installer: string) {
  console.error(`Installing the sandbox's programs from conda-forge into ${prefix} (about 1.3 GB, once)...`);
  // A prefix cannot be built elsewhere and moved, so one without the mark is an install that was cut short.
  rmSync(prefix, { recursive: true, force: true });
  mkdirSync(cacheRoot, { recursive: true });
  const args = ['create', '--yes', '--quiet', '--prefix', prefix, '--override-channels', '--channel', 'conda-forge'];
  execFileSync(installer, [...args, ...packages], { stdio: ['ignore', 'ignore', 'inherit'] });
  writeFileSync(completeMark, '');
}
