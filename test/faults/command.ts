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
