import pMap from 'p-map';
import { regionOf } from '../aws/account.ts';
import { describeInstances } from '../aws/ec2.ts';
import type { Notice } from '../cluster/formats/interruption-event.ts';
import type { Arrival } from '../interruption/intake.ts';
import { entryFor, hold } from '../planner/plan.ts';
import { distinct, groupBy } from '../primitives/collections.ts';
import { failureEntry } from '../report/entries.ts';
import type { Cluster } from './client-cache.ts';
import type { Place } from './cluster-registry.ts';
import { takeArrivals } from './intake.ts';
import type { Failures, Run } from './run.ts';

/**
 * Finds the cluster of each notice by its instance's tags, and hands it over. Each account goes at its own pace,
 * so one that is slow or down holds up no other.
 */
export async function takeNotices(
  run: Run,
  notices: Notice[],
  places = run.roster.places(),
): Promise<Failures<Notice>> {
  const failures: Failures<Notice> = new Map();
  const unanswered: Failures<Notice> = new Map();
  const found = new Set<Notice>();

  const takeInPlace = async (place: Place): Promise<void> => {
    const located = await locate(place, notices, unanswered);
    await pMap(
      groupBy(located, ({ cluster }) => cluster),
      async ([cluster, arrivals]) => {
        for (const notice of arrivals.flatMap((arrival) => arrival.notices)) found.add(notice);
        for (const [arrival, error] of await takeArrivals(run, cluster, arrivals)) {
          for (const notice of arrival.notices) failures.set(notice, error);
        }
      },
    );
  };
  await pMap(places, takeInPlace);

  for (const notice of notices.filter((each) => !found.has(each))) {
    const subject = { instanceId: notice.instanceId, eventId: notice.eventId };
    // An account that could not be asked has not said no.
    if (unanswered.has(notice)) {
      failures.set(notice, unanswered.get(notice));
      run.report(failureEntry(subject, unanswered.get(notice)));
    } else {
      run.report(entryFor(subject, hold('not-our-instance'), 'held'));
    }
  }
  return failures;
}

/** The notices that are about this place's clusters. Those of which that cannot be told are added to `unanswered`. */
async function locate(
  place: Place,
  notices: Notice[],
  unanswered: Failures<Notice>,
): Promise<(Arrival & { cluster: Cluster })[]> {
  const giveUp = (own: Notice[], error: unknown): [] => {
    for (const notice of own) unanswered.set(notice, error);
    return [];
  };
  let asked = notices.filter(({ account }) => !account || !place.account || account === place.account);
  try {
    const region = await regionOf(place.aws);
    asked = asked.filter((notice) => (notice.region ?? region) === region);
    const instances = await describeInstances(place.aws, distinct(asked.map(({ instanceId }) => instanceId)));
    const located = await pMap(instances, (instance) => {
      const own = asked.filter(({ instanceId }) => instanceId === instance.id);
      return place.clusterOf(instance).then(
        (cluster) => (cluster ? [{ cluster, instance, notices: own }] : []),
        (error: unknown) => giveUp(own, error),
      );
    });
    return located.flat();
  } catch (error) {
    return giveUp(asked, error);
  }
}
