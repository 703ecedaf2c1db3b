import pMap from 'p-map';
import * as z from 'zod';
import { setPause } from '../../apply/pauses.ts';
import { poolsIn } from '../../decide/survey/census.ts';
import { hasStatus } from '../../kube/errors.ts';
import { InputError } from '../../model/errors.ts';
import { type Pause, type Paused, pauseOn } from '../../model/pause.ts';
import { type Entry, entryFor, hold, planOf } from '../../model/plan.ts';
import type { Cluster } from '../../observe/fleet.ts';
import { observePauses } from '../../observe/pauses.ts';
import { snapshotCluster } from '../../observe/whole-cluster.ts';
import { failureEntry } from '../../report/entries.ts';
import { printable } from '../../text/printable.ts';
import { commonOptions, flag } from '../options.ts';
import { printPlan } from '../output.ts';
import { Session } from '../session.ts';
import { whileShowing } from '../terminal.ts';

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

  const clusters = options.all ? session.run().roster.named() : [session.only()];
  const changing = pMap(clusters, (cluster) => changeIn(cluster, paused, terms, options.all), { concurrency: 50 });
  const entries = [...session.plan().entries, ...(await whileShowing('Writing', changing)).flat()];
  const exitCode = printPlan(planOf(entries, []), options);
  const missed = entries.filter(({ status }) => status === 'failed').map(({ cluster }) => cluster);
  if (missed.length > 0) console.error(printable(`NOT ${terms ? 'paused' : 'resumed'}: ${missed.join(', ')}`));
  return exitCode;
}

async function changeIn(
  cluster: Cluster,
  paused: Paused,
  terms: Pause | undefined,
  mayLack: boolean,
): Promise<Entry[]> {
  const subject = { cluster: cluster.config.id, ...paused };
  try {
    const known = await namesIn(cluster, paused);
    const name = paused.pool ?? paused.workload;
    if (name !== undefined && !known.includes(name)) {
      const lack = `${subject.cluster} has no ${paused.pool ? 'pool' : 'workload'} "${name}". It has: ${known.join(', ') || 'none'}.`;
      if (mayLack) return [entryFor(subject, hold('pool-gone', lack), 'held')];
      throw new InputError(lack);
    }
    const { before, all } = await setPause(cluster, paused, terms && { ...terms, ...paused });
    const change = { before: { paused: before?.covers ?? false }, after: { paused: terms?.covers ?? false } };
    if (terms) {
      const detail =
        terms.covers === 'voluntary'
          ? 'interruptions are still handled'
          : 'interruptions are recorded, and not acted on';
      return [entryFor(subject, { type: 'pause', reason: 'paused', detail, change }, 'done')];
    }
    const others = all.flatMap(({ pool, workload }) =>
      entryFor(
        { cluster: subject.cluster, pool, workload },
        pauseOn(all, { pool, workload }) ?? hold('paused'),
        'held',
      ),
    );
    return [
      entryFor(
        subject,
        before ? { type: 'resume', reason: 'resumed', change } : hold('resumed', 'it was not paused'),
        'done',
      ),
      ...others,
    ];
  } catch (error) {
    if (error instanceof InputError) throw error;
    const isOnlyRead = cluster.config.mode === 'observe' && hasStatus(error, 403);
    return [
      isOnlyRead
        ? entryFor(subject, hold('left-as-it-is', 'it observes, and may change nothing'), 'held')
        : failureEntry(subject, error),
    ];
  }
}

/** A pause on a misspelt name would stop nothing. The cluster is read only for a name that is not listed. */
async function namesIn(cluster: Cluster, { pool, workload }: Paused): Promise<string[]> {
  const { pools, workloads } = cluster.config;
  const listed = (workload ? workloads : pools).map(({ name }) => name);
  const name = pool ?? workload;
  if (name === undefined || listed.includes(name)) return listed;
  if ((await observePauses(cluster)).some((each) => each.pool === pool && each.workload === workload)) return [name];
  return workload
    ? listed
    : poolsIn(await snapshotCluster(cluster, Date.now()), cluster.config).map((each) => each.name);
}
