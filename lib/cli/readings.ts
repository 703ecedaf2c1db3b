import pMap from 'p-map';
import { listWantedProducts } from '../cluster/products.ts';
import type { Cluster } from '../controllers/client-cache.ts';
import { addCostData } from '../controllers/observe/cost-data.ts';
import { observePrices } from '../controllers/observe/prices.ts';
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
  /** Absent for a snapshot. */
  session?: Session;
}

/** What is to be read beyond a snapshot. */
interface Wanted {
  /** A snapshot has no finished pods, so one that is asked about is looked for among those too. */
  pod?: string | undefined;
  needsPrices?: boolean;
  /** What tells the cost is read too, and no configuration is needed. */
  isForCost?: boolean;
}

/** Returns a function that reads the selected clusters whole, or the snapshot. One that cannot be read hides no other. */
export async function createReader(options: PlanOptions, wanted: Wanted): Promise<() => Promise<Readings>> {
  if (options.snapshot !== undefined) {
    const { snapshot, cluster } = await loadSnapshot(options.snapshot, options, { isConfigOptional: wanted.isForCost });
    return async () => ({ clusters: [{ snapshot, cluster, now: options.at ?? snapshot.takenAt }], unreachable: [] });
  }
  refuseLiveTime(options);
  const session = await Session.open(options, { apply: false, isConfigOptional: wanted.isForCost });
  return async () => {
    const unreachable = session.plan().entries.map(({ cluster = '', detail = '' }) => ({ cluster, error: detail }));
    const reading = pMap(
      session.run().registry.listNamed(),
      (cluster) =>
        readCluster(cluster, wanted).catch(
          (error: unknown) => void unreachable.push({ cluster: cluster.config.id, error: toMessage(error) }),
        ),
      { concurrency: 10 },
    );
    return { clusters: (await showWhile('Reading', reading)).flatMap((each) => each ?? []), unreachable, session };
  };
}

async function readCluster(cluster: Cluster, { pod, needsPrices, isForCost }: Wanted): Promise<Evidence> {
  const recorded = await recordCluster(cluster, Date.now(), { isStateOptional: isForCost });
  const snapshot = isForCost ? await addCostData(cluster, recorded) : recorded;
  const finished = pod === undefined ? [] : await findFinishedPods(cluster.kube, pod);
  const others = snapshot.pods.filter(({ uid }) => !finished.some((each) => each.uid === uid));
  const now = snapshot.takenAt;
  const prices =
    needsPrices && !snapshot.scalingData?.prices
      ? await observePrices(cluster, { wanted: listWantedProducts(snapshot, []), state: {}, hasDeadline: false }, now)
      : undefined;
  return { snapshot: { ...snapshot, pods: [...others, ...finished] }, cluster: cluster.config, now, prices };
}
