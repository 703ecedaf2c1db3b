import pMap from 'p-map';
import { resolveRegion } from '../aws/account.ts';
import { describeInstances } from '../aws/ec2.ts';
import type { InterruptionEvent } from '../cluster/formats/interruption-event.ts';
import type { Arrival } from '../interruption/intake.ts';
import { hold } from '../planner/blocker.ts';
import { toEntry } from '../planner/plan.ts';
import { groupBy, listDistinct } from '../primitives/collections.ts';
import { toFailureEntry } from '../report/entries.ts';
import type { Cluster } from './client-cache.ts';
import type { Place } from './cluster-registry.ts';
import { takeArrivals } from './intake.ts';
import type { Failures, Run } from './run.ts';

/**
 * Finds the cluster of each event by its instance's tags, and hands it over. Each account goes at its own pace,
 * so one that is slow or down holds up no other.
 */
export async function handleInterruptionEvents(
  run: Run,
  events: InterruptionEvent[],
  places = run.registry.listPlaces(),
): Promise<Failures<InterruptionEvent>> {
  const failures: Failures<InterruptionEvent> = new Map();
  const unanswered: Failures<InterruptionEvent> = new Map();
  const found = new Set<InterruptionEvent>();

  const takeInPlace = async (place: Place): Promise<void> => {
    const located = await locate(place, events, unanswered);
    await pMap(
      groupBy(located, ({ cluster }) => cluster),
      async ([cluster, arrivals]) => {
        for (const event of arrivals.flatMap((arrival) => arrival.events)) found.add(event);
        for (const [arrival, error] of await takeArrivals(run, cluster, arrivals)) {
          for (const event of arrival.events) failures.set(event, error);
        }
      },
    );
  };
  await pMap(places, takeInPlace);

  for (const event of events.filter((each) => !found.has(each))) {
    const subject = { instanceId: event.instanceId, eventId: event.eventId };
    // An account that could not be asked has not said no.
    if (unanswered.has(event)) {
      failures.set(event, unanswered.get(event));
      run.report(toFailureEntry(subject, unanswered.get(event)));
    } else {
      run.report(toEntry(subject, hold('not-our-instance'), 'held'));
    }
  }
  return failures;
}

/** The events that are about this place's clusters. Those of which that cannot be told are added to `unanswered`. */
async function locate(
  place: Place,
  events: InterruptionEvent[],
  unanswered: Failures<InterruptionEvent>,
): Promise<(Arrival & { cluster: Cluster })[]> {
  const giveUp = (own: InterruptionEvent[], error: unknown): [] => {
    for (const event of own) unanswered.set(event, error);
    return [];
  };
  let asked = events.filter(({ account }) => !account || !place.account || account === place.account);
  try {
    const region = await resolveRegion(place.aws);
    asked = asked.filter((event) => (event.region ?? region) === region);
    const instances = await describeInstances(place.aws, listDistinct(asked.map(({ instanceId }) => instanceId)));
    const located = await pMap(instances, (instance) => {
      const own = asked.filter(({ instanceId }) => instanceId === instance.id);
      return place.findCluster(instance).then(
        (cluster) => (cluster ? [{ cluster, instance, events: own }] : []),
        (error: unknown) => giveUp(own, error),
      );
    });
    return located.flat();
  } catch (error) {
    return giveUp(asked, error);
  }
}
