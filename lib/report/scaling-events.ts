import type { Kube } from '../kube/client.ts';
import { createEvent, type KubeEvent, wasSent } from '../kube/events.ts';
import type { Entry } from '../planner/plan.ts';
import type { Reason } from '../planner/reasons.ts';
import { compareBy, toChunks } from '../primitives/collections.ts';
import { explainEntry } from './entries.ts';
import { toEventMessage } from './node-events.ts';

/** The rest follow with later passes. */
const MAX_PER_PASS = 100;
/** A function that has just started learns which Events are there only by sending them. */
const MAX_ATTEMPTS = 500;
const AT_ONCE = 10;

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
  const unsent = remarks
    .filter(({ entry }) => !UNTOLD.has(entry.reason))
    .map((remark) => ({ remark, event: toEvent(remark) }))
    .filter(({ event }) => !wasSent(kube, event, now))
    .sort(
      compareBy(
        ({ event }) => event.type !== 'Warning',
        ({ remark }) => remark.entry.reason === 'node-in-use',
      ),
    )
    .slice(0, MAX_ATTEMPTS);
  const published: Remark[] = [];
  for (const some of toChunks(unsent, AT_ONCE)) {
    if (published.length >= MAX_PER_PASS) break;
    const areNew = await Promise.all(some.map(({ event }) => createEvent(kube, event, now)));
    published.push(...some.filter((_, index) => areNew[index]).map(({ remark }) => remark));
  }
  return published;
}

function toEvent({ about, entry, isRetiring }: Remark): KubeEvent {
  const { action, reason, target, detail, pool, size } = entry;
  if (action === 'grow') {
    const message = toEventMessage(`${pool} scales up from ${size?.from} to ${size?.to}`);
    return { about, type: 'Normal', reason: 'TriggeredScaleUp', message, occasion: [pool] };
  }
  const explanation = explainEntry(entry);
  if (about.namespace) {
    const type = ['pod-too-new', 'pod-expendable', 'asleep'].includes(reason) ? 'Normal' : 'Warning';
    return {
      about,
      type,
      reason: 'NotTriggerScaleUp',
      message: toEventMessage(explanation),
      occasion: [reason, detail],
    };
  }
  // A node's details are figures that change from pass to pass, and are no occasion for another Event.
  const message = toEventMessage(target ? `${target} (${explanation})` : explanation);
  const heading = `${isRetiring ? 'Retirement' : 'ScaleDown'}${reason.startsWith('waiting-for-') ? 'Waiting' : 'Blocked'}`;
  return { about, type: 'Normal', reason: heading, message, occasion: [reason, target] };
}
