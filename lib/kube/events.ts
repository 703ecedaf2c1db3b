import { createHash } from 'node:crypto';
import * as z from 'zod';
import type { Node } from '../model/node.ts';
import { isoTime } from '../model/time.ts';
import type { Kube } from './client.ts';
import { unless } from './errors.ts';

/** Where Kubernetes keeps the Events of objects that have no namespace. */
export const EVENT_NAMESPACE = 'default';

export interface NodeEvent {
  type: 'Normal' | 'Warning';
  reason: string;
  message: string;
  /** Events with the same words and occasion are one Event, however often they are sent. */
  occasion: string | undefined;
}

export async function createNodeEvent(
  kube: Kube,
  node: Node,
  { occasion, ...event }: NodeEvent,
  now: number,
): Promise<void> {
  const digest = createHash('sha256')
    .update(JSON.stringify([node.uid, occasion, event]))
    .digest('hex');
  const body = {
    ...event,
    metadata: { name: `poolkeeper.${digest.slice(0, 32)}` },
    involvedObject: { apiVersion: 'v1', kind: 'Node', name: node.name, uid: node.uid },
    source: { component: 'poolkeeper' },
    firstTimestamp: isoTime(now),
    lastTimestamp: isoTime(now),
    count: 1,
  };
  await unless(
    [409],
    kube.send({ method: 'POST', path: `/api/v1/namespaces/${EVENT_NAMESPACE}/events`, body }, z.unknown()),
  );
}
