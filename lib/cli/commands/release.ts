import pMap from 'p-map';
import type * as z from 'zod';
import { listPoolStates } from '../../cluster/formats/pool-state.ts';
import type { ClusterSnapshot } from '../../cluster/snapshot.ts';
import { watchesPools } from '../../config/features.ts';
import type { Cluster } from '../../controllers/client-cache.ts';
import { attempt } from '../../controllers/execute/attempt.ts';
import { awaitRunningPass, forgetPools, undo } from '../../controllers/execute/release.ts';
import { recordCluster } from '../../controllers/observe/whole-cluster.ts';
import { addPause } from '../../controllers/record/pauses.ts';
import { readState } from '../../kube/state.ts';
import type { Action } from '../../planner/actions.ts';
import { hold } from '../../planner/blocker.ts';
import { type Entry, toEntry, toPlan, toPreviewStatus } from '../../planner/plan.ts';
import { findUndrained } from '../../planner/release/nodes.ts';
import { decideRelease } from '../../planner/release/release.ts';
import type { Undoing } from '../../planner/release/undoing.ts';
import { groupBy } from '../../primitives/collections.ts';
import { toFailureEntry, toOutcomeEntry } from '../../report/entries.ts';
import { agreesTo } from '../confirm.ts';
import { commonOptions, flag } from '../options.ts';
import { printOutcome } from '../output.ts';
import { Session } from '../session.ts';
import { showWhile } from '../terminal.ts';

export const releaseOptions = commonOptions.extend({ yes: flag });

const STANDING_DOWN: Action = {
  type: 'pause',
  reason: 'released',
  detail: 'the functions leave it alone until "poolkeeper resume"',
  change: { before: { released: false }, after: { released: true } },
};
const FORGETTING: Action = {
  type: 'forget',
  reason: 'released',
  detail: 'what is stored of its pools',
  change: { before: 'stored', after: 'dropped' },
};

export async function release(options: z.output<typeof releaseOptions>): Promise<number> {
  const session = await Session.open(options, { apply: true });
  const runForEach = async (doing: string, task: (cluster: Cluster) => Promise<Entry[]>): Promise<Entry[]> => {
    const guard = (cluster: Cluster): Promise<Entry[]> =>
      task(cluster).catch((error: unknown) => [toFailureEntry({ cluster: cluster.config.id }, error)]);
    return [
      ...session.plan().entries,
      ...(await showWhile(doing, pMap(session.run().registry.listNamed(), guard, { concurrency: 10 }))).flat(),
    ];
  };
  const { clusters } = session.config;
  if (!options.yes) {
    const question = `This lets go of ${clusters.map(({ id }) => id).join(', ')}.`;
    if (!(await agreesTo(toPlan(await runForEach('Reading', preview), clusters), question, options))) return 1;
  }
  const entries = await runForEach('Releasing', (cluster) =>
    cluster.config.mode === 'observe' ? decline(cluster) : letGo(cluster),
  );
  return printOutcome(toPlan(entries, clusters), options);
}

async function readWhole(cluster: Cluster): Promise<ClusterSnapshot> {
  const readsPools = watchesPools(cluster.config) || (await hasFrozenPool(cluster));
  return recordCluster(cluster, Date.now(), { reach: readsPools ? 'concerned' : undefined });
}

/** A pool may be frozen by a setting that has been taken away since. Only the state then tells of it. */
async function hasFrozenPool({ kube, config }: Cluster): Promise<boolean> {
  return listPoolStates(await readState(kube)).some(
    ({ state: { retirement } }) => retirement?.isStopped && retirement.owner === config.owner,
  );
}

async function readUndoings(cluster: Cluster): Promise<Undoing[]> {
  const snapshot = await readWhole(cluster);
  return decideRelease(snapshot, cluster.config, snapshot.takenAt);
}

async function preview(cluster: Cluster): Promise<Entry[]> {
  const { id } = cluster.config;
  const snapshot = await readWhole(cluster);
  const undrained = findUndrained(snapshot, cluster.config, snapshot.takenAt);
  if (undrained.length > 0) return undrained;
  const all = [
    { subject: { cluster: id }, action: STANDING_DOWN },
    ...decideRelease(snapshot, cluster.config, snapshot.takenAt),
    { subject: { cluster: id }, action: FORGETTING },
  ];
  return all.map(({ subject, action }) => toEntry(subject, action, toPreviewStatus(cluster.config)));
}

/** Observe mode writes nothing, and a script that uninstalls next has to learn that something is left. */
async function decline(cluster: Cluster): Promise<Entry[]> {
  const left = (await readUndoings(cluster)).map(({ subject, action }) => toEntry(subject, action, 'observed'));
  const refusal = hold('left-as-it-is', 'observe mode undoes nothing: run this with "mode: enforce"');
  return left.length > 0 ? [...left, toEntry({ cluster: cluster.config.id }, refusal, 'failed')] : [];
}

async function letGo(cluster: Cluster): Promise<Entry[]> {
  const subject = { cluster: cluster.config.id };
  const undrained = findUndrained(await readWhole(cluster), cluster.config, Date.now());
  if (undrained.length > 0) return undrained;
  // First, or the next pass would do it all again.
  await addPause(cluster, { since: Date.now(), covers: 'released' });
  if (watchesPools(cluster.config)) await awaitRunningPass(cluster);
  const entries = [toEntry(subject, STANDING_DOWN, 'done'), ...(await undoAll(cluster, await readUndoings(cluster)))];
  const hasFailed = (): boolean => entries.some(({ status }) => status === 'failed');
  // A run that began before the pause may have marked a node meanwhile.
  const late = hasFailed() ? [] : (await readUndoings(cluster)).filter(({ on }) => on === 'node');
  entries.push(...(await undoAll(cluster, late)));
  if (hasFailed()) return entries;
  await forgetPools(cluster);
  return [...entries, toEntry(subject, FORGETTING, 'done')];
}

async function undoAll(cluster: Cluster, undoings: Undoing[]): Promise<Entry[]> {
  // What is undone on one node, or under the Lease, is undone in order, and nothing after a step that did not take.
  const undoInOrder = async (own: Undoing[]): Promise<Entry[]> => {
    const entries: Entry[] = [];
    for (const undoing of own) {
      const outcome = await attempt(undoing.action, async () => {
        if (!(await undo(cluster, undoing))) throw new Error('It changed after it was read. Run this again');
        return { result: 'done' };
      });
      const entry = toOutcomeEntry(undoing.subject, outcome);
      entries.push(entry);
      if (outcome.result === 'failed') break;
    }
    return entries;
  };
  const bySubject = [...groupBy(undoings, (each) => JSON.stringify(each.subject)).values()];
  const isOfNode = ([first]: Undoing[]): boolean => first?.subject.instanceId !== undefined;
  const ofPools = await pMap(
    bySubject.filter((own) => !isOfNode(own)),
    undoInOrder,
    { concurrency: 1 },
  );
  return [...ofPools, ...(await pMap(bySubject.filter(isOfNode), undoInOrder, { concurrency: 10 }))].flat();
}
