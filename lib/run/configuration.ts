import { saveClusterState } from '../apply/state.ts';
import { clusterKeyOf } from '../kube/state.ts';
import { encodeClusterState, readClusterState } from '../model/cluster-state.ts';
import { InputError } from '../model/errors.ts';
import type { Cluster } from '../observe/fleet.ts';
import { type Run, writesTo } from './run.ts';

/** Notes which settings the functions run with, so that a CLI with others can tell. Returns the state with them. */
export async function recordConfiguration(
  run: Run,
  cluster: Cluster,
  text: string | undefined,
): Promise<string | undefined> {
  const { owner, fingerprint: configuration } = cluster.config;
  const state = readClusterState(text);
  if (!run.isDeployed || state instanceof InputError) return text;
  if (state.configuration !== configuration && writesTo(run, cluster)) {
    await saveClusterState(cluster.kube, clusterKeyOf(owner), { configuration });
  }
  return encodeClusterState({ ...state, configuration });
}
