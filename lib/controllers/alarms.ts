import { listSignals } from '../config/settings.ts';
import type { AlarmChange } from '../interruption/events/fields.ts';
import { hold } from '../planner/blocker.ts';
import { toEntry } from '../planner/plan.ts';
import { type Failures, noteFailure, type Run } from './run.ts';

/** Starts a pass over each cluster that follows one of the alarms. */
export async function takeAlarms(run: Run, changes: AlarmChange[]): Promise<Failures<AlarmChange>> {
  const failures: Failures<AlarmChange> = new Map();
  for (const change of changes) {
    const { alarm: target, eventId } = change;
    const following = run.registry.settings.filter((each) =>
      listSignals(each).some(({ alarm }) => alarm?.name === target),
    );
    if (following.length === 0)
      run.report(toEntry({ eventId }, hold('event-not-relevant', `no signal follows ${target}`), 'held'));
    for (const { id: cluster } of following) {
      try {
        const time = run.now();
        if (run.apply)
          await run.schedule({ work: { version: 1, type: 'pass', cluster, time, eventId }, due: time, kind: 'next' });
        run.report(
          toEntry(
            { cluster, eventId },
            { type: 'pass', reason: 'alarm-changed', target },
            run.apply ? 'done' : 'planned',
          ),
        );
      } catch (error) {
        noteFailure(run, failures, change, { cluster, eventId }, error);
      }
    }
  }
  return failures;
}
