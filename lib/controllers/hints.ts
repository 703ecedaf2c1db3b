import { resolveRegion } from '../aws/account.ts';
import { findAccountId } from '../config/cluster-id.ts';
import { heedsZonalShifts } from '../config/features.ts';
import { withAllJobs } from '../config/jobs.ts';
import type { ClusterSettings } from '../config/schema.ts';
import { listSignals } from '../config/settings.ts';
import type { Hint } from '../interruption/events/fields.ts';
import { hold } from '../planner/blocker.ts';
import { toEntry } from '../planner/plan.ts';
import { type Failures, noteFailure, type Run } from './run.ts';

/** Starts a pass over each cluster that one of the hints may concern. */
export async function takeHints(run: Run, hints: Hint[]): Promise<Failures<Hint>> {
  const failures: Failures<Hint> = new Map();
  for (const hint of hints) {
    const { reason, eventId } = hint;
    const home =
      reason === 'shift-changed' ? await resolveRegion(run.registry.openHome()).catch(() => undefined) : undefined;
    const concerned = run.registry.settings.filter((each) => concerns(hint, withAllJobs(each), home));
    const target = hint.reason === 'alarm-changed' ? hint.alarm : (hint.region ?? 'any region');
    if (concerned.length === 0) {
      const detail = reason === 'alarm-changed' ? 'no signal follows' : 'no cluster heeds zonal shifts in';
      run.report(toEntry({ eventId }, hold('event-not-relevant', `${detail} ${target}`), 'held'));
    }
    for (const { id: cluster } of concerned) {
      try {
        const time = run.now();
        if (run.apply)
          await run.schedule({ work: { version: 1, type: 'pass', cluster, time, eventId }, due: time, kind: 'next' });
        run.report(toEntry({ cluster, eventId }, { type: 'pass', reason, target }, run.apply ? 'done' : 'planned'));
      } catch (error) {
        noteFailure(run, failures, hint, { cluster, eventId }, error);
      }
    }
  }
  return failures;
}

function concerns(hint: Hint, settings: ClusterSettings, homeRegion: string | undefined): boolean {
  if (hint.reason === 'alarm-changed') return listSignals(settings).some(({ alarm }) => alarm?.name === hint.alarm);
  const mayMatch = (a: string | undefined, b: string | undefined): boolean => (a ?? b) === (b ?? a);
  return (
    heedsZonalShifts(settings) &&
    mayMatch(hint.region, settings.region ?? homeRegion) &&
    mayMatch(hint.account, findAccountId(settings))
  );
}
