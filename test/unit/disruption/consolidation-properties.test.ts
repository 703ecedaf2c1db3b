import { expect, test } from 'vitest';
import { GENERATORS } from '../../bench/cost/workloads.ts';
import { PricedWorld } from '../priced-world.ts';

const CASES = Object.keys(GENERATORS).flatMap((kind) => [1, 2, 3, 4].map((seed) => ({ kind, seed })));

test.each(CASES)(
  '$kind $seed: every pod keeps a place, no move raises the cost, and it comes to rest',
  ({ kind, seed }) => {
    const workload = GENERATORS[kind](seed, kind === 'batch' ? 4 : 10);
    const world = new PricedWorld(undefined, {}, seed).offerAll(workload, seed % 2 ? 'flexible' : 'groups');
    world.snapshot.searchBudget = 200_000;
    world.wave = seed > 2 ? 1 : 1000;
    const moves: { before: number; after: number }[] = [];
    let [before, last] = [undefined, 0];
    const watch = ({ plan: { consolidation } }) => {
      if (consolidation?.move) before ??= last;
      else if (consolidation) {
        moves.push({ before, after: world.cost });
        before = undefined;
      }
      last = world.cost;
    };

    for (const phase of ['peak', 'trough']) {
      world.scale(workload, phase);
      expect(world.settle(200, watch)).toBe(true);
      expect(world.pending).toEqual([]);
    }

    expect(world.stranded).toBe(0);
    expect(moves.length).toBeGreaterThan(0);
    for (const { before, after } of moves) expect(after).toBeLessThan(before);
    const { evictions, cost } = world;
    for (let minute = 0; minute < 3; minute += 1) world.minute();
    expect([world.evictions, world.cost]).toEqual([evictions, cost]);
  },
);
