import { DAY } from '../../primitives/time.ts';
import { countSteps, describeRecent, listFeatures } from './features.ts';
import type { LoadHistory } from './history.ts';
import type { Example } from './regression.ts';
import { findRhythm } from './rhythm.ts';
import { takeUpTo } from './slots.ts';

/** Neighbouring minutes are much alike, so more would only cost time. */
const MAX_EXAMPLES = 4000;

export interface DatedExample extends Example {
  /** Whole days before the end of the history. */
  age: number;
}

/** Moments of the past, each with what was known then and the peak that came. */
export function listExamples(history: LoadHistory): DatedExample[] {
  const { step, values, peaks } = history;
  const known = [...values.keys()].filter((slot) => !Number.isNaN((values[slot] ?? 0) + (peaks[slot] ?? 0)));
  // The first day has no yesterday to learn the rhythm from.
  const later = known.filter((slot) => slot * step >= DAY);
  const usable = later.length * step >= DAY / 2 ? later : known;
  const share = Math.min(1, MAX_EXAMPLES / usable.length);
  return usable
    .filter((_, index) => Math.floor((index + 1) * share) > Math.floor(index * share))
    .map((slot) => {
      const recent = describeRecent(takeUpTo(values, slot, countSteps(step).long), step);
      return {
        features: listFeatures(recent, findRhythm(history, slot)),
        target: peaks[slot] ?? 0,
        // Errors grow with the load, and busy hours would drown out the others.
        weight: (recent.longMean + 0.1) ** -0.5,
        age: Math.floor(((values.length - 1 - slot) * step) / DAY),
      };
    });
}
