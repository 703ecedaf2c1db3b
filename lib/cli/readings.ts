import pMap from 'p-map';
import type { ClusterSnapshot } from '../cluster/snapshot.ts';
import type { Cluster } from '../controllers/client-cache.ts';
import { recordCluster } from '../controllers/observe/whole-cluster.ts';
import { findFinishedPods } from '../kube/pods.ts';
import { toMessage } from '../primitives/errors.ts';
import type { Evidence } from '../report/explanation.ts';
import { type PlanOptions, refuseLiveTime } from './commands/plan.ts';
import { loadSnapshot } from './selection.ts';
import { Session } from './session.ts';
import { showWhile } from './terminal.ts';

export interface Readings {
  clusters: Evidence[];
  unreachable: { cluster: string; error: string }[];
}

/** Returns a function that reads the selected clusters whole, or the snapshot. One that cannot be read hides no other. */
export async function createReader(options: PlanOptions, pod?: string): Promise<() => Promise<Readings>> {
  if (options.snapshot !== undefined) {
    const { snapshot, cluster } = await loadSnapshot(options.snapshot, options);
    return async () => ({ clusters: [{ snapshot, cluster, now: options.at ?? snapshot.takenAt }], unreachable: [] });
  }
  refuseLiveTime(options);
  const session = await Session.open(options, { apply: false });
  return async () => {
    const unreachable = session.plan().entries.map(({ cluster = '', detail = '' }) => ({ cluster, error: detail }));
    const reading = pMap(
      session.run().registry.listNamed(),
      (cluster) =>
        readCluster(cluster, pod).then(
          (snapshot) => [{ snapshot, cluster: cluster.config, now: snapshot.takenAt }],
          (error: unknown) => void unreachable.push({ cluster: cluster.config.id, error: toMessage(error) }),
        ),
      { concurrency: 10 },
    );
    return { clusters: (await showWhile('Reading', reading)).flatMap((each) => each ?? []), unreachable };
  };
}

/** A snapshot has no finished pods, so a pod that is asked about is looked for among those too. */
async function readCluster(cluster: Cluster, pod: string | undefined): Promise<ClusterSnapshot> {
  const snapshot = await recordCluster(cluster, Date.now());
  const finished = pod === undefined ? [] : await findFinishedPods(cluster.kube, pod);
  const others = snapshot.pods.filter(({ uid }) => !finished.some((each) => each.uid === uid));
  return { ...snapshot, pods: [...others, ...finished] };
}
