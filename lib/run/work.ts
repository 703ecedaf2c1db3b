import { groupBy } from '../model/collections.ts';
import { entryFor, hold } from '../model/plan.ts';
import { PASS_INTERVAL, type Work } from '../model/work.ts';
import type { Cluster } from '../observe/fleet.ts';
import { takeNotices } from './notices.ts';
import { takePass } from './pass.ts';
import type { Failures, Run } from './run.ts';
import { takeSteps } from './steps.ts';

export interface Delivery {
  work: Work;
  /** It has been delivered before. */
  repeated: boolean;
}

/** Does a batch of queued work. Clusters go side by side, and in each the drains come before the pass. */
export async function takeWork(run: Run, deliveries: Delivery[]): Promise<Failures<Delivery>> {
  const results = await Promise.all(
    [...groupBy(deliveries, ({ work }) => work.cluster)].map(([id, own]) => {
      const cluster = run.clusters.find(({ config }) => config.id === id);
      if (cluster) return takeClusterWork(run, cluster, own);
      run.report(entryFor({ cluster: id }, hold('cluster-not-configured'), 'held'));
      return new Map<Delivery, unknown>();
    }),
  );
  return new Map(results.flatMap((failures) => [...failures]));
}

async function takeClusterWork(run: Run, cluster: Cluster, deliveries: Delivery[]): Promise<Failures<Delivery>> {
  const failures: Failures<Delivery> = new Map();
  const steps = deliveries.flatMap((delivery) => {
    const { work, repeated } = delivery;
    return work.type === 'step' ? [{ work, repeated, delivery }] : [];
  });
  const waiting = deliveries.flatMap((delivery) =>
    delivery.work.type === 'notice' ? [{ notice: delivery.work.notice, delivery }] : [],
  );
  const [failedSteps, failedNotices] = await Promise.all([
    takeSteps(run, cluster, steps),
    takeNotices(
      run,
      waiting.map(({ notice }) => notice),
      [cluster],
    ),
  ]);
  for (const [{ delivery }, error] of failedSteps) failures.set(delivery, error);
  for (const { notice, delivery } of waiting) {
    if (failedNotices.has(notice)) failures.set(delivery, failedNotices.get(notice));
  }

  const passTimes = deliveries.flatMap(({ work }) => (work.type === 'pass' ? work.time : []));
  if (passTimes.some((time) => run.now() - time <= PASS_INTERVAL)) await takePass(run, cluster, 'overdue');
  else if (passTimes.length > 0)
    run.report(entryFor({ cluster: cluster.config.id }, hold('stale-work', 'a pass'), 'held'));
  return failures;
}
