import type * as z from 'zod';
import { findFreeze, isInForce, outweighs, type Pause, type Paused } from '../../cluster/formats/pause.ts';
import type { Cluster } from '../../controllers/client-cache.ts';
import { observePauses } from '../../controllers/observe/pauses.ts';
import { addPause, liftPauses } from '../../controllers/record/pauses.ts';
import { hold } from '../../planner/blocker.ts';
import { type Entry, toEntry } from '../../planner/plan.ts';
import { InputError } from '../../primitives/errors.ts';
import { formatTime } from '../../primitives/time.ts';
import { flag } from '../options.ts';
import { withTarget } from '../pause-targets.ts';
import { type fleetOptions, readTerms, timedOptions, writeToEach } from '../pausing.ts';

export const pauseOptions = timedOptions.extend({ interruptions: flag, disruptions: flag });

const GOES_ON: Partial<Record<Pause['covers'], string>> = {
  disruptions: 'pools still scale up, and interruptions are still handled',
  voluntary: 'interruptions are still handled',
  interruptions: 'interruptions are recorded, and not acted on',
  zone: 'its nodes are not cordoned, and interruptions are still handled',
};

export async function pause(options: z.output<typeof pauseOptions>, words: string[]): Promise<number> {
  const { cluster, paused } = parseWords(words);
  const strength = (options.interruptions && 'interruptions') || (options.disruptions && 'disruptions');
  if (strength && paused.zone !== undefined) throw new InputError(`--${strength} does not apply to a zone.`);
  const covers = strength || (paused.zone === undefined ? 'voluntary' : 'zone');
  return writeToEach(options, cluster, 'paused', async (session) => {
    const terms = await readTerms(session, options);
    return (each) => withTarget(each, paused, (target) => pauseCluster(each, { ...target, ...terms, covers }));
  });
}

export async function resume(options: z.output<typeof fleetOptions>, words: string[]): Promise<number> {
  const { cluster, paused } = parseWords(words);
  const write = (each: Cluster): Promise<Entry[]> => withTarget(each, paused, (target) => resumeCluster(each, target));
  return writeToEach(options, cluster, 'resumed', async () => write);
}

function parseWords(words: string[]): { cluster?: string | undefined; paused: Paused } {
  const [name, kind = 'pool', ...rest] = words.toReversed();
  if (rest.length > 0 || !['cluster', 'pool', 'workload', 'zone'].includes(kind))
    throw new InputError('Name one cluster, pool, workload or zone, as in "pool spot".');
  return kind === 'cluster' || name === undefined ? { cluster: name, paused: {} } : { paused: { [kind]: name } };
}

async function pauseCluster(cluster: Cluster, terms: Pause): Promise<Entry[]> {
  const { before, after } = await addPause(cluster, terms);
  const isCovered = !outweighs(terms, after);
  const details = [
    terms.zone,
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
  const others = left.map(({ pool, workload, zone }) => {
    const words = Object.entries({ pool, workload, zone, cluster: subject.cluster })
      .find(([, name]) => name)
      ?.join(' ');
    const still = hold('paused', `it still is, until "poolkeeper resume ${words}"`);
    return toEntry({ cluster: subject.cluster, pool, workload }, still, 'held');
  });
  const own = before
    ? toEntry(subject, { type: 'resume', reason: 'resumed', detail: paused.zone, change }, 'done')
    : toEntry(subject, hold('left-as-it-is', 'it has no pause of its own'), 'held');
  const freeze = findFreeze(cluster.config.freeze, now);
  return [own, ...others, ...(freeze ? [toEntry({ cluster: subject.cluster }, freeze, 'held')] : [])];
}
