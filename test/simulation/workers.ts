import { fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdir, mkdtemp, readFile, rm } from 'node:fs/promises';
import { availableParallelism } from 'node:os';
import { join, relative } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build, type Plugin } from 'esbuild';
import { findFastestNode } from '../sandbox/programs.ts';
import { GUARDS } from './guards.ts';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));

interface Options {
  /** A guard to take out of the product. */
  without?: string;
  /** The kinds of work, in place of those that each seed picks. */
  work?: string[];
  stopsAtFailure?: boolean;
  wantsEvents?: boolean;
  workers?: number;
  onResult?(result): void;
}

/** Simulates the seeds in processes of their own, since each replaces its process's clock. The results are in the seeds' order. */
export async function simulateSeeds(seeds: number[], options: Options = {}) {
  const { without, stopsAtFailure, wantsEvents, workers = availableParallelism(), onResult } = options;
  // Under node_modules, so that the bundle finds the packages.
  const cache = join(ROOT, 'node_modules/.cache');
  await mkdir(cache, { recursive: true });
  const folder = await mkdtemp(join(cache, 'simulation-'));
  const [results, waiting] = [[], [...seeds.entries()]];
  const keepBusy = async (bundle: string) => {
    const execArgv = ['--max-semi-space-size=64'];
    const worker = fork(bundle, {
      execPath: findFastestNode(),
      execArgv,
      env: { NODE_COMPILE_CACHE: process.env.NODE_COMPILE_CACHE },
    });
    const died = once(worker, 'exit').then(([code]) => Promise.reject(new Error(`A worker ended with ${code}`)));
    died.catch(() => undefined);
    for (let next = waiting.shift(); next; next = waiting.shift()) {
      const [index, seed] = next;
      worker.send({ seed, work: options.work, wantsEvents });
      [results[index]] = await Promise.race([once(worker, 'message'), died]);
      onResult?.(results[index]);
      if (stopsAtFailure && results[index].violations.length > 0) waiting.length = 0;
    }
    worker.kill();
  };
  try {
    const bundle = await buildWorker(join(folder, 'worker.mjs'), without);
    await Promise.all(Array.from({ length: Math.min(workers, seeds.length) }, () => keepBusy(bundle)));
    return results;
  } finally {
    waiting.length = 0;
    await rm(folder, { recursive: true });
  }
}

async function buildWorker(outfile: string, without: string | undefined) {
  const removeGuard: Plugin = {
    name: 'remove-guard',
    setup: ({ onLoad }) =>
      onLoad({ filter: /\.ts$/ }, async ({ path }) => ({
        contents: await readWithout(without, relative(ROOT, path)),
        loader: 'ts',
      })),
  };
  await build({
    entryPoints: [join(ROOT, 'test/simulation/worker.ts')],
    outfile,
    bundle: true,
    packages: 'external',
    platform: 'node',
    format: 'esm',
    target: 'node20.19',
    plugins: without ? [removeGuard] : [],
  });
  return outfile;
}

/** A file's text with the guard taken out. */
export async function readWithout(guard: string, file: string) {
  let source = await readFile(join(ROOT, file), 'utf8');
  for (const [, text, replacement] of GUARDS[guard].filter(([own]) => own === file)) {
    if (source.split(text).length !== 2)
      throw new Error(`${file} does not have "${text}" once, so ${guard} is out of date`);
    source = source.replace(text, replacement);
  }
  return source;
}
