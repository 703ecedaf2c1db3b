import { assumePaused, readDeploymentState } from '../../cluster/formats/deployment-state.ts';
import type { Pause } from '../../cluster/formats/pause.ts';
import type { ClusterConfig } from '../../config/schema.ts';
import { unless } from '../../kube/errors.ts';
import { clusterKeyOf, PAUSES_KEY, readState, type StateData } from '../../kube/state.ts';
import { InputError } from '../../primitives/errors.ts';
import type { Cluster } from '../client-cache.ts';

/** Rights that were printed before there were pauses do not reach the ConfigMap, and no pause was written under them. */
export async function observePauses({ config, kube }: Cluster): Promise<Pause[]> {
  return pausesIn((await unless([403], readState(kube))) ?? {}, config);
}

export function pausesIn(data: StateData, { owner }: ClusterConfig): Pause[] {
  return [clusterKeyOf(owner), PAUSES_KEY].flatMap((key): Pause[] => {
    const state = readDeploymentState(data[key], key);
    return (state instanceof InputError ? assumePaused(state) : state).pauses ?? [];
  });
}
