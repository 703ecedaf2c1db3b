import { setTimeout as sleep } from 'node:timers/promises';
import pMap from 'p-map';
import { limitTime } from '../aws/account.ts';
import { describeGroups } from '../aws/groups.ts';
import type { Pause } from '../cluster/formats/pause.ts';
import type { Group } from '../cluster/group.ts';
import type { Node } from '../cluster/node.ts';
import { findStorm } from '../drain/storm.ts';
import { toArrivalSubject, toUnreadableEntry } from '../drain/subjects.ts';
import { type Arrival, decideIntake, type Intake } from '../interruption/intake.ts';
import { previewEvents } from '../planner/drain-preview.ts';
import { listDistinct } from '../primitives/collections.ts';
import { SECOND } from '../primitives/time.ts';
import { addNodeGroupTags } from '../providers/groups/find.ts';
import { explainEntry } from '../report/entries.ts';
import { queueNotice, queueStep } from './chain.ts';
import type { Cluster } from './client-cache.ts';
import { applyActions } from './execute/drain.ts';
import { cacheNodes, createNodeFinder, createWorkFinder, peekNodes } from './observe/nodes.ts';
import { observePauses } from './observe/pauses.ts';
import { observeAround } from './observe/previews.ts';
import { updateRecord } from './record/drain-record.ts';
import { announce } from './record/notifications.ts';
import { type Failures, noteFailure, type Run, reportOutcomes, tellNode, toJobCluster, writesTo } from './run.ts';

/** How long a node that is slow to take its marks may hold up the drains of the others. */
const MARKING_PATIENCE = 3 * SECOND;
const TAGS_PATIENCE = 2 * SECOND;
const JOIN_POLL = 5 * SECOND;

/** Marks the Nodes of one cluster, stores each intent, and queues the first steps. Nothing here waits for a pod. */
export async function takeArrivals(run: Run, given: Cluster, arrivals: Arrival[]): Promise<Failures<Arrival>> {
  const cluster = toJobCluster(given, 'interruptions');
  if (!writesTo(run, cluster)) return previewArrivals(run, cluster, arrivals);
  const failures: Failures<Arrival> = new Map();
  const allNodes = cacheNodes(cluster.kube);
  const [findNode, hasWork] = [createNodeFinder(cluster.kube, allNodes), createWorkFinder(cluster.kube, allNodes)];
  // A pause that cannot be read does not keep a machine's last two minutes from being used.
  const pausing = observePauses(cluster).catch(() => []);
  const grouping = observeTaggedGroups(cluster, arrivals);
  const storm = findStorm(arrivals, run.now());
  const peeking = peekNodes(cluster.kube, listDistinct(storm.map(({ instance }) => instance.dnsName)));
  const mark = async (arrival: Arrival, node: Node | undefined, isCached = false): Promise<Intake> => {
    const isInterrupted = arrival.events.some(({ reason }) => reason !== 'launch-hook');
    const isInDoubt = !node && isInterrupted && (await hasWork(arrival.instance, run.now()));
    const group = (await grouping).find(({ name }) => name === arrival.instance.group);
    return store(run, cluster, { ...arrival, isInDoubt, group }, { node, isCached }, await pausing);
  };
  const findAndMark = async (arrival: Arrival): Promise<Intake> => {
    const { instance } = arrival;
    const peeked = (await peeking).find(
      ({ instanceId, kubelet }) => instanceId === instance.id && kubelet !== 'silent',
    );
    const intake = peeked && (await mark(arrival, peeked, true));
    // Only a write proves that the cache was not behind.
    return intake?.report ? intake : mark(arrival, await findNode(instance));
  };
  const stores = arrivals.map((arrival) => ({ arrival, stored: findAndMark(arrival) }));
  // Evicted pods must not land on a node of the same batch, so no step is queued until all are marked.
  await Promise.race([
    Promise.allSettled(stores.map(({ stored }) => stored)),
    sleep(MARKING_PATIENCE, undefined, { ref: false }),
  ]);
  await pMap(stores, async ({ arrival, stored }) => {
    try {
      const failure = await followUp(run, cluster, arrival, await stored, storm.includes(arrival));
      if (failure) failures.set(arrival, failure);
    } catch (error) {
      noteFailure(run, failures, arrival, toArrivalSubject(cluster.config, arrival.instance, undefined), error);
    }
  });
  return failures;
}

/** Only its group's tags tell that a machine is of a pool that is chosen by them. Without them it goes by its group's name. */
async function observeTaggedGroups({ aws, ...cluster }: Cluster, arrivals: Arrival[]): Promise<Group[]> {
  if (!cluster.config.pools.some(({ tags }) => tags)) return [];
  const impatient = limitTime(aws, TAGS_PATIENCE);
  const names = listDistinct(arrivals.map(({ instance }) => instance.group));
  return addNodeGroupTags({ ...cluster, aws: impatient }, await describeGroups(impatient, names).catch(() => []));
}

async function store(
  run: Run,
  { config, kube }: Cluster,
  arrival: Arrival,
  { node, isCached }: { node: Node | undefined; isCached: boolean },
  pauses: Pause[],
): Promise<Intake> {
  let intake: Intake | undefined;
  const written =
    node &&
    (await updateRecord(kube, node, (current) => {
      // A conflict shows that the cache was behind, and it may then have led to the wrong Node.
      intake = isCached && current !== node ? undefined : decideIntake(arrival, current, config, run.now(), pauses);
      return intake?.node ?? current;
    }));
  return written && intake ? intake : decideIntake(arrival, undefined, config, run.now(), pauses);
}

/** Returns the error, already reported, that keeps the events from being acknowledged. */
async function followUp(
  run: Run,
  cluster: Cluster,
  { instance }: Arrival,
  intake: Intake,
  isOfStorm: boolean,
): Promise<Error | undefined> {
  const { node, record, actions, again, refusal, report = {} } = intake;
  // A node that is only cordoned keeps its Events, since no evictions compete with them.
  const isStorm = isOfStorm && record?.phase === 'draining';
  const subject = toArrivalSubject(cluster.config, instance, node);
  const outcomes = await applyActions(cluster, { instanceId: instance.id, node }, actions);
  const entries = reportOutcomes(run, subject, outcomes);
  announce(run, { ...subject, eventId: entries[0]?.eventId }, report);
  for (const entry of entries.filter(({ action }) => action === 'notify')) {
    announce(run, entry, { drafts: [{ work: 'interruption', stage: 'noticed', text: explainEntry(entry) }] });
  }
  if (refusal) run.report(toUnreadableEntry(subject, refusal));

  if (node && record) await queueStep(run, cluster, node, record, 'next', run.now(), isStorm);
  if (node) await tellNode(run, cluster, node, entries, isStorm);
  // The message comes back after a failure, and queuing its events as well would double them each time.
  const failed = outcomes.find(({ result }) => result === 'failed');
  if (failed) return new Error(failed.detail);
  for (const event of again) await queueNotice(run, cluster.config.id, event, JOIN_POLL);
  return refusal;
}

async function previewArrivals(run: Run, cluster: Cluster, arrivals: Arrival[]): Promise<Failures<Arrival>> {
  try {
    const snapshot = await observeAround(
      cluster,
      arrivals.map(({ instance }) => instance),
      [],
      run.now(),
    );
    const events = arrivals.flatMap((arrival) => arrival.events);
    for (const entry of previewEvents(snapshot, events, cluster.config, run.now())) run.report(entry);
    return new Map();
  } catch (error) {
    const failures: Failures<Arrival> = new Map();
    for (const arrival of arrivals)
      noteFailure(run, failures, arrival, toArrivalSubject(cluster.config, arrival.instance, undefined), error);
    return failures;
  }
}
