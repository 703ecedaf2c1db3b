import { encodeDeploymentState, readDeploymentState } from '../../cluster/formats/deployment-state.ts';
import { clusterKeyOf, isStateFull } from '../../kube/state.ts';
import { InputError } from '../../primitives/errors.ts';
import type { Cluster } from '../client-cache.ts';
import { type Run, writesTo } from '../run.ts';
import { saveDeploymentState } from './state.ts';

/** Notes which settings the functions run with, so that a CLI with others can tell. Returns the state with them. */
export async function recordConfiguration(
  run: Run,
  cluster: Cluster,
  text: string | undefined,
): Promise<string | undefined> {
  const { owner, fingerprint: configuration } = cluster.config;
  const state = readDeploymentState(text);
  if (!run.isDeployed || state instanceof InputError) return text;
  if (state.configuration !== configuration && writesTo(run, cluster)) {
    try {
      await saveDeploymentState(cluster.kube, clusterKeyOf(owner), { configuration });
    } catch (error) {
      // The pass reports a full ConfigMap, and grows all the same.
      if (!isStateFull(error)) throw error;
    }
  }
  return encodeDeploymentState({ ...state, configuration });
}
