import { randomUUID } from 'node:crypto';
import * as z from 'zod';
import { LEASE_DURATION } from '../cluster/formats/pool-state.ts';
import { findLatest, formatTime, SECOND } from '../primitives/time.ts';
import type { Kube } from './client.ts';
import { ignoreStatus } from './errors.ts';
import { clientTime } from './fields.ts';
import { HOME_NAMESPACE } from './state.ts';
import { updateObject } from './update.ts';

export const LEASE_NAME = 'poolkeeper';

const LEASES = `/apis/coordination.k8s.io/v1/namespaces/${HOME_NAMESPACE}/leases`;
const path = `${LEASES}/${LEASE_NAME}`;

const schema = z
  .object({
    metadata: z.object({
      resourceVersion: z.string(),
      managedFields: z.array(z.object({ time: clientTime })).default([]),
    }),
    spec: z.object({ holderIdentity: z.string().optional(), renewTime: clientTime }).default({}),
  })
  .transform(({ metadata, spec }) => ({
    resourceVersion: metadata.resourceVersion,
    holder: spec.holderIdentity,
    /** By its holder's clock. */
    renewedAt: spec.renewTime ?? 0,
    /** By the API server's. */
    writtenAt: findLatest(metadata.managedFields.map(({ time }) => time)) ?? 0,
  }));
export type Lease = z.output<typeof schema>;

export function readLease(kube: Kube): Promise<Lease | undefined> {
  return kube.get(path, schema);
}

/** Takes the Lease if nobody has touched it since it was `seen`. */
export async function takeLease(kube: Kube, seen: Lease | undefined, now: number): Promise<Lease | undefined> {
  const holderIdentity = `poolkeeper-${randomUUID()}`;
  // A Lease's times have to be in microseconds.
  const renewTime = formatTime(now).replace('Z', '000Z');
  const spec = { holderIdentity, acquireTime: renewTime, renewTime, leaseDurationSeconds: LEASE_DURATION / SECOND };
  const write = seen
    ? kube.send({ method: 'PATCH', path, body: { metadata: { resourceVersion: seen.resourceVersion }, spec } }, schema)
    : kube.send({ method: 'POST', path: LEASES, body: { metadata: { name: LEASE_NAME }, spec } }, schema);
  // A conflict may be with our own write, sent again after its answer was lost.
  const lease = (await ignoreStatus([409], write)) ?? (await readLease(kube));
  return lease?.holder === holderIdentity ? lease : undefined;
}

export async function releaseLease(kube: Kube, held: Lease): Promise<void> {
  const release = ({ holder }: Lease): { spec: { holderIdentity: null } } | undefined =>
    holder === held.holder ? { spec: { holderIdentity: null } } : undefined;
  await updateObject(kube, { path, schema }, release, held);
}
