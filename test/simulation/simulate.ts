import { createHash } from 'node:crypto';
import { countNotes, runTrial } from '../faults/trial.ts';
import { pickWork } from '../faults/work/registry.ts';
import { QuickDice } from '../sandbox/dice.ts';
import { runOnSimulatedClock } from './clock.ts';
import { SimulatedCluster } from './cluster.ts';
import { SimulatedDriver } from './driver.ts';
import { listEvents } from './trace.ts';

/** One trial. The same seed and code give the same calls at the same times, which `digest` stands for. */
export function simulate(seed: number, kinds = pickWork(seed)) {
  return runOnSimulatedClock(seed, async () => {
    const dice = new QuickDice(`simulation ${seed}`);
    const cluster = new SimulatedCluster(dice);
    const driver = new SimulatedDriver(cluster, dice);
    const { violations, notes } = await runTrial(cluster, driver, seed, kinds);
    const calls = [...cluster.kube.calls, ...cluster.aws.calls];
    const described = calls.map(({ at, status, path, action, body, input }) => [
      at,
      status,
      path ?? action,
      body ?? input,
    ]);
    return {
      seed,
      kinds,
      violations,
      digest: createHash('sha256').update(JSON.stringify(described)).digest('hex').slice(0, 12),
      counts: countNotes([
        ...notes,
        ...driver.having({ status: 'done' }).map(({ action, reason }) => ({ what: `${action} for ${reason}` })),
      ]),
      events: listEvents(notes, driver.entries, cluster.kube.calls),
    };
  });
}
