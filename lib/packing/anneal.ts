import type { Random } from '../primitives/random.ts';
import type { Allowance } from '../scheduling/search-budget.ts';

export interface Landscape<Solution> {
  /** A solution that differs a little. Undefined if what was tried is not allowed. */
  vary(solution: Solution): Solution | undefined;
  /** The lowest is best. It may stop early with any score above the limit. */
  score(solution: Solution, limit: number): number;
  /** How much worse a solution may be, at first, and still be gone on from. */
  temperature: number;
  /** Small problems are solved long before the allowance is spent. */
  maxTries: number;
  /** Of the allowance. Without it, all may be spent. */
  share?: number;
}

/** What a try counts for, beside what scoring spends. */
const COMPARISONS_PER_TRY = 400;

/** Simulated annealing, which cools as the allowance is spent. Returns the best solution that it has met. */
export function anneal<Solution>(
  starts: [Solution, ...Solution[]],
  { vary, score, temperature, maxTries, share = 1 }: Landscape<Solution>,
  allowance: Allowance,
  random: Random,
): Solution {
  let best = { solution: starts[0], score: Number.POSITIVE_INFINITY };
  for (const solution of starts) {
    const own = allowance.left > 0 ? score(solution, best.score) : Number.POSITIVE_INFINITY;
    if (own < best.score) best = { solution, score: own };
  }
  const [whole, rest] = [allowance.left * share, allowance.left * (1 - share)];
  for (let [current, tries] = [best, 0]; allowance.left > rest && tries < maxTries; tries += 1) {
    allowance.spend(COMPARISONS_PER_TRY);
    const solution = vary(current.solution);
    if (solution === undefined) continue;
    const heat = temperature * Math.min((allowance.left - rest) / whole, 1 - tries / maxTries);
    const limit = current.score - heat * Math.log(random.next());
    const own = score(solution, limit);
    if (own <= limit) current = { solution, score: own };
    if (current.score < best.score) best = current;
  }
  return best.solution;
}
