import { limitTime } from '../aws/account.ts';
import type { NotifyWork } from '../cluster/formats/work.ts';
import { parseClusterName } from '../config/cluster-id.ts';
import type { Receiver } from '../config/notifications.ts';
import type { Config } from '../config/schema.ts';
import { toSelectedCluster } from '../config/settings.ts';
import { toMessage } from '../primitives/errors.ts';
import { MINUTE, SECOND } from '../primitives/time.ts';
import { deliver } from '../report/notifications.ts';
import { identifyReceiver } from './record/notifications.ts';
import type { Run } from './run.ts';

const RETRY_DELAYS = [30 * SECOND, 2 * MINUTE, 10 * MINUTE];
const PATIENCE = 3 * SECOND;

/** Sends some notifications. What fails is queued anew and far apart, so that a dead receiver costs the queue little. */
export async function takeNotification(run: Run, work: NotifyWork): Promise<void> {
  const { config } = run.registry;
  const listed = listReceivers(config, work.cluster).find(
    ({ receiver }) => identifyReceiver(receiver) === work.receiver,
  );
  if (!listed) return;
  const { receiver, target } = listed;
  const aws = limitTime(run.registry.openHome(), PATIENCE);
  const failures = await deliver(aws, receiver, config.name, work.notifications);
  const [error] = failures.values();
  if (failures.size === 0) return;

  const { cluster, retries = 0 } = work;
  const delay = RETRY_DELAYS[retries];
  run.report({
    cluster,
    action: 'hold',
    status: delay ? 'held' : 'failed',
    reason: 'not-notified',
    target,
    detail: toMessage(error),
  });
  if (delay)
    await run.schedule({
      work: { ...work, notifications: [...failures.keys()], retries: retries + 1 },
      due: run.now() + delay,
      kind: 'resting',
    });
}

/** Those that may hear of a cluster. Its tags chose among the selectors when the notification was queued, and are not read again. */
function listReceivers(config: Config, cluster: string): { receiver: Receiver; target: string }[] {
  const entries = [
    ...config.clusters.filter(({ id }) => id === cluster),
    ...config.selectors.filter((selector) => toSelectedCluster(selector, parseClusterName(cluster)).id === cluster),
  ];
  return [
    ...config.notifications.map((receiver, index) => ({ receiver, target: `notifications[${index}]` })),
    ...entries.flatMap(({ id, notifications = [] }) =>
      notifications.map((receiver, index) => ({ receiver, target: `notifications[${index}] of ${id}` })),
    ),
  ];
}
