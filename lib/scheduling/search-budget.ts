// Searches are limited in steps and not in time, so that a replay gives the same answer. A step is about as much work as
// trying one pod on one node.

/** What looking something up about a pod counts for. */
export const GLANCE = 1 / 8;

/** What each search of a pass may take. */
export const SEARCH_BUDGET = 2_000_000;

/** It lets a pass that is late scale up for some hundreds of pods. */
const LEAST_BUDGET = 100_000;

/** Half of what the slowest burst in the benchmarks takes, since a function has little more than half a core. */
const STEPS_PER_MILLISECOND = 120;

/** A scale-up takes at most twice its budget, and leaves little for removals to simulate when it does. */
export function computeSearchBudget(time: number): number {
  return Math.min(SEARCH_BUDGET, Math.max(LEAST_BUDGET, Math.floor((time * STEPS_PER_MILLISECOND) / 2)));
}

/** How many pods can be held against a node by their requests alone, in the time of one step. */
export const COMPARISONS_PER_STEP = 200;

/** What a search that can stop at any point has left, in comparisons. */
export class Allowance {
  #left: number;

  constructor(steps: number) {
    this.#left = steps * COMPARISONS_PER_STEP;
  }

  get left(): number {
    return Math.max(0, this.#left);
  }

  spend(comparisons: number): void {
    this.#left -= comparisons;
  }
}
