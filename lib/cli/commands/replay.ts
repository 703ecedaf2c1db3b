import type * as z from 'zod';
import { duration } from '../../config/values.ts';
import { takeIntents } from '../../controllers/events.ts';
import { applyForce } from '../../interruption/event-input.ts';
import { hold } from '../../planner/blocker.ts';
import { previewEvents } from '../../planner/drain-preview.ts';
import { type Entry, toEntry, toPlan } from '../../planner/plan.ts';
import { readIntents } from '../event-files.ts';
import { flag } from '../options.ts';
import { printOutcome, printPlan } from '../output.ts';
import { loadSnapshot } from '../selection.ts';
import { Session } from '../session.ts';
import { showWhile } from '../terminal.ts';
import { planOptions, refuseLiveTime } from './plan.ts';

export const replayOptions = planOptions.extend({ apply: flag, force: flag, timeout: duration });
type Options = z.output<typeof replayOptions>;

export async function replay(options: Options, paths: string[]): Promise<number> {
  if (options.snapshot !== undefined) return replayOffline(options.snapshot, options, paths);
  refuseLiveTime(options);
  const session = await Session.open(options, options);
  const intents = applyForce(await readIntents(paths, Date.now(), session.run().report), options.force);
  await showWhile('Replaying', takeIntents(session.run(), intents));
  await session.follow(options.timeout);
  const plan = session.plan();
  const exitCode = (options.apply ? printOutcome : printPlan)(plan, options);
  if (plan.summary.planned > 0) console.error('This was a preview. Add --apply to do it.');
  if (plan.entries.some(({ reason }) => reason === 'event-expired'))
    console.error('--force drains a node although its event has passed.');
  return exitCode;
}

/** The clock plays no part, so the same files always give the same plan. */
async function replayOffline(file: string, options: Options, paths: string[]): Promise<number> {
  const { snapshot, cluster } = await loadSnapshot(file, options);
  const entries: Entry[] = [];
  const intents = applyForce(
    await readIntents(paths, options.at ?? snapshot.takenAt, (entry) => entries.push(entry)),
    options.force,
  );
  const events = intents.filter((intent) => 'instanceId' in intent);
  for (const { eventId } of intents.filter((intent) => !('instanceId' in intent))) {
    entries.push(
      toEntry({ eventId }, hold('event-not-relevant', 'it leads to a pass, which "plan --snapshot" shows'), 'held'),
    );
  }
  const now = options.at ?? events.reduce((latest, { time }) => Math.max(latest, time), snapshot.takenAt);
  return printPlan(toPlan([...entries, ...previewEvents(snapshot, events, cluster, now)], [cluster]), options);
}
