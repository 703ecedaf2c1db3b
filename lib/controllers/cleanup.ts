import pMap from 'p-map';
import { decideCleanup, previewCleanup } from '../cleanup/cleanup.ts';
import type { CleanupAction } from '../cleanup/review.ts';
import { readDeploymentState } from '../cluster/formats/deployment-state.ts';
import type { Group } from '../cluster/group.ts';
import type { Node } from '../cluster/node.ts';
import type { ClusterSnapshot } from '../cluster/snapshot.ts';
import { clusterKeyOf } from '../kube/state.ts';
import { canonical } from '../primitives/collections.ts';
import { InputError } from '../primitives/errors.ts';
import type { Cluster } from './client-cache.ts';
import { applyActions } from './execute/drain.ts';
import { applyToNode } from './execute/nodes.ts';
import { observeCleanup } from './observe/cleanup.ts';
import { saveDeploymentState } from './record/state.ts';
import type { Run } from './run.ts';
import { reportOutcomes, writesTo } from './run.ts';

/** Undoes, ends or reports what earlier work has left behind, given every Node and the cluster's groups. */
export async function takeCleanup(run: Run, cluster: Cluster, nodes: Node[], groups: Group[]): Promise<void> {
  const { config, kube } = cluster;
  const known: ClusterSnapshot = {
    version: 1,
    cluster: config.id,
    takenAt: run.now(),
    nodes,
    groups,
    pods: [],
    instances: [],
  };
  const snapshot = await observeCleanup(cluster, known);
  if (!writesTo(run, cluster)) return previewCleanup(snapshot, config, run.now()).forEach(run.report);

  const { actions, sightings } = decideCleanup(snapshot, config, run.now());
  const carryOut = async ({ subject, action, node }: CleanupAction): Promise<void> => {
    const outcomes = node
      ? await applyToNode(cluster, undefined, { node, pool: subject.pool, actions: [action] }, run.now())
      : await applyActions(cluster, { instanceId: subject.instanceId ?? '', node }, [action]);
    reportOutcomes(run, subject, outcomes);
  };
  await pMap(actions, carryOut, { concurrency: 10 });
  const state = readDeploymentState(snapshot.stored?.state);
  if (!(state instanceof InputError) && canonical(state.detached) !== canonical(sightings))
    await saveDeploymentState(kube, clusterKeyOf(config.owner), { detached: sightings });
}
