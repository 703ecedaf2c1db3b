import type * as z from 'zod';
import { findPause } from '../../cluster/formats/pause.ts';
import { withAllJobs } from '../../config/jobs.ts';
import type { Cluster } from '../../controllers/client-cache.ts';
import { observePauses } from '../../controllers/observe/pauses.ts';
import { addPause, cancelWake } from '../../controllers/record/pauses.ts';
import { hold } from '../../planner/blocker.ts';
import { type Entry, toEntry } from '../../planner/plan.ts';
import { InputError } from '../../primitives/errors.ts';
import { findOpenPeriod, formatLocalTime } from '../../primitives/period.ts';
import { flag } from '../options.ts';
import { type PauseTerms, readTerms, timedOptions, writeToEach } from '../pausing.ts';

export const wakeOptions = timedOptions.extend({ cancel: flag });

export async function wake(options: z.output<typeof wakeOptions>, words: string[]): Promise<number> {
  const [name, kind = 'cluster', ...rest] = words.toReversed();
  if (rest.length > 0 || kind !== 'cluster') throw new InputError('Name one cluster. It sleeps and wakes as a whole.');
  return writeToEach(options, name, options.cancel ? 'put back to sleep' : 'woken', async (session) => {
    if (options.cancel) return letSleep;
    const terms = await readTerms(session, options);
    return (cluster) => keepAwake(cluster, terms);
  });
}

/** Without `--for`, it stays awake for the rest of this sleep, and the next begins as usual. */
async function keepAwake(cluster: Cluster, terms: PauseTerms): Promise<Entry[]> {
  const { id, sleep } = withAllJobs(cluster.config);
  const subject = { cluster: id };
  const [window] = sleep ?? [];
  const open = findOpenPeriod(sleep, terms.since);
  const until = terms.until ?? open?.until;
  if (!window || until === undefined) {
    const why = window ? 'it is not time to sleep. --for keeps it awake past that time' : 'it has no "sleep"';
    return [toEntry(subject, hold('left-as-it-is', why), 'held')];
  }
  const { after } = await addPause(cluster, { ...terms, until, covers: 'sleep' });
  const end = formatLocalTime(after.until ?? until, (open?.period ?? window).timeZone, terms.since);
  const pause = findPause(await observePauses(cluster), {}, terms.since);
  const detail = `it is kept awake until ${end}${open && !pause ? ', and the next pass brings its pools back' : ''}`;
  return [
    toEntry(
      subject,
      {
        type: 'request',
        reason: 'awake',
        target: 'wake',
        detail,
        change: { before: { woken: false }, after: { woken: true } },
      },
      'done',
    ),
    ...(pause ? [toEntry(subject, pause, 'held')] : []),
  ];
}

async function letSleep(cluster: Cluster): Promise<Entry[]> {
  const subject = { cluster: cluster.config.id };
  const change = { before: { woken: true }, after: { woken: false } };
  return (await cancelWake(cluster, Date.now())).length > 0
    ? [
        toEntry(
          subject,
          { type: 'cancel', reason: 'resumed', target: 'wake', detail: 'it sleeps by its windows again', change },
          'done',
        ),
      ]
    : [toEntry(subject, hold('left-as-it-is', 'nobody has woken it'), 'held')];
}
