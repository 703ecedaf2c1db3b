import { spawn } from 'node:child_process';
import { once } from 'node:events';
import type { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { awsEnvironment, KEYS } from './aws/moto.ts';
import { LOOPBACK } from './processes.ts';
import { HOST_NODE } from './programs.ts';

const CLI = fileURLToPath(new URL('../../dist/cli/index.mjs', import.meta.url));

const AT_TERMINAL = 'import os, pty, sys; sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))';

export interface CliOptions {
  /** By default, an address at which nothing listens. */
  endpoint?: string;
  env?: Record<string, string | undefined>;
  input?: string | Buffer;
  cwd?: string;
  /** By default, the host's. */
  node?: string;
  /** The built CLI, if it is not this checkout's. */
  script?: string;
  /** Stops reading after this many lines, as `head` does. */
  head?: number;
  /** Whether it has a terminal, at which `input` is typed and which shows all that it prints. Without this, the tests' own. */
  terminal?: { python: string } | false;
}

/** Runs the built CLI, as an operator. */
export async function runCli(args: string[], options: CliOptions = {}) {
  const { endpoint = `http://${LOOPBACK}:1`, env, input, cwd, head, terminal, node = HOST_NODE } = options;
  const { script = CLI } = options;
  const [program, ...words] = [...(terminal ? [terminal.python, '-c', AT_TERMINAL] : []), node, script, ...args];
  const child = spawn(program, words, {
    cwd,
    env: { ...awsEnvironment(endpoint, chooseKeys(args[0])), ...env },
    detached: terminal === false,
  });
  child.stdin.on('error', () => undefined).end(input);
  const output = head ? firstLines(child.stdout, head) : text(child.stdout);
  const [stdout, stderr, [code]] = await Promise.all([output, text(child.stderr), once(child, 'exit')]);
  return { code, stdout, stderr, json: () => JSON.parse(stdout) };
}

/** Each command gets the rights that docs/permissions.md asks for it, and no more. */
function chooseKeys(command: string) {
  if (['plan', 'status', 'explain', 'history', 'doctor', 'init', 'forecast'].includes(command)) return KEYS.viewer;
  if (['cost', 'report', 'snapshot'].includes(command)) return KEYS.estimator;
  return command === 'decommission' ? KEYS.decommissioner : KEYS.operator;
}

async function firstLines(stream: Readable, count: number) {
  let read = '';
  for await (const chunk of stream.setEncoding('utf8')) {
    read += chunk;
    if (read.split('\n').length > count) break;
  }
  return read.split('\n', count).join('\n');
}
