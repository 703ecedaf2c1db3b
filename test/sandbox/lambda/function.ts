import { type ChildProcess, fork } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { EventEmitter, once } from 'node:events';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { ACCOUNT, REGION } from '../aws/moto.ts';

const BUNDLES = fileURLToPath(new URL('../../../dist/functions', import.meta.url));
const RUNTIME = fileURLToPath(new URL('runtime.mjs', import.meta.url));
/** Lambda does not count the time that an environment takes to load. */
const LOAD_ALLOWANCE = 10_000;

export interface FunctionSettings {
  node: string;
  bundles?: string;
  env: Record<string, string>;
  timeout: number;
  onOutput(line: string): void;
  /** Gets what Lambda sends to CloudWatch Logs: the output, and its own lines around each invocation. */
  onLog?(line: string): void;
}

type Environment = { process: ChildProcess; answers: EventEmitter };

/** A built bundle, run as Lambda runs it: one invocation at a time in each process, which stays warm for the next. */
export class LambdaFunction {
  readonly #all = new Set<Environment>();
  #idle: Environment[] = [];

  constructor(
    readonly name: string,
    private readonly settings: FunctionSettings,
  ) {}

  get pids() {
    return [...this.#all].map(({ process }) => process.pid);
  }

  async invoke(event: unknown) {
    const { timeout, onLog } = this.settings;
    const environment = this.#idle.pop() ?? this.#coldStart();
    const context = {
      functionName: this.name,
      functionVersion: '$LATEST',
      memoryLimitInMB: '512',
      awsRequestId: randomUUID(),
      invokedFunctionArn: `arn:aws:lambda:${REGION}:${ACCOUNT}:function:${this.name}`,
    };
    const timer = setTimeout(() => environment.process.kill('SIGKILL'), timeout + LOAD_ALLOWANCE);
    onLog?.(`START RequestId: ${context.awsRequestId} Version: $LATEST`);
    environment.process.send({ event, context, timeout });
    const [{ result, error }] = await once(environment.answers, 'answer');
    clearTimeout(timer);
    onLog?.(`END RequestId: ${context.awsRequestId}`);
    if (this.#all.has(environment)) this.#idle.push(environment);
    if (error !== undefined) throw new Error(error);
    return result;
  }

  /** Ends every environment, whatever it is doing. */
  kill() {
    for (const { process } of this.#all) process.kill('SIGKILL');
    this.#all.clear();
    this.#idle = [];
  }

  #coldStart() {
    const { node, env, bundles = BUNDLES } = this.settings;
    const onOutput = (line: string) => {
      this.settings.onOutput(line);
      this.settings.onLog?.(line);
    };
    const bundle = join(bundles, this.name, 'index.mjs');
    const process = fork(RUNTIME, [bundle], { execPath: node, execArgv: [], env, silent: true });
    const environment = { process, answers: new EventEmitter() };
    createInterface(process.stderr).on('line', onOutput);
    createInterface(process.stdout).on('line', (line) => {
      if (line.startsWith('{"sandboxAnswer"')) environment.answers.emit('answer', JSON.parse(line).sandboxAnswer);
      else onOutput(line);
    });
    process.on('error', () => process.kill('SIGKILL'));
    process.on('exit', () => {
      this.#all.delete(environment);
      this.#idle = this.#idle.filter((idle) => idle !== environment);
      environment.answers.emit('answer', { error: 'The runtime exited' });
    });
    this.#all.add(environment);
    return environment;
  }
}
