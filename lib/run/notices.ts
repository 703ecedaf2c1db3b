import { regionOf } from '../aws/account.ts';
import { describeInstances } from '../aws/ec2.ts';
import { accountOf } from '../config/schema.ts';
import type { Arrival } from '../decide/drain/intake.ts';
import { distinct, groupBy } from '../model/collections.ts';
import type { Instance } from '../model/instance.ts';
import type { Notice } from '../model/notice.ts';
import { entryFor, hold } from '../model/plan.ts';
import { accountKey, type Cluster } from '../observe/fleet.ts';
import { failureEntry } from '../report/entries.ts';
import { takeArrivals } from './intake.ts';
import type { Failures, Run } from './run.ts';

/**
 * Finds the cluster of each notice by its instance's tags, and hands it over. Each account goes at its own pace,
 * so one that is slow or down holds up no other.
 */
export async function takeNotices(run: Run, notices: Notice[], candidates = run.clusters): Promise<Failures<Notice>> {
  const failures: Failures<Notice> = new Map();
  const unasked: Failures<Notice> = new Map();
  const found = new Set<Notice>();

  const takeInAccount = async (clusters: Cluster[]): Promise<void> => {
    const [account] = clusters;
    if (!account) return;
    let asked = notices.filter((notice) => isInAccount(notice, account));
    let instances: Instance[];
    try {
      const region = await regionOf(account.aws);
      asked = asked.filter((notice) => (notice.region ?? region) === region);
      instances = await describeInstances(account.aws, distinct(asked.map(({ instanceId }) => instanceId)));
    } catch (error) {
      for (const notice of asked) unasked.set(notice, error);
      return;
    }
    const arrivals = instances.map(
      (instance): Arrival => ({ instance, notices: asked.filter(({ instanceId }) => instanceId === instance.id) }),
    );
    const byCluster = [...groupBy(arrivals, ({ instance }) => clusterOf(instance, clusters))];
    await Promise.all(
      byCluster.map(async ([cluster, own]) => {
        if (!cluster) return;
        for (const notice of own.flatMap((arrival) => arrival.notices)) found.add(notice);
        for (const [arrival, error] of await takeArrivals(run, cluster, own)) {
          for (const notice of arrival.notices) failures.set(notice, error);
        }
      }),
    );
  };
  await Promise.all([...groupBy(candidates, ({ config }) => accountKey(config)).values()].map(takeInAccount));

  for (const notice of notices.filter((each) => !found.has(each))) {
    const subject = { instanceId: notice.instanceId, eventId: notice.eventId };
    // An account that could not be asked has not said no.
    if (unasked.has(notice)) failures.set(notice, unasked.get(notice));
    run.report(
      unasked.has(notice)
        ? failureEntry(subject, unasked.get(notice))
        : entryFor(subject, hold('not-our-instance'), 'held'),
    );
  }
  return failures;
}

function isInAccount({ account }: Notice, { config }: Cluster): boolean {
  const configured = accountOf(config);
  return !account || !configured || account === configured;
}

/** By its tags or, failing those, by a pool that lists its group. */
function clusterOf(instance: Instance, clusters: Cluster[]): Cluster | undefined {
  if (instance.clusters.length > 0) return clusters.find(({ config }) => instance.clusters.includes(config.name));
  return clusters.find(({ config }) =>
    config.pools.some((pool) => instance.group && pool.autoScalingGroup === instance.group),
  );
}
