import { writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import pMap from 'p-map';
import { toChunks } from '../../lib/primitives/collections.ts';
import { Driver } from '../sandbox/driver.ts';
import { Sandbox } from '../sandbox/sandbox.ts';
import { createSeedsCommand, listSeeds, printTotals, printVerdict } from './command.ts';
import { countNotes, runTrial } from './trial.ts';

/** moto keeps every instance that there has been, and slows down. */
const SEEDS_PER_SANDBOX = 3;

const all = listSeeds(createSeedsCommand('faults', 'Runs the fault trials on the real control plane', 100).parse());
const results = [];

async function trySeed(sandbox: Sandbox, seed: number) {
  const cluster = await sandbox.cluster(`seed-${seed}`);
  const driver = new Driver(cluster);
  const { violations, notes, deadLetters } = await runTrial(cluster, driver, seed);
  await cluster.stop();
  results.push({ seed, violations, counts: countNotes(notes) });
  if (violations.length === 0) return console.log(`seed ${seed}: held, with ${deadLetters.length} dead letters`);
  const file = join(tmpdir(), `poolkeeper-seed-${seed}.jsonl`);
  writeFileSync(file, driver.entries.map((entry) => JSON.stringify(entry)).join('\n'));
  console.log(`seed ${seed}: ${violations.join('; ')}. Its entries are in ${file}`);
}

for (const seeds of toChunks(all, SEEDS_PER_SANDBOX)) {
  const sandbox = await Sandbox.start();
  await pMap(seeds, (seed) => trySeed(sandbox, seed)).finally(() => sandbox.stop());
}
printTotals(results);
process.exitCode = printVerdict(results) ? 0 : 1;
