import { encodeWork } from '../cluster/formats/work.ts';
import { ClientCache } from '../controllers/client-cache.ts';
import { ClusterRegistry } from '../controllers/cluster-registry.ts';
import { queueAnnouncements } from '../controllers/record/notifications.ts';
import type { Run } from '../controllers/run.ts';
import type { Invocation } from './invocation.ts';

const clients = new ClientCache();

/** Does a task as a run whose later work goes to the work queue. */
export async function runTask<Result>(
  { config, queues, deadline, signal, report, measures, clusters }: Invocation,
  { apply }: { apply: boolean },
  task: (run: Run) => Promise<Result>,
): Promise<Result> {
  const run: Run = {
    registry: new ClusterRegistry(config, clients, signal),
    apply,
    isDeployed: true,
    deadline,
    now: Date.now,
    report,
    measure: (measure) => measures.push(measure),
    notifications: [],
    schedule: async ({ work, due, unchained }) => {
      if (!unchained) await queues.sendWork(encodeWork(work), due - Date.now());
    },
  };
  try {
    return await task(run);
  } finally {
    for (const { config, kube } of run.registry.opened) {
      clusters.push(config);
      const { conflicts } = kube.counts;
      if (conflicts > 0) run.measure({ name: 'Conflicts', cluster: config.id, value: conflicts });
    }
    await queueAnnouncements(run);
  }
}
