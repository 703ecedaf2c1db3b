import { readDeploymentState } from '../../cluster/formats/deployment-state.ts';
import { allowsRetirement, hasWorkloads } from '../../config/settings.ts';
import { isStateFull, toDeploymentKey } from '../../kube/state.ts';
import { InputError } from '../../primitives/errors.ts';
import type { Cluster } from '../client-cache.ts';
import type { ClusterObserver } from '../observe/observer.ts';
import type { Run } from '../run.ts';
import { writesTo } from '../run.ts';
import { saveDeploymentState } from './state.ts';

/** Notes which settings the functions run with, so that a CLI with others can tell. */
export async function recordConfiguration(run: Run, cluster: Cluster, observer: ClusterObserver): Promise<void> {
  const { config, kube } = cluster;
  if (!run.isDeployed || !writesTo(run, cluster) || !(allowsRetirement(config) || hasWorkloads(config))) return;
  // The parts of the pass that need the state report it if that cannot be read.
  const data = await observer.readStoredState().catch(() => undefined);
  const key = toDeploymentKey(config.owner);
  const state = data && readDeploymentState(data[key]);
  if (!state || state instanceof InputError || state.configuration === config.fingerprint) return;
  await saveDeploymentState(kube, key, { configuration: config.fingerprint }).catch((error: unknown) => {
    // The pass reports a full ConfigMap, and scales up all the same.
    if (!isStateFull(error)) throw error;
  });
}
