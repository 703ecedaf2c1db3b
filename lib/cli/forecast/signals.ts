import type { Sample } from '../../cluster/formats/forecast.ts';
import { withAllJobs } from '../../config/jobs.ts';
import { MAX_SIZE } from '../../config/values.ts';
import type { Cluster } from '../../controllers/client-cache.ts';
import { readLoadHistory } from '../../controllers/observe/load-history.ts';
import { ClusterObserver, requireWhole } from '../../controllers/observe/observer.ts';
import { planPools } from '../../planner/planner.ts';
import { memoize } from '../../primitives/cached.ts';
import { toCanonical } from '../../primitives/collections.ts';
import type { Scaler } from '../../signals/forecast/backtest.ts';
import { listForecastables, type TargetLoad } from '../../signals/sources/registry.ts';

export const TOO_SHORT = 'it has less than a day of history';

/** A configured signal that can be forecast. */
export interface SignalSeries extends TargetLoad {
  cluster: string;
  read(): Promise<{ samples: Sample[]; scaler: Scaler }>;
}

export function nameSeries({ cluster, target, signal }: Pick<SignalSeries, 'cluster' | 'target' | 'signal'>): string {
  return [cluster, target.pool ?? `workload ${target.workload}`, signal].join(' / ');
}

export function listSignalSeries(cluster: Cluster, now: number): SignalSeries[] {
  const config = withAllJobs(cluster.config);
  // What a node holds is known only from the cluster.
  const listPoolLoads = memoize(async () => {
    const snapshot = requireWhole(await new ClusterObserver(cluster, now).takeSnapshot(['pools']));
    return planPools(snapshot, config, now)?.loads ?? [];
  });
  const findToSize = async ({ series, perReplica, config: forecast }: TargetLoad): Promise<Scaler['toSize']> => {
    if (perReplica !== undefined) return (amount) => amount / perReplica;
    if (!forecast) throw new Error('its history is published once it has a forecast. Add forecast: { mode: observe }');
    const load = (await listPoolLoads()).find((each) => toCanonical(each.series) === toCanonical(series));
    if (!load) throw new Error('its pool cannot be sized now. "poolkeeper plan" says why');
    return load.toSize;
  };
  return [...config.pools, ...config.workloads].flatMap((target) => {
    const { min = 0, max = MAX_SIZE, behavior } = target;
    return listForecastables([target]).map((load) => ({
      ...load,
      cluster: config.id,
      read: async () => ({
        scaler: { toSize: await findToSize(load), min, max, behavior },
        samples: await readLoadHistory(cluster, load.series, now),
      }),
    }));
  });
}
