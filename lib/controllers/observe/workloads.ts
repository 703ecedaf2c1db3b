import pMap from 'p-map';
import { toWorkloadKey, type WorkloadFacts, type Workloads } from '../../cluster/workload.ts';
import type { WorkloadConfig } from '../../config/schema.ts';
import { listHpas } from '../../kube/hpas.ts';
import { readScale } from '../../kube/scales.ts';
import type { StateData } from '../../kube/state.ts';
import { toDeploymentKey, toRaisedKey, toStateKey } from '../../kube/state.ts';
import { InputError, toMessage } from '../../primitives/errors.ts';
import type { Cluster } from '../client-cache.ts';
import { observeForecasts } from './forecasts.ts';
import { readPauses } from './pauses.ts';
import { observeSignals } from './signals.ts';

/** Each target is read by itself, so that one that cannot be stops no other. Without the HPAs none can be decided. */
export async function observeWorkloads(
  cluster: Cluster,
  stored: Promise<StateData>,
  now: number,
  isDeployed: boolean | undefined,
): Promise<Workloads> {
  const { config, aws, kube } = cluster;
  const observe = ({ name, target }: WorkloadConfig): Promise<WorkloadFacts> =>
    readScale(kube, target).then(
      (scale) => ({ name, scale }),
      (error: unknown) =>
        error instanceof InputError ? { name, problem: error.message } : { name, error: toMessage(error) },
    );
  const [targets, hpas, readings, forecasts, state] = await Promise.all([
    pMap(config.workloads, observe, { concurrency: 10 }),
    listHpas(kube),
    observeSignals(aws, config.workloads, now),
    observeForecasts(cluster, config.workloads, { state: stored, isDeployed }, now),
    stored,
  ]);
  return {
    targets: targets.map((facts) => ({ ...facts, state: state[toStateKey(toWorkloadKey(facts.name))] })),
    hpas,
    readings,
    forecasts,
    pauses: readPauses(state, config),
    raised: state[toRaisedKey(config.owner)],
    state: state[toDeploymentKey(config.owner)],
  };
}
