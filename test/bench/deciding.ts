import { sumBy } from '../../lib/primitives/collections.ts';
import type { World } from '../unit/world.ts';
import { largeCluster } from './clusters.ts';
import { LAYOUTS } from './cost/pools.ts';
import { median } from './figures.ts';
import { pricedCluster } from './priced-cluster.ts';

const RUNS = 5;

/** The times, and enough of the plan to show that there was something to decide. */
function timeDecision(world: World) {
  const runs = Array.from({ length: RUNS }, () => {
    const start = performance.now();
    const { entries } = world.decide();
    return {
      ms: Math.round(performance.now() - start),
      added: sumBy(entries, ({ action, size }) => (action === 'grow' ? size.to - size.from : 0)),
      leaving: entries.filter(({ action, reason }) => action === 'cordon' || reason === 'waiting-for-turn').length,
      consolidating: entries.filter(({ reason }) => reason === 'consolidation').length,
    };
  });
  const [{ ms: first, ...decided }] = runs;
  const { nodes, pods } = world.snapshot;
  return {
    nodes: nodes.length,
    pods: pods.length,
    'first ms': first,
    'median ms': median(runs.map(({ ms }) => ms)),
    ...decided,
  };
}

export function timeDecisions() {
  console.log('Deciding');
  console.table(
    [false, true].flatMap((constrained) =>
      [1000, 10_000].map((nodes) => ({ constrained, ...timeDecision(largeCluster(nodes, { constrained })) })),
    ),
  );
  console.log('Deciding with prices, 21 types and consolidation');
  console.table(
    Object.keys(LAYOUTS).flatMap((layout) =>
      [true, false].map((pending) => ({ layout, ...timeDecision(pricedCluster(1000, { layout, pending })) })),
    ),
  );
}
