import { assumePaused, readDeploymentState } from '../../cluster/formats/deployment-state.ts';
import type { Pause } from '../../cluster/formats/pause.ts';
import type { ZonalShift } from '../../cluster/formats/zonal-shift.ts';
import { recallAwsShifts } from '../../cluster/zonal-shifts.ts';
import type { ClusterConfig } from '../../config/schema.ts';
import { PAUSES_KEY, readState, type StateData, toDeploymentKey } from '../../kube/state.ts';
import { InputError } from '../../primitives/errors.ts';
import type { Cluster } from '../client-cache.ts';

export async function observePauses(cluster: Cluster): Promise<Pause[]> {
  return (await observeHolds(cluster)).pauses;
}

export async function observeHolds({ config, kube }: Cluster): Promise<{ pauses: Pause[]; shifts: ZonalShift[] }> {
  const data = await readState(kube);
  return { pauses: readPauses(data, config), shifts: recallAwsShifts(data[toDeploymentKey(config.owner)]) };
}

export function readPauses(data: StateData, { owner }: ClusterConfig): Pause[] {
  return [toDeploymentKey(owner), PAUSES_KEY].flatMap((key): Pause[] => {
    const state = readDeploymentState(data[key], key);
    return (state instanceof InputError ? assumePaused(state) : state).pauses ?? [];
  });
}
