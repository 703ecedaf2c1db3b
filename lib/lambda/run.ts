import { encodeWork } from '../cluster/formats/work.ts';
import { Fleet } from '../controllers/client-cache.ts';
import { Roster } from '../controllers/cluster-registry.ts';
import { queueAnnouncements } from '../controllers/record/notifications.ts';
import type { Run } from '../controllers/run.ts';
import type { Invocation } from './invocation.ts';

const fleet = new Fleet();

/** Does a task as a run whose later work goes to the work queue. */
export async function withRun<Result>(
  { config, queues, signal, report, measures }: Invocation,
  { apply }: { apply: boolean },
  task: (run: Run) => Promise<Result>,
): Promise<Result> {
  const run: Run = {
    roster: new Roster(config, fleet, signal),
    apply,
    isDeployed: true,
    now: Date.now,
    report,
    measure: (measure) => measures.push(measure),
    milestones: [],
    schedule: async ({ work, due, unchained }) => {
      if (!unchained) await queues.sendWork(encodeWork(work), due - Date.now());
    },
  };
  try {
    return await task(run);
  } finally {
    for (const { config, kube } of run.roster.opened) {
      if (kube.conflicts > 0) run.measure({ name: 'Conflicts', cluster: config.id, value: kube.conflicts });
    }
    await queueAnnouncements(run);
  }
}
