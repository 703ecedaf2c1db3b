import { createHash } from 'node:crypto';
import * as z from 'zod';
import { formatTime } from '../primitives/time.ts';
import { joinPath, type Kube } from './client.ts';
import { ignoreStatus, KubeError } from './errors.ts';

/** Where Kubernetes keeps the Events of objects that have no namespace. */
export const EVENT_NAMESPACE = 'default';

const COMPONENT = 'poolkeeper';

export interface KubeEvent {
  /** A Pod if it has a namespace, and otherwise a Node. */
  about: { namespace?: string; name: string; uid: string };
  type: 'Normal' | 'Warning';
  reason: string;
  message: string;
  /** Events about one object with the same reason and occasion are one Event, however often they are sent. */
  occasion: (string | undefined)[];
}

export function nameEvent({ about, reason, occasion }: KubeEvent): string {
  const digest = createHash('sha256')
    .update(JSON.stringify([about.uid, reason, occasion]))
    .digest('hex');
  return `${COMPONENT}.${digest.slice(0, 32)}`;
}

export async function listEventNames(kube: Kube): Promise<Set<string>> {
  const name = z.object({ metadata: z.object({ name: z.string() }) }).transform(({ metadata }) => metadata.name);
  return new Set(await kube.list('/api/v1/events', name, { fieldSelector: `source=${COMPONENT}` }));
}

export async function createEvent(kube: Kube, event: KubeEvent, now: number): Promise<void> {
  const { about, type, reason, message } = event;
  const { namespace, name, uid } = about;
  const body = {
    metadata: { name: nameEvent(event) },
    involvedObject: { apiVersion: 'v1', kind: namespace ? 'Pod' : 'Node', namespace, name, uid },
    type,
    reason,
    message,
    source: { component: COMPONENT },
    firstTimestamp: formatTime(now),
    lastTimestamp: formatTime(now),
    count: 1,
  };
  const path = joinPath('/api/v1/namespaces', namespace ?? EVENT_NAMESPACE, 'events');
  try {
    await ignoreStatus([404, 409], kube.write({ method: 'POST', path, body }));
  } catch (error) {
    if (!(error instanceof KubeError && error.findCause('NamespaceTerminating'))) throw error;
  }
}
