// What a pass does about failed status checks, and about maintenance whose notice was missed.

import type { ClusterSnapshot } from '../cluster/snapshot.ts';
import { reviewInstanceStatus } from '../interruption/instance-status.ts';
import { toDeploymentKey } from '../kube/state.ts';
import type { Cluster } from './client-cache.ts';
import { toPlace } from './cluster-registry.ts';
import { handleInterruptionEvents } from './interruptions.ts';
import { type PassTerms, reportNotable } from './pass-terms.ts';
import { findWritableState, saveDeploymentState } from './record/state.ts';
import { type Run, toJobCluster, writesTo } from './run.ts';

export async function reconcileInstanceStatus(
  run: Run,
  given: Cluster,
  snapshot: ClusterSnapshot,
  terms: PassTerms,
): Promise<void> {
  const { failedChecks = [] } = snapshot.instanceStatus ?? {};
  const cluster = toJobCluster(given, 'interruptions');
  const { config, kube } = cluster;
  const { events, holds, noticed } = reviewInstanceStatus(snapshot, config, run.now());
  reportNotable(run, terms, holds);
  const failing = new Set(failedChecks.map(({ instanceId }) => instanceId)).size;
  if (failing > 0) run.measure({ name: 'FailedStatusChecks', cluster: config.id, value: failing });
  const stored = findWritableState(snapshot);
  if (!stored) return;

  const failures = await handleInterruptionEvents(run, events, [toPlace(cluster)]);
  // Afterwards, so that a notice is at worst told twice.
  if (failures.size === 0 && writesTo(run, cluster) && noticed.join() !== (stored.noticed ?? []).join())
    await saveDeploymentState(kube, toDeploymentKey(config.owner), {
      noticed: noticed.length > 0 ? noticed : undefined,
    });
}
