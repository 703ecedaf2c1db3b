import { setTimeout as sleep } from 'node:timers/promises';
import pMap from 'p-map';
import { PASS_INTERVAL, type PassWork, type Work } from '../cluster/formats/work.ts';
import type { ClusterSettings, Selector } from '../config/schema.ts';
import { block, hold } from '../planner/blocker.ts';
import { type Entry, toEntry } from '../planner/plan.ts';
import { compareBy, groupBy } from '../primitives/collections.ts';
import { SECOND } from '../primitives/time.ts';
import { toFailureEntry } from '../report/entries.ts';
import type { Cluster } from './client-cache.ts';
import { toPlace } from './cluster-registry.ts';
import { handleInterruptionEvents } from './interruptions.ts';
import { takeNotification } from './notify.ts';
import { reconcileCluster } from './pass.ts';
import { takeRequest } from './record/requests.ts';
import { type Failures, noteFailure, type Run } from './run.ts';
import { takeSteps } from './steps.ts';
import { listPasses } from './ticks.ts';

export interface Delivery {
  work: Work;
  /** It has been delivered before. */
  repeated: boolean;
}

/** How long a full pass lets the work of other clusters go first. */
const HEAD_START = 3 * SECOND;

/**
 * Does a batch of queued work. Clusters go side by side, and in each the drains come before the pass. A full pass can
 * take all of an invocation's time and memory, so a batch runs only the first that is ready, once the other clusters'
 * work is done. Theirs are queued again.
 */
export async function takeWork(run: Run, deliveries: Delivery[]): Promise<Failures<Delivery>> {
  const failures: Failures<Delivery> = new Map();
  const notifying = pMap(deliveries, async (delivery) => {
    const { work } = delivery;
    if (work.type !== 'notify') return;
    await takeNotification(run, work).catch((error: unknown) =>
      noteFailure(run, failures, delivery, { cluster: work.cluster }, error),
    );
  });
  const byCluster = groupBy(
    deliveries.filter(({ work }) => work.type !== 'notify'),
    ({ work }) => work.cluster,
  );
  let isTaken = false;
  const preparing = [...byCluster].map(async ([id, own]): Promise<DuePass | undefined> => {
    try {
      const due = await takeClusterWork(run, id, own, failures);
      if (!due) return undefined;
      if (due.pass.since !== undefined) return void (await takePass(run, due, byCluster.size > 1));
      if (isTaken) return void (await run.schedule({ work: due.pass, due: run.now(), kind: 'next' }));
      isTaken = true;
      return due;
    } catch (error) {
      run.report(toFailureEntry({ cluster: id }, error));
      for (const delivery of own.filter(({ work }) => work.type !== 'pass')) failures.set(delivery, error);
      return undefined;
    }
  });
  const passing = preparing.map(async (pending) => {
    const due = await pending;
    if (!due) return;
    await Promise.race([Promise.all(preparing), sleep(HEAD_START, undefined, { ref: false })]);
    await takePass(run, due, false);
  });
  await Promise.all([...passing, notifying]);
  return failures;
}

interface DuePass {
  cluster: Cluster;
  pass: PassWork;
}

/** Does all but the cluster's pass, and returns that. */
async function takeClusterWork(
  run: Run,
  id: string,
  own: Delivery[],
  failures: Failures<Delivery>,
): Promise<DuePass | undefined> {
  const selector = run.registry.selectors.find((each) => each.id === id);
  if (selector) return void (choosePass(run, selector, own) && (await queueSelectedPasses(run, selector)));
  const cluster = await run.registry.find(id);
  if (!cluster) return void reportUnconfigured(run, id, own);
  for (const [delivery, error] of await takeDrainWork(run, cluster, own)) failures.set(delivery, error);
  for (const delivery of own) {
    if (delivery.work.type !== 'request') continue;
    await takeRequest(run, cluster, delivery.work.request).catch((error: unknown) =>
      noteFailure(run, failures, delivery, { cluster: id }, error),
    );
  }
  const pass = choosePass(run, cluster.config, own);
  return pass && { cluster, pass };
}

function takePass(run: Run, { cluster, pass }: DuePass, isShared: boolean): Promise<void> {
  const report = (entry: Entry): void => run.report({ ...entry, eventId: entry.eventId ?? pass.eventId });
  return reconcileCluster({ ...run, report }, cluster, 'overdue', { ...pass, isShared });
}

/** No pass comes to such a cluster again, so this is the last word on the drains that it is left with. */
function reportUnconfigured(run: Run, cluster: string, deliveries: Delivery[]): void {
  run.report(toEntry({ cluster }, hold('cluster-not-configured'), 'held'));
  for (const { work } of deliveries) {
    if (work.type !== 'step') continue;
    const detail =
      'its drain has stopped. To end that: run "poolkeeper release" with a configuration that lists the cluster';
    run.report(
      toEntry({ cluster, node: work.node, instanceId: work.detached }, block('marks-left-behind', detail), 'held'),
    );
  }
}

async function takeDrainWork(run: Run, cluster: Cluster, deliveries: Delivery[]): Promise<[Delivery, unknown][]> {
  const steps = deliveries.flatMap((delivery) => {
    const { work, repeated } = delivery;
    return work.type === 'step' ? [{ work, repeated, delivery }] : [];
  });
  const waiting = deliveries.flatMap((delivery) =>
    delivery.work.type === 'notice' ? [{ event: delivery.work.event, delivery }] : [],
  );
  const events = waiting.map(({ event }) => event);
  const [failedSteps, failedEvents] = await Promise.all([
    takeSteps(run, cluster, steps),
    handleInterruptionEvents(run, events, [toPlace(cluster)]),
  ]);
  return [
    ...[...failedSteps].map(([{ delivery }, error]): [Delivery, unknown] => [delivery, error]),
    ...waiting
      .filter(({ event }) => failedEvents.has(event))
      .map(({ event, delivery }): [Delivery, unknown] => [delivery, failedEvents.get(event)]),
  ];
}

/** Several passes in a batch make one, and one that is older than its interval makes none. */
function choosePass(run: Run, { id, scaling }: ClusterSettings, deliveries: Delivery[]): PassWork | undefined {
  const passes = deliveries.flatMap(({ work }) => (work.type === 'pass' ? work : []));
  const isFresh = ({ time, since }: PassWork): boolean =>
    run.now() - time <= (since === undefined ? PASS_INTERVAL : scaling.interval);
  if (passes.length > 0 && !passes.some(isFresh)) {
    run.report(toEntry({ cluster: id }, hold('stale-work', 'a pass'), 'held'));
    return undefined;
  }
  // The one that looks furthest back does for them all, and a full one looks at everything.
  return passes.sort(compareBy(({ since = 0 }) => since))[0];
}

/** A selector's pass gives each of its clusters passes of its own. */
async function queueSelectedPasses(run: Run, selector: Selector): Promise<void> {
  const clusters = await run.registry.listSelectedBy(selector, (error) =>
    run.report(toFailureEntry({ cluster: selector.id }, error)),
  );
  const passes = listPasses(
    run.now(),
    clusters.map(({ config }) => config),
  );
  await pMap(passes, (work) => run.schedule({ work, due: work.time, kind: 'next' }), {
    concurrency: 10,
    stopOnError: false,
  });
}
