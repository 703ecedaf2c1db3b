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

/** These have a prefix of their own, since one cannot hold two versions of Kubernetes. */
const EXTRAS = {
  'kube-apiserver': { version: /v1\.20\./, packages: ['kubernetes-server=1.20.3'] },
  prometheus: { packages: ['prometheus=2.34.0'] },
};

/** Only the benchmarks use it. */
const KUBECTL = {
  kubectl: { probe: ['version', '--client'], version: /v1\.34\./, packages: ['kubernetes-client=1.34.3'] },
};

/** Only `npm run terraform` uses it. */
const TOFU = ['opentofu=1.11.5', 'terraform-provider-aws=6.46.0'];

type Pins = Record<string, { packages: string[]; version?: RegExp; probe?: string[]; isCachedOnly?: boolean }>;
export type Programs = Record<keyof typeof PINNED, string>;

export const HOW_TO_GET =
  'Put micromamba, mamba or conda on PATH. The sandbox then installs etcd, Kubernetes, moto and Node 24 from conda-forge, once.';

export const cacheRoot =
  process.env.POOLKEEPER_SANDBOX_CACHE ?? join(process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'), 'poolkeeper');

export const ensurePrograms = () => ensure(PINNED, '1.3 GB');
export const ensureExtras = () => ensure(EXTRAS, '0.6 GB');
export const requirePrograms = () => required(ensurePrograms());
export const requireExtras = () => required(ensureExtras());

export const requireKubectl = () => required(ensure(KUBECTL, '0.1 GB')).kubectl;

/** The provider is no program on PATH, so these always come from the cache. */
export function requireTofu() {
  const { tofu } = required(ensure({ tofu: { isCachedOnly: true, packages: TOFU } }, '1.4 GB'));
  return { tofu, plugins: join(tofu, '../../plugins') };
}

/** The Node that `npm test` was started with, which is the one that a user's CLI and tools would run on. */
export const HOST_NODE = process.env.HOST_NODE ?? process.execPath;

/** The functions' Node if the sandbox has it, and otherwise this one, which is slower if it is older. */
export function findFastestNode() {
  return locate({ node: PINNED.node }, toPrefix(PINNED)).node ?? process.execPath;
}

/** conda-forge has none, so it is the system's own. */
export function findChromium() {
  return process.env.CHROMIUM || ['chromium', 'chromium-browser', 'google-chrome'].flatMap(onPath)[0];
}

export function isCi() {
  return ['true', '1'].includes(process.env.CI ?? '');
}

/** Finds the programs, and installs them if that is needed and possible. */
function ensure<Own extends Pins>(
  pins: Own,
  size: string,
): { programs: Record<keyof Own, string> } | { missing: string[] } {
  const prefix = toPrefix(pins);
  const missing = () => Object.entries(locate(pins, prefix)).flatMap(([name, path]) => (path ? [] : name));
  const installer = ['micromamba', 'mamba', 'conda'].flatMap(onPath)[0];
  if (installer && missing().length > 0) install(installer, prefix, listPackages(pins), size);
  const programs = locate(pins, prefix);
  return Object.values(programs).every(Boolean) ? { programs } : { missing: missing() };
}

function listPackages(pins: Pins) {
  return [...new Set(Object.values(pins).flatMap((pin) => pin.packages))];
}

function toPrefix(pins: Pins) {
  return join(cacheRoot, createHash('sha256').update(listPackages(pins).join()).digest('hex').slice(0, 12));
}

function required<Found>(found: { programs: Found } | { missing: string[] }): Found {
  if ('missing' in found) throw new Error(`The sandbox lacks ${found.missing.join(', ')}. ${HOW_TO_GET}`);
  return found.programs;
}

function locate(pins: Pins, prefix: string) {
  const entries = Object.entries(pins).map(([name, { version, probe = ['--version'], isCachedOnly }]) => {
    if (existsSync(join(prefix, '.complete'))) return [name, join(prefix, 'bin', name)];
    const isPinned = (path: string) =>
      !version || version.test(spawnSync(path, probe, { encoding: 'utf8' }).stdout ?? '');
    return [name, isCachedOnly ? undefined : onPath(name).find(isPinned)];
  });
  return Object.fromEntries(entries);
}

function onPath(name: string) {
  return (process.env.PATH ?? '')
    .split(delimiter)
    .map((folder) => join(folder, name))
    .filter((path) => existsSync(path));
}

function install(installer: string, prefix: string, packages: string[], size: string) {
  console.error(`Installing the sandbox's programs from conda-forge into ${prefix} (about ${size}, once)...`);
  // A prefix cannot be built elsewhere and moved, so one without the mark is an install that was cut short.
  rmSync(prefix, { recursive: true, force: true });
  mkdirSync(cacheRoot, { recursive: true });
  const args = ['create', '--yes', '--quiet', '--prefix', prefix, '--override-channels', '--channel', 'conda-forge'];
  execFileSync(installer, [...args, ...packages], { stdio: ['ignore', 'ignore', 'inherit'] });
  writeFileSync(join(prefix, '.complete'), '');
}
