import pMap from 'p-map';
import type { DeadLetter } from '../aws/dead-letters.ts';
import { decodeWork, type Work } from '../cluster/formats/work.ts';
import { takeIntents } from '../controllers/events.ts';
import type { Run } from '../controllers/run.ts';
import { takeWork } from '../controllers/work.ts';
import { readEvent } from '../interruption/envelope.ts';
import { applyForce, listIntents, toBadInputEntry } from '../interruption/event-input.ts';
import type { Entry } from '../planner/plan.ts';
import { InputError, parseJson } from '../primitives/errors.ts';
import { explainEntry } from '../report/entries.ts';
import { shorten } from '../text/printable.ts';
import type { Session } from './session.ts';

export interface Rerun {
  /** Why it cannot be said to have succeeded. */
  blocker: string | undefined;
}

/** Does for each message what its function would have, and follows the drains that they begin. */
export async function rerun(
  session: Session,
  letters: DeadLetter[],
  { force, timeout, cluster }: { force: boolean; timeout: number; cluster?: string | undefined },
): Promise<Map<DeadLetter, Rerun>> {
  const runOne = async (letter: DeadLetter): Promise<[DeadLetter, Entry[], Work[]]> => {
    const [entries, queued]: [Entry[], Work[]] = [[], []];
    const shared = session.run();
    const run: Run = {
      ...shared,
      report: (entry) => {
        entries.push(entry);
        shared.report(entry);
      },
      schedule: (followup) => {
        queued.push(followup.work);
        return shared.schedule(followup);
      },
    };
    try {
      const content = readContent(letter);
      if ('type' in content) await takeWork(run, [{ work: content, repeated: true }]);
      else await takeIntents(run, applyForce(listIntents(content, run.report), force));
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      run.report(toBadInputEntry(`${letter.id}: ${error.message}`));
    }
    return [letter, entries, queued];
  };
  const results = await pMap(letters, runOne, { concurrency: 10 });
  await session.follow(timeout);

  const later = session.plan().entries.filter(({ status }) => status === 'failed');
  const isNotOurs = ({ reason }: Entry): boolean =>
    reason === 'cluster-not-configured' ||
    reason === 'released' ||
    (cluster !== undefined && reason === 'not-our-instance');
  const isObserved = ({ cluster: id, status }: Entry): boolean =>
    status === 'observed' || session.config.clusters.some((each) => each.id === id && each.mode === 'observe');
  return new Map(
    results.map(([letter, entries, queued]) => {
      // A drain is on its Node by now. Any other work that followed was only in this process.
      const unstored = queued.filter(({ type }) => type !== 'step').map((work) => work.cluster);
      const failure =
        entries.find((entry) => entry.status === 'failed' || entry.reason === 'not-notified' || isNotOurs(entry)) ??
        later.find((entry) => unstored.includes(entry.cluster ?? ''));
      const blocker = failure
        ? explainEntry(failure)
        : (entries.some(isObserved) && 'its cluster is in observe mode') || undefined;
      return [letter, { blocker }];
    }),
  );
}

/** What the message is, in a few words. */
export function summarizeLetter(letter: DeadLetter): string {
  try {
    const content = readContent(letter);
    if ('type' in content)
      return `a queued ${content.type} for ${content.cluster}${'node' in content ? ` / ${content.node}` : ''}`;
    if ('events' in content)
      return content.events.map(({ reason, instanceId }) => `${reason} for ${instanceId}`).join(', ');
    if ('skipped' in content) return content.detail ?? content.skipped;
    const { intent } = content;
    if ('pool' in intent) return `a request to decommission ${intent.pool}`;
    return 'alarm' in intent ? `a change of the alarm ${intent.alarm}` : 'a change of a zonal shift';
  } catch {
    return shorten(letter.body, 100);
  }
}

function readContent({ body, sentAt }: DeadLetter): Work | ReturnType<typeof readEvent> {
  const value = parseJson(body, 'The message');
  const isWork = typeof value === 'object' && value !== null && 'cluster' in value && 'type' in value;
  return isWork ? decodeWork(body) : readEvent(value, sentAt);
}
