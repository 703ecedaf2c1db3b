import pMap from 'p-map';
import { type WorkloadFacts, type Workloads, workloadKey } from '../../cluster/workload.ts';
import type { WorkloadConfig } from '../../config/schema.ts';
import { listHpas } from '../../kube/hpas.ts';
import { readScale } from '../../kube/scales.ts';
import type { StateData } from '../../kube/state.ts';
import { clusterKeyOf, raisedKeyOf, stateKeyOf } from '../../kube/state.ts';
import { InputError, messageOf } from '../../primitives/errors.ts';
import type { Cluster } from '../client-cache.ts';
import { pausesIn } from './pauses.ts';
import { observeSignals } from './signals.ts';

/** Each target is read by itself, so that one that cannot be stops no other. Without the HPAs none can be decided. */
export async function observeWorkloads(
  { config, aws, kube }: Cluster,
  stored: Promise<StateData>,
  now: number,
): Promise<Workloads> {
  const observe = ({ name, target }: WorkloadConfig): Promise<WorkloadFacts> =>
    readScale(kube, target).then(
      (scale) => ({ name, scale }),
      (error: unknown) =>
        error instanceof InputError ? { name, problem: error.message } : { name, error: messageOf(error) },
    );
  const [targets, hpas, readings, state] = await Promise.all([
    pMap(config.workloads, observe, { concurrency: 10 }),
    listHpas(kube),
    observeSignals(aws, config.workloads, now),
    stored,
  ]);
  return {
    targets: targets.map((facts) => ({ ...facts, state: state[stateKeyOf(workloadKey(facts.name))] })),
    hpas,
    readings,
    pauses: pausesIn(state, config),
    raised: state[raisedKeyOf(config.owner)],
    state: state[clusterKeyOf(config.owner)],
  };
}
