import { describe, expect, test } from 'vitest';
import { GUARDS } from './guards.ts';
import { formatTrace, shortenTrace } from './trace.ts';
import { readWithout, simulateSeeds } from './workers.ts';

const SEEDS = Array.from({ length: 200 }, (_, index) => index + 1);

/** A trial that never came to these would hold for nothing. */
const COVERED = [
  'cordon for spot-interruption',
  'evict for spot-interruption',
  'steps of a storm',
  'terminate hook in a storm',
  'complete-hook for terminate-hook',
  'detach for rebalance-recommendation',
  'grow for pods-pending',
  'attach for waiting-for-capacity',
  'uncordon for zonal-shift',
  'uncordon for do-not-disrupt',
  'wake for awake',
  ...['scale-down', 'consolidation', 'repair', 'sleep', 'roll', 'decommission'].map((reason) => `remove for ${reason}`),
  'killed before a write',
  'killed after a write',
  'message lost',
  'Lease holder stalls',
  'rival writer',
];

describe('the simulation', () => {
  test('holds for 200 seeds, and a seed makes the same calls whatever ran before it', async () => {
    const results = await simulateSeeds(SEEDS);
    const again = await simulateSeeds([20, 3], { workers: 1 });

    const failures = results
      .filter(({ violations }) => violations.length > 0)
      .map(
        ({ seed, events, violations }) => `${seed}: ${violations}\n${formatTrace(shortenTrace(events, violations))}`,
      );
    expect(failures).toEqual([]);
    expect(COVERED.filter((what) => !results.some(({ counts }) => counts[what]))).toEqual([]);
    expect(again.map(({ digest }) => digest)).toEqual([results[19].digest, results[2].digest]);
    expect(new Set(results.map(({ digest }) => digest)).size).toBe(SEEDS.length);
  });

  test('fails without a guard, with a short trace of the node that came to harm', async () => {
    const options = { without: 'uncordon-first', work: ['decommission', 'roll', 'general', 'doNotDisrupt'] };
    const results = await simulateSeeds(SEEDS, { ...options, stopsAtFailure: true, workers: 1 });

    const { violations, events } = results.at(-1);
    const trace = formatTrace(shortenTrace(events, violations)).split('\n');
    expect(violations).toEqual([expect.stringMatching(/are retired at once$/)]);
    expect(trace.length).toBeLessThanOrEqual(30);
    expect(trace).toContainEqual(expect.stringContaining(` cordon ${violations[0].split(' ')[2]}`));
  });

  test.for(Object.keys(GUARDS))('can still take out %s', async (guard) => {
    for (const [file, text] of GUARDS[guard]) expect(await readWithout(guard, file)).not.toContain(text);
  });
});
