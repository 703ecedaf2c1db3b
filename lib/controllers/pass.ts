import pMap from 'p-map';
import { describeInstances } from '../aws/ec2.ts';
import { DRAIN_KEY, readRecord, recordOf } from '../cluster/formats/drain-record.ts';
import type { InterruptionEvent } from '../cluster/formats/interruption-event.ts';
import type { PassWork } from '../cluster/formats/work.ts';
import type { Group } from '../cluster/group.ts';
import type { Node } from '../cluster/node.ts';
import { hasWorkloads } from '../config/settings.ts';
import { isAtRest } from '../drain/pace.ts';
import { drainAges, findLostLabel, isJunk, isMarked, isOverdue, missedHooks } from '../drain/recovery.ts';
import { ABANDONED, drainSubject, replaceJunk, unreadable } from '../drain/subjects.ts';
import { listNodes } from '../kube/nodes.ts';
import { previewPass } from '../planner/drain-preview.ts';
import { entryFor } from '../planner/plan.ts';
import { distinct } from '../primitives/collections.ts';
import { InputError } from '../primitives/errors.ts';
import { observeGroups } from '../providers/groups.ts';
import { failureEntry } from '../report/entries.ts';
import { queueStep } from './chain.ts';
import { takeCleanup } from './cleanup.ts';
import type { Cluster } from './client-cache.ts';
import { placeOf } from './cluster-registry.ts';
import { handleInterruptionEvents } from './interruptions.ts';
import { snapshotAround } from './observe/snapshot.ts';
import { advanceRecord, restoreMarks } from './record/drain-record.ts';
import { type Run, writesTo } from './run.ts';
import { takeScaling } from './scaling.ts';
import { takeWorkloads } from './workloads.ts';

/** Which drains a pass takes up: those whose step seems lost, or all of them. */
export type Scope = 'overdue' | 'all';

/**
 * Looks after the pools and workloads, and finishes what was left half done. It reports its failures and does not throw, since the next
 * pass is on its way.
 */
export async function reconcileCluster(
  run: Run,
  cluster: Cluster,
  scope: Scope,
  { since, retries = 0 }: Pick<PassWork, 'since' | 'retries'> = {},
): Promise<void> {
  const reportFailure = (error: unknown): void => run.report(failureEntry({ cluster: cluster.config.id }, error));
  if (since === undefined) run.measure({ name: 'Passes', value: 1 });
  await Promise.all([
    tendDrains(run, cluster, scope, since !== undefined, reportFailure).catch(reportFailure),
    takeScaling(run, cluster, { tellsAll: scope === 'all', retries }, since).catch(reportFailure),
    since === undefined &&
      hasWorkloads(cluster.config) &&
      takeWorkloads(run, cluster, { tellsAll: scope === 'all' }).catch(reportFailure),
  ]);
}

async function tendDrains(
  run: Run,
  cluster: Cluster,
  scope: Scope,
  isQuick: boolean,
  reportFailure: (error: unknown) => void,
): Promise<void> {
  if (isQuick && !writesTo(run, cluster)) return;
  // Only a listing of every Node shows one that has lost its label, or that has a taint and no drain.
  const nodes = await listNodes(cluster.kube, isQuick ? DRAIN_KEY : undefined);
  const marked = nodes.filter(isMarked);
  if (writesTo(run, cluster)) {
    if (!isQuick)
      for (const measure of drainAges(marked, run.now())) run.measure({ ...measure, cluster: cluster.config.id });
    const drains = isQuick ? marked.filter(recordOf) : marked;
    await pMap(drains, (node) => resume(run, cluster, node, scope).catch(reportFailure), { concurrency: 10 });
  }
  if (isQuick) return;

  const groups = await observeGroups(cluster);
  const missed = missedHooks(groups, marked, cluster.config.interruptions, run.now());
  const hooks = writesTo(run, cluster)
    ? handleInterruptionEvents(run, missed, [placeOf(cluster)])
    : previewOnly(run, cluster, { marked, missed, groups });
  await hooks.catch(reportFailure);
  await takeCleanup(run, cluster, nodes, groups);
}

/** A pass that an operator asked for: over every cluster, and every drain in it. */
export async function reconcileClusters(run: Run): Promise<void> {
  await pMap(run.registry.named(), (cluster) => reconcileCluster(run, cluster, 'all'), { concurrency: 10 });
}

async function resume(run: Run, cluster: Cluster, node: Node, scope: Scope): Promise<void> {
  const now = run.now();
  const record = readRecord(node);
  const subject = drainSubject(cluster.config, node);
  if (record instanceof InputError && !isJunk(node, record)) return run.report(unreadable(subject, record));
  if (record instanceof InputError || !record) {
    const action = record ? replaceJunk(record) : ABANDONED;
    if (await advanceRecord(cluster.kube, node, undefined)) run.report(entryFor(subject, action, 'done'));
    return;
  }
  const relabelling = findLostLabel(node, record, now);
  if (relabelling && (await restoreMarks(cluster.kube, node))) run.report(entryFor(subject, relabelling, 'done'));
  if (isOverdue(record, now) || (scope === 'all' && isAtRest(record))) {
    await queueStep(run, cluster, node.name, { ...record, due: now }, 'next', now);
  } else if (scope === 'all') {
    await queueStep(run, cluster, node.name, record, 'copy', now);
  }
}

async function previewOnly(
  run: Run,
  cluster: Cluster,
  { marked, missed, groups }: { marked: Node[]; missed: InterruptionEvent[]; groups: Group[] },
): Promise<void> {
  const concerned = [...marked, ...missed];
  if (concerned.length === 0) return;
  const instances = await describeInstances(cluster.aws, distinct(concerned.map(({ instanceId }) => instanceId)));
  const snapshot = await snapshotAround(cluster, instances, groups, run.now());
  for (const entry of previewPass(snapshot, cluster.config, run.now())) run.report(entry);
}
