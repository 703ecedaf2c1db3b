import pMap from 'p-map';
import * as z from 'zod';
import type { Pause, Paused } from '../../cluster/formats/pause.ts';
import type { Cluster } from '../../controllers/client-cache.ts';
import { observePauses } from '../../controllers/observe/pauses.ts';
import { recordCluster } from '../../controllers/observe/whole-cluster.ts';
import { addPause, liftPause } from '../../controllers/record/pauses.ts';
import { hasStatus } from '../../kube/errors.ts';
import { hold } from '../../planner/blocker.ts';
import { type Entry, toEntry, toPlan } from '../../planner/plan.ts';
import { InputError } from '../../primitives/errors.ts';
import { toFailureEntry } from '../../report/entries.ts';
import { listShownPools, NO_POOL } from '../../report/pools.ts';
import { toPrintable } from '../../text/printable.ts';
import { commonOptions, flag } from '../options.ts';
import { printPlan } from '../output.ts';
import { Session } from '../session.ts';
import { showWhile } from '../terminal.ts';

export const resumeOptions = commonOptions.extend({ all: flag });
export const pauseOptions = resumeOptions.extend({
  interruptions: flag,
  note: z.string().max(200, { error: 'must be at most 200 characters' }).optional(),
});

export function pause(options: z.output<typeof pauseOptions>, words: string[]): Promise<number> {
  const covers = options.interruptions ? 'interruptions' : 'voluntary';
  return change(options, words, { since: Date.now(), covers, note: options.note });
}

export function resume(options: z.output<typeof resumeOptions>, words: string[]): Promise<number> {
  return change(options, words, undefined);
}

async function change(
  options: z.output<typeof resumeOptions>,
  words: string[],
  terms: Pause | undefined,
): Promise<number> {
  const [name, kind = 'pool', ...rest] = words.toReversed();
  if (rest.length > 0 || !['cluster', 'pool', 'workload'].includes(kind))
    throw new InputError('Name one cluster, pool or workload, as in "pool spot".');
  if (options.all && (kind === 'cluster' || options.cluster)) throw new InputError('Give either a cluster or --all.');
  const session = await Session.open(kind === 'cluster' ? { ...options, cluster: name } : options, { apply: true });
  const paused = kind === 'cluster' || name === undefined ? {} : { [kind]: name };

  const clusters = options.all ? session.run().registry.listNamed() : [session.requireOneCluster()];
  const changing = pMap(clusters, (cluster) => changePause(cluster, paused, terms), { concurrency: 50 });
  const entries = [...session.plan().entries, ...(await showWhile('Writing', changing)).flat()];
  if (entries.length > 0 && entries.every(({ reason }) => reason === 'pool-gone'))
    throw new InputError(entries.map(({ detail }) => detail).join('\n'));
  const exitCode = printPlan(toPlan(entries, []), options);
  const missed = entries.filter(({ status }) => status === 'failed').map(({ cluster }) => cluster);
  if (missed.length > 0) console.error(toPrintable(`NOT ${terms ? 'paused' : 'resumed'}: ${missed.join(', ')}`));
  return exitCode;
}

async function changePause(cluster: Cluster, paused: Paused, terms: Pause | undefined): Promise<Entry[]> {
  const subject = { cluster: cluster.config.id, ...paused };
  try {
    const known = await listNames(cluster, paused);
    const name = paused.pool ?? paused.workload;
    if (name !== undefined && !known.includes(name)) {
      const lack = `${subject.cluster} has no ${paused.pool ? 'pool' : 'workload'} "${name}". It has: ${known.join(', ') || 'none'}.`;
      return [toEntry(subject, hold('pool-gone', lack), 'held')];
    }
    return terms ? [await pauseCluster(cluster, { ...terms, ...paused })] : await resumeCluster(cluster, paused);
  } catch (error) {
    const isOnlyRead = cluster.config.mode === 'observe' && hasStatus(error, 403);
    return [
      isOnlyRead
        ? toEntry(subject, hold('left-as-it-is', 'it observes, and may change nothing'), 'held')
        : toFailureEntry(subject, error),
    ];
  }
}

async function pauseCluster(cluster: Cluster, terms: Pause): Promise<Entry> {
  const { before, after } = await addPause(cluster, terms);
  const detail =
    after.covers === 'voluntary' ? 'interruptions are still handled' : 'interruptions are recorded, and not acted on';
  const change = { before: { paused: before?.covers ?? false }, after: { paused: after.covers } };
  const subject = { cluster: cluster.config.id, pool: terms.pool, workload: terms.workload };
  return toEntry(subject, { type: 'pause', reason: 'paused', detail, change }, 'done');
}

async function resumeCluster(cluster: Cluster, paused: Paused): Promise<Entry[]> {
  const subject = { cluster: cluster.config.id, ...paused };
  const before = await liftPause(cluster, paused);
  const change = { before: { paused: before?.covers }, after: { paused: false } };
  const others = (await observePauses(cluster)).map(({ pool, workload }) => {
    const words = pool ? `pool ${pool}` : workload ? `workload ${workload}` : `cluster ${subject.cluster}`;
    const still = hold('paused', `it still is, until "poolkeeper resume ${words}"`);
    return toEntry({ cluster: subject.cluster, pool, workload }, still, 'held');
  });
  const own = before
    ? toEntry(subject, { type: 'resume', reason: 'resumed', change }, 'done')
    : toEntry(subject, hold('left-as-it-is', 'it has no pause of its own'), 'held');
  return [own, ...others];
}

/** A pause on a misspelt name would stop nothing. The cluster is read only for a name that is not listed. */
async function listNames(cluster: Cluster, { pool, workload }: Paused): Promise<string[]> {
  const { pools, workloads } = cluster.config;
  const listed = (workload ? workloads : pools).map(({ name }) => name);
  const name = pool ?? workload;
  if (name === undefined || listed.includes(name)) return listed;
  if ((await observePauses(cluster)).some((each) => each.pool === pool && each.workload === workload)) return [name];
  return workload
    ? listed
    : listShownPools(await recordCluster(cluster, Date.now()), cluster.config, Date.now())
        .map((each) => each.name)
        .filter((each) => each !== NO_POOL);
}
