import pMap from 'p-map';
import type { Kube } from '../kube/client.ts';
import { createEvent, eventName, type KubeEvent, listEventNames } from '../kube/events.ts';
import type { Entry } from '../planner/plan.ts';
import type { Reason } from '../planner/reasons.ts';
import { by } from '../primitives/collections.ts';
import { explanationOf } from './entries.ts';
import { eventMessage } from './node-events.ts';

/** The rest follow with later passes. */
const MAX_PER_PASS = 100;

/** Waits that end by themselves within moments. */
const UNTOLD: ReadonlySet<Reason> = new Set(['pod-fits', 'waiting-for-turn', 'waiting-for-drain']);

/** A line of a pass, and the pod or node that it is about. */
export interface Remark {
  about: KubeEvent['about'];
  entry: Entry;
  /** The node is to go whether or not the cluster could do without it. */
  isRetiring?: boolean | undefined;
}

/** Tells each pod and node what it has not been told yet, and returns those remarks. */
export async function publishRemarks(kube: Kube, remarks: Remark[], now: number): Promise<Remark[]> {
  const wanted = remarks
    .filter(({ entry }) => !UNTOLD.has(entry.reason))
    .map((remark) => ({ remark, event: eventOf(remark) }));
  if (wanted.length === 0) return [];
  const told = await listEventNames(kube);
  const untold = wanted
    .filter(({ event }) => !told.has(eventName(event)))
    .sort(
      by(
        ({ event }) => event.type !== 'Warning',
        ({ remark }) => remark.entry.reason === 'node-in-use',
      ),
    )
    .slice(0, MAX_PER_PASS);
  await pMap(untold, ({ event }) => createEvent(kube, event, now), { concurrency: 10 });
  return untold.map(({ remark }) => remark);
}

function eventOf({ about, entry, isRetiring }: Remark): KubeEvent {
  const { action, reason, target, detail, pool, size } = entry;
  if (action === 'grow') {
    const message = eventMessage(`${pool} grows from ${size?.from} to ${size?.to}`);
    return { about, type: 'Normal', reason: 'TriggeredScaleUp', message, occasion: [pool] };
  }
  const explanation = explanationOf(entry);
  if (about.namespace) {
    const type = reason === 'pod-too-new' || reason === 'pod-expendable' ? 'Normal' : 'Warning';
    return { about, type, reason: 'NotTriggerScaleUp', message: eventMessage(explanation), occasion: [reason, detail] };
  }
  // A node's details are figures that change from pass to pass, and make no news.
  const message = eventMessage(target ? `${target} (${explanation})` : explanation);
  const heading = `${isRetiring ? 'Retirement' : 'ScaleDown'}${reason.startsWith('waiting-for-') ? 'Waiting' : 'Blocked'}`;
  return { about, type: 'Normal', reason: heading, message, occasion: [reason, target] };
}
