// What a pass does for drains: it takes up those whose step is lost, and the hooks that no event told of.

import pMap from 'p-map';
import { describeInstances } from '../aws/ec2.ts';
import { readRecord } from '../cluster/formats/drain-record.ts';
import type { Node } from '../cluster/node.ts';
import { withAllJobs } from '../config/jobs.ts';
import { isAnothersRemoval } from '../disruption/ownership.ts';
import { isAtRest } from '../drain/pace.ts';
import { findLostLabel, findMissedHooks, isJunk, isMarked, isOverdue, measureDrainAges } from '../drain/recovery.ts';
import { ABANDONED, replaceJunk, toDrainSubject, toUnreadableEntry } from '../drain/subjects.ts';
import { previewPass } from '../planner/drain-preview.ts';
import { toEntry } from '../planner/plan.ts';
import { listDistinct } from '../primitives/collections.ts';
import { InputError } from '../primitives/errors.ts';
import { toFailureEntry } from '../report/entries.ts';
import { queueStep } from './chain.ts';
import type { Cluster } from './client-cache.ts';
import { toPlace } from './cluster-registry.ts';
import { handleInterruptionEvents } from './interruptions.ts';
import type { ClusterObserver } from './observe/observer.ts';
import { observeAround } from './observe/previews.ts';
import { advanceRecord, restoreMarks } from './record/drain-record.ts';
import type { Run } from './run.ts';
import { writesTo } from './run.ts';

/** Which drains a pass takes up: those whose step seems lost, or all of them. */
export type Scope = 'overdue' | 'all';

export async function resumeDrains(run: Run, cluster: Cluster, marked: Node[], scope: Scope): Promise<void> {
  const reportFailure = (error: unknown): void => run.report(toFailureEntry({ cluster: cluster.config.id }, error));
  await pMap(marked, (node) => resumeDrain(run, cluster, node, scope).catch(reportFailure), { concurrency: 10 });
}

export async function recoverDrains(
  run: Run,
  cluster: Cluster,
  observer: ClusterObserver,
  scope: Scope,
): Promise<void> {
  const { config, aws } = cluster;
  // Only a listing of every Node shows one that has lost its label.
  const marked = (await observer.listNodes()).filter(isMarked);
  if (writesTo(run, cluster)) {
    for (const measure of measureDrainAges(marked, run.now())) run.measure({ ...measure, cluster: config.id });
    await resumeDrains(run, cluster, marked, scope);
  }
  const groups = await observer.listGroups();
  const missed = findMissedHooks(groups, marked, withAllJobs(config).interruptions, run.now());
  if (writesTo(run, cluster)) return void (await handleInterruptionEvents(run, missed, [toPlace(cluster)]));
  if (marked.length + missed.length === 0) return;

  const instances = await describeInstances(
    aws,
    listDistinct([...marked, ...missed].map(({ instanceId }) => instanceId)),
  );
  const snapshot = await observeAround(cluster, instances, groups, run.now());
  for (const entry of previewPass(snapshot, config, run.now())) run.report(entry);
}

async function resumeDrain(run: Run, cluster: Cluster, node: Node, scope: Scope): Promise<void> {
  const now = run.now();
  const record = readRecord(node);
  const subject = toDrainSubject(cluster.config, node);
  if (record instanceof InputError && !isJunk(node, record)) return run.report(toUnreadableEntry(subject, record));
  if (record instanceof InputError || !record) {
    const action = record ? replaceJunk(record) : ABANDONED;
    if (await advanceRecord(cluster.kube, node, undefined)) run.report(toEntry(subject, action, 'done'));
    return;
  }
  if (isAnothersRemoval(record, cluster.config, now)) return;
  const relabelling = findLostLabel(node, record, now);
  if (relabelling && (await restoreMarks(cluster.kube, node))) run.report(toEntry(subject, relabelling, 'done'));
  if (isOverdue(record, now) || (scope === 'all' && isAtRest(record))) {
    await queueStep(run, cluster, node, { ...record, due: now }, 'next', now);
  } else if (scope === 'all') {
    await queueStep(run, cluster, node, record, 'copy', now);
  }
}
