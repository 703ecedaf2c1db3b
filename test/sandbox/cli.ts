import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { awsEnvironment } from './aws/moto.ts';
import { LOOPBACK } from './processes.ts';

const CLI = fileURLToPath(new URL('../../dist/cli/index.mjs', import.meta.url));

export interface CliOptions {
  /** By default, an address at which nothing listens. */
  endpoint?: string;
  env?: Record<string, string | undefined>;
  input?: string | Buffer;
  cwd?: string;
}

/** Runs the built CLI. */
export async function runCli(args: string[], { endpoint = `http://${LOOPBACK}:1`, env, input, cwd }: CliOptions = {}) {
  const child = spawn(process.execPath, [CLI, ...args], { cwd, env: { ...awsEnvironment(endpoint), ...env } });
  child.stdin.on('error', () => undefined).end(input);
  const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'exit')]);
  return { code, stdout, stderr, json: () => JSON.parse(stdout) };
}
