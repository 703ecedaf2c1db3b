import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, openSync, readFileSync } from 'node:fs';
import { type AddressInfo, createServer, type Server } from 'node:net';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { until } from './until.ts';

export const LOOPBACK = '127.0.0.1';

// Each server has a shell beside it that reads a pipe from us. The pipe closes however we end, even by SIGKILL.
const DIE_WITH_US = 'exec 3<&0; (read -r _ <&3; kill -KILL 0) & exec "$@" </dev/null 3<&-';
const REMOVE_AFTER_US = 'read -r _; rm -rf "$1" || { sleep 1; rm -rf "$1"; }';

/** The servers of one sandbox, and the scratch folder that they write to. */
export class Processes {
  readonly folder = mkdtempSync(join(tmpdir(), 'poolkeeper-'));
  readonly #sweeper = spawn('sh', ['-c', REMOVE_AFTER_US, 'sh', this.folder], {
    stdio: ['pipe', 'ignore', 'ignore'],
    detached: true,
  });
  readonly #servers: ReturnType<typeof spawn>[] = [];

  get pids() {
    return this.#servers.map(({ pid }) => pid);
  }

  /** Starts a server and waits until `isReady` says so. If it dies first, the error holds the end of its log. */
  async start(program: string, args: string[], { env = {}, isReady = async (): Promise<unknown> => true } = {}) {
    const log = join(this.folder, `${basename(program)}-${this.#servers.length}.log`);
    const output = openSync(log, 'a');
    const server = spawn('sh', ['-c', DIE_WITH_US, 'sh', program, ...args], {
      stdio: ['pipe', output, output],
      detached: true,
      cwd: this.folder,
      env: { PATH: process.env.PATH, HOME: this.folder, GOGC: process.env.GOGC, ...env },
    });
    this.#servers.push(server);
    await until(`${basename(program)} is ready`, async () => {
      if (server.exitCode !== null) throw new Error(`${program} exited:\n${readFileSync(log, 'utf8').slice(-2000)}`);
      return isReady().catch(() => false);
    });
  }

  async stop() {
    for (const children of [this.#servers, [this.#sweeper]]) {
      const running = children.filter((child) => child.exitCode === null && child.signalCode === null);
      for (const child of running) child.stdin?.end();
      await Promise.all(running.map((child) => once(child, 'exit')));
    }
  }
}

export async function listen(server: Server, port = 0) {
  await once(server.listen(port, LOOPBACK), 'listening');
  return (server.address() as AddressInfo).port;
}

/** A free port below the range from which the system hands out others, so that no connection takes it meanwhile. */
export async function freePort(): Promise<number> {
  const probe = createServer();
  const port = await listen(probe, 10_000 + Math.floor(Math.random() * 20_000)).catch(() => undefined);
  if (port === undefined) return freePort();
  await once(probe.close(), 'close');
  return port;
}
