import { createHash } from 'node:crypto';
import type { Notification } from '../../cluster/formats/notification.ts';
import type { Receiver } from '../../config/notifications.ts';
import type { DrainReport } from '../../drain/report.ts';
import type { Subject } from '../../planner/plan.ts';
import { groupBy, toChunks } from '../../primitives/collections.ts';
import { toMessage } from '../../primitives/errors.ts';
import { shorten } from '../../text/printable.ts';
import type { Run } from '../run.ts';

const PER_MESSAGE = 20;
const MAX_TEXT = 500;

export function announce(run: Run, subject: Subject, { drafts, measures = [] }: Partial<DrainReport>): void {
  const { cluster = '', pool, node, instanceId, eventId } = subject;
  for (const each of drafts ?? []) {
    run.notifications.push({
      ...each,
      text: shorten(each.text, MAX_TEXT),
      cluster,
      pool,
      node,
      instanceId,
      eventId,
      time: run.now(),
    });
  }
  for (const measure of measures) run.measure({ cluster, pool, ...measure });
}

/** A receiver is known by what it is, so that a queued notification never goes to one that has taken its place in the list. */
export function identifyReceiver({ about: _, ...receiver }: Receiver): string {
  return createHash('sha256').update(JSON.stringify(receiver)).digest('hex').slice(0, 12);
}

/** What each receiver hears of a cluster. One that is listed twice hears once, of all that its entries ask for. */
function shareOut({ registry }: Run, cluster: string, all: Notification[]): [string, Notification[]][] {
  const known = [...registry.config.clusters, ...registry.opened.map(({ config }) => config)];
  const own = known.find(({ id }) => id === cluster)?.notifications ?? [];
  return [...groupBy([...registry.config.notifications, ...own], identifyReceiver)].map(([receiver, entries]) => [
    receiver,
    all.filter(({ work }) => entries.some(({ about }) => about.includes(work))),
  ]);
}

/** Hands a run's notifications to the work queue when all else is done, so that no receiver is ever waited for by a drain. */
export async function queueAnnouncements(run: Run): Promise<void> {
  const byCluster = [...groupBy(run.notifications.splice(0), ({ cluster }) => cluster)];
  const queue = async (cluster: string, receiver: string, notifications: Notification[]): Promise<void> => {
    try {
      await run.schedule({
        work: { version: 1, type: 'notify', cluster, receiver, notifications },
        due: run.now(),
        kind: 'next',
      });
    } catch (error) {
      run.report({ cluster, action: 'hold', status: 'failed', reason: 'not-notified', detail: toMessage(error) });
    }
  };
  await Promise.all(
    byCluster.flatMap(([cluster, all]) =>
      shareOut(run, cluster, all).flatMap(([receiver, heard]) =>
        toChunks(heard, PER_MESSAGE).map((some) => queue(cluster, receiver, some)),
      ),
    ),
  );
}
