import { REGION } from '../../sandbox/aws/moto.ts';
import { guardedService, pool, requesting } from '../../sandbox/pools.ts';
import { listUnmet, type Stage, type Work } from '../stage.ts';

export const GENERAL_MAX = 6;
const REPLICAS = 12;

/** A pool that scales, in two zones, and a service whose budget lets one pod go at a time. */
export async function general(stage: Stage): Promise<Work> {
  const { cluster, seed } = stage;
  const input = { MinSize: 1, MaxSize: GENERAL_MAX, AvailabilityZones: [`${REGION}a`, `${REGION}b`] };
  const { desired } = stage.addPool(await pool(cluster, 'general', 2, { input }));
  // Some seeds have a grace period that is longer than a spot warning's notice.
  const terminationGracePeriodSeconds = seed % 2 === 0 ? 30 : 600;
  await guardedService(cluster, REPLICAS, requesting({ cpu: '150m' }, { terminationGracePeriodSeconds }));
  return {
    listUnrest: async () =>
      listUnmet({ general: [await desired(), 1], web: [(await cluster.workloads.running('web')).length, REPLICAS] }),
  };
}
