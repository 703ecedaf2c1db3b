import * as z from 'zod';
import { duration } from '../../config/values.ts';
import { previewNotices } from '../../decide/drain/preview.ts';
import type { Intent } from '../../events/fields.ts';
import { badInput, intentsIn, sourcesInText } from '../../events/sources.ts';
import { InputError } from '../../model/errors.ts';
import { type Entry, entryFor, hold, planOf } from '../../model/plan.ts';
import { takeIntents } from '../../run/events.ts';
import { MIB, readText } from '../../text/read.ts';
import { printPlan } from '../output.ts';
import { loadSnapshot } from '../selection.ts';
import { Session } from '../session.ts';
import { planOptions } from './plan.ts';

const MAX_FILE_BYTES = 16 * MIB;

export const replayOptions = planOptions.extend({ apply: z.boolean().default(false), timeout: duration });

export async function replay(options: z.output<typeof replayOptions>, files: string[]): Promise<number> {
  if (options.snapshot !== undefined) {
    const { snapshot, cluster } = await loadSnapshot(options.snapshot, options);
    const entries: Entry[] = [];
    const intents = await readIntents(files, snapshot.takenAt, (entry) => entries.push(entry));
    const notices = intents.filter((intent) => 'instanceId' in intent);
    for (const { eventId } of intents.filter((intent) => !('instanceId' in intent))) {
      entries.push(
        entryFor({ eventId }, hold('event-not-relevant', 'it leads to a pass, which "plan --snapshot" shows'), 'held'),
      );
    }
    // The clock plays no part, so the same files always give the same plan.
    const now = notices.reduce((latest, { time }) => Math.max(latest, time), snapshot.takenAt);
    return printPlan(planOf([...entries, ...previewNotices(snapshot, notices, cluster, now)], [cluster]), options);
  }

  const session = await Session.open(options, options);
  const intents = await readIntents(files, Date.now(), session.run().report);
  await takeIntents(session.run(), intents);
  await session.follow(options.timeout);
  const plan = session.plan();
  const exitCode = printPlan(plan, options);
  if (plan.summary.planned > 0) console.error('This was a preview. Add --apply to do it.');
  return exitCode;
}

async function readIntents(files: string[], now: number, report: (entry: Entry) => void): Promise<Intent[]> {
  const intents: Intent[][] = [];
  for (const file of files) {
    try {
      const text = await readText(file, MAX_FILE_BYTES);
      intents.push(intentsIn(sourcesInText(text, file === '-' ? 'standard input' : file), now, report));
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      report(badInput(error.message));
    }
  }
  return intents.flat();
}
