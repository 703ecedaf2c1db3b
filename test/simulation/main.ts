import { Option } from 'commander';
import { createSeedsCommand, listSeeds, printTotals, printVerdict } from '../faults/command.ts';
import { GUARDS } from './guards.ts';
import { formatTrace, shortenTrace } from './trace.ts';
import { simulateSeeds } from './workers.ts';

const program = createSeedsCommand('simulate', 'Runs the fault trials in the deterministic simulation', 5000)
  .option('--trace', 'print all that happens, and not only what leads to a failure')
  .addOption(new Option('--without <guard>', 'take a guard out of the product').choices(Object.keys(GUARDS)))
  .addOption(
    new Option('--guards', 'take out each guard in turn, and find the first seed that fails').conflicts('without'),
  )
  .parse();
const { trace, without, guards } = program.opts();
const seeds = listSeeds(program);
const hasFailed = ({ violations }) => violations.length > 0;

function printResult(result) {
  const { seed, kinds = [], violations, events, digest } = result;
  if (!trace && !hasFailed(result)) return;
  console.log(`\nSeed ${seed} (${kinds.join(', ')}), whose calls have the digest ${digest}:`);
  console.log(formatTrace(trace ? events : shortenTrace(events, violations)));
  for (const violation of violations) console.log(`FAILED: ${violation}`);
  const guard = without ? ` --without ${without}` : '';
  if (!trace) console.log(`To replay it: npm run simulate -- 1 ${seed} --trace${guard}`);
}

async function trySeeds() {
  const results = await simulateSeeds(seeds, { without, wantsEvents: trace, onResult: printResult });
  if (!trace) printTotals(results);
  return printVerdict(results);
}

async function tryGuards() {
  let areAllCaught = true;
  for (const guard of Object.keys(GUARDS)) {
    const failure = (await simulateSeeds(seeds, { without: guard, stopsAtFailure: true })).find(hasFailed);
    // A seed that fails with the guard too says nothing of it.
    const isTelling = failure && !(await simulateSeeds([failure.seed])).some(hasFailed);
    console.log(
      `Without ${guard}, ${isTelling ? `seed ${failure.seed} fails: ${failure.violations[0]}` : 'no seed tells'}`,
    );
    areAllCaught &&= isTelling;
  }
  return areAllCaught;
}

process.exitCode = (await (guards ? tryGuards() : trySeeds())) ? 0 : 1;
