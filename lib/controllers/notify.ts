import { limitTime } from '../aws/account.ts';
import type { NotifyWork } from '../cluster/formats/work.ts';
import { toMessage } from '../primitives/errors.ts';
import { MINUTE, SECOND } from '../primitives/time.ts';
import { deliver } from '../report/notifications.ts';
import { identifyReceiver } from './record/notifications.ts';
import type { Run } from './run.ts';

const RETRY_DELAYS = [30 * SECOND, 2 * MINUTE, 10 * MINUTE];
const PATIENCE = 3 * SECOND;

/** Sends some notifications. What fails is queued anew and far apart, so that a dead receiver costs the queue little. */
export async function takeNotification(run: Run, work: NotifyWork): Promise<void> {
  const { name, notifications: receivers } = run.registry.config;
  const index = receivers.findIndex((each) => identifyReceiver(each) === work.receiver);
  const receiver = receivers[index];
  if (!receiver) return;
  const aws = limitTime(run.registry.openHome(), PATIENCE);
  const failures = await deliver(aws, receiver, name, work.notifications);
  const [error] = failures.values();
  if (failures.size === 0) return;

  const { cluster, retries = 0 } = work;
  const delay = RETRY_DELAYS[retries];
  const target = `notifications[${index}]`;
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
