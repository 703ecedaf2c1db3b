import { Command, InvalidArgumentError } from 'commander';
import { parseSeed } from '../bench/figures.ts';

function parseCount(text: string) {
  const count = parseSeed(text);
  if (count === 0) throw new InvalidArgumentError('It must be at least 1.');
  return count;
}

/** A command whose arguments pick the seeds. */
export function createSeedsCommand(script: string, description: string, count: number) {
  return new Command(`npm run ${script} --`)
    .description(description)
    .argument('[count]', 'how many seeds', parseCount, count)
    .argument('[first]', 'the first seed', parseSeed, 1);
}

export function listSeeds({ processedArgs: [count, first] }: Command): number[] {
  return Array.from({ length: count }, (_, index) => first + index);
}

/** Prints how often each kind of thing happened in all the trials together. */
export function printTotals(results: { counts: Record<string, number> }[]) {
  const totals = {};
  for (const [what, times] of results.flatMap(({ counts }) => Object.entries(counts)))
    totals[what] = (totals[what] ?? 0) + times;
  console.table(Object.fromEntries(Object.entries(totals).sort()));
}

/** Says which seeds have failed, and returns whether none has. */
export function printVerdict(results: { seed: number; violations: string[] }[]) {
  const failed = results.filter(({ violations }) => violations.length > 0).map(({ seed }) => seed);
  const named = failed.length > 0 ? ` These failed: ${failed.join(' ')}` : '';
  console.log(`${results.length - failed.length} of ${results.length} seeds held.${named}`);
  return failed.length === 0;
}
