import pMap from 'p-map';
import { decideCleanup, previewCleanup } from '../../cleanup/cleanup.ts';
import type { CleanupAction } from '../../cleanup/review.ts';
import { readDeploymentState } from '../../cluster/formats/deployment-state.ts';
import type { ClusterSnapshot } from '../../cluster/snapshot.ts';
import { toDeploymentKey } from '../../kube/state.ts';
import { toCanonical } from '../../primitives/collections.ts';
import { InputError } from '../../primitives/errors.ts';
import type { Cluster } from '../client-cache.ts';
import { saveDeploymentState } from '../record/state.ts';
import type { Run } from '../run.ts';
import { reportOutcomes, writesTo } from '../run.ts';
import { applyActions } from './drain.ts';
import { applyToNode } from './nodes.ts';

/** Undoes, ends or reports what earlier work has left behind. */
export async function executeCleanup(run: Run, cluster: Cluster, snapshot: ClusterSnapshot): Promise<void> {
  const { config, kube } = cluster;
  if (!writesTo(run, cluster)) return previewCleanup(snapshot, config, run.now()).forEach(run.report);

  const { actions, sightings } = decideCleanup(snapshot, config, run.now());
  const carryOut = async ({ subject, action, node }: CleanupAction): Promise<void> => {
    const outcomes = node
      ? await applyToNode(cluster, undefined, { node, actions: [action] }, run.now())
      : await applyActions(cluster, { instanceId: subject.instanceId ?? '', node }, [action]);
    reportOutcomes(run, subject, outcomes);
  };
  await pMap(actions, carryOut, { concurrency: 10 });

  const state = readDeploymentState(snapshot.stored?.state);
  if (!(state instanceof InputError) && toCanonical(state.detached) !== toCanonical(sightings))
    await saveDeploymentState(kube, toDeploymentKey(config.owner), { detached: sightings });
}
