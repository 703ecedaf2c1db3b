import type * as z from 'zod';
import { findFreeze, isInForce, outweighs, type Pause, type Paused } from '../../cluster/formats/pause.ts';
import { withAllJobs } from '../../config/jobs.ts';
import type { Cluster } from '../../controllers/client-cache.ts';
import { observePauses } from '../../controllers/observe/pauses.ts';
import { recordCluster } from '../../controllers/observe/whole-cluster.ts';
import { addPause, liftPauses } from '../../controllers/record/pauses.ts';
import { hold } from '../../planner/blocker.ts';
import { type Entry, toEntry } from '../../planner/plan.ts';
import { InputError } from '../../primitives/errors.ts';
import { formatTime } from '../../primitives/time.ts';
import { listShownPools, NO_POOL } from '../../report/pools.ts';
import { flag } from '../options.ts';
import { type fleetOptions, readTerms, timedOptions, writeToEach } from '../pausing.ts';

export const pauseOptions = timedOptions.extend({ interruptions: flag, disruptions: flag });

const GOES_ON: Partial<Record<Pause['covers'], string>> = {
  disruptions: 'pools still scale up, and interruptions are still handled',
  voluntary: 'interruptions are still handled',
  interruptions: 'interruptions are recorded, and not acted on',
};

export async function pause(options: z.output<typeof pauseOptions>, words: string[]): Promise<number> {
  const { cluster, paused } = parseWords(words);
  const covers = (options.interruptions && 'interruptions') || (options.disruptions && 'disruptions') || 'voluntary';
  return writeToEach(options, cluster, 'paused', async (session) => {
    const terms: Pause = { ...paused, ...(await readTerms(session, options)), covers };
    return async (each) => (await findLack(each, paused)) ?? pauseCluster(each, terms);
  });
}

export async function resume(options: z.output<typeof fleetOptions>, words: string[]): Promise<number> {
  const { cluster, paused } = parseWords(words);
  const write = async (each: Cluster): Promise<Entry[]> =>
    (await findLack(each, paused)) ?? resumeCluster(each, paused);
  return writeToEach(options, cluster, 'resumed', async () => write);
}

function parseWords(words: string[]): { cluster?: string | undefined; paused: Paused } {
  const [name, kind = 'pool', ...rest] = words.toReversed();
  if (rest.length > 0 || !['cluster', 'pool', 'workload'].includes(kind))
    throw new InputError('Name one cluster, pool or workload, as in "pool spot".');
  return kind === 'cluster' || name === undefined ? { cluster: name, paused: {} } : { paused: { [kind]: name } };
}

async function pauseCluster(cluster: Cluster, terms: Pause): Promise<Entry[]> {
  const { before, after } = await addPause(cluster, terms);
  const isCovered = !outweighs(terms, after);
  const details = [
    isCovered && 'an earlier pause stops more or lasts longer, and stays',
    after.until !== undefined && `until ${formatTime(after.until)}`,
    GOES_ON[after.covers],
  ];
  const change = { before: { paused: before?.covers ?? false }, after: { paused: after.covers } };
  const subject = { cluster: cluster.config.id, pool: terms.pool, workload: terms.workload };
  return [
    toEntry(subject, { type: 'pause', reason: 'paused', detail: details.filter(Boolean).join('; '), change }, 'done'),
  ];
}

async function resumeCluster(cluster: Cluster, paused: Paused): Promise<Entry[]> {
  const [subject, now] = [{ cluster: cluster.config.id, ...paused }, Date.now()];
  const [before] = await liftPauses(cluster, paused, now);
  const change = { before: { paused: before?.covers }, after: { paused: false } };
  const left = (await observePauses(cluster)).filter((each) => isInForce(each, now) && each.covers !== 'sleep');
  const others = left.map(({ pool, workload }) => {
    const words = pool ? `pool ${pool}` : workload ? `workload ${workload}` : `cluster ${subject.cluster}`;
    const still = hold('paused', `it still is, until "poolkeeper resume ${words}"`);
    return toEntry({ cluster: subject.cluster, pool, workload }, still, 'held');
  });
  const own = before
    ? toEntry(subject, { type: 'resume', reason: 'resumed', change }, 'done')
    : toEntry(subject, hold('left-as-it-is', 'it has no pause of its own'), 'held');
  const freeze = findFreeze(cluster.config.freeze, now);
  return [own, ...others, ...(freeze ? [toEntry({ cluster: subject.cluster }, freeze, 'held')] : [])];
}

/** A pause on a misspelt name would stop nothing. */
async function findLack(cluster: Cluster, paused: Paused): Promise<Entry[] | undefined> {
  const [name, { id }] = [paused.pool ?? paused.workload, cluster.config];
  const known = await listNames(cluster, paused);
  if (name === undefined || known.includes(name)) return undefined;
  const lack = `${id} has no ${paused.pool ? 'pool' : 'workload'} "${name}". It has: ${known.join(', ') || 'none'}.`;
  return [toEntry({ cluster: id, ...paused }, hold('pool-gone', lack), 'held')];
}

/** The cluster is read only for a name that is not listed. */
async function listNames(cluster: Cluster, { pool, workload }: Paused): Promise<string[]> {
  const { pools, workloads } = withAllJobs(cluster.config);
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
