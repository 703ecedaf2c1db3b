import { createHash } from 'node:crypto';
import * as z from 'zod';
import { toMessage } from '../primitives/errors.ts';
import type { Kube } from './client.ts';
import { hasStatus, ignoreStatus } from './errors.ts';
import { strings } from './fields.ts';
import { updateObject } from './update.ts';

/** Poolkeeper's own namespace, which holds the Lease and the state ConfigMap. */
export const HOME_NAMESPACE = 'poolkeeper';
export const STATE_NAME = 'poolkeeper-state';

const CONFIG_MAPS = `/api/v1/namespaces/${HOME_NAMESPACE}/configmaps`;

const schema = z
  .object({ metadata: z.object({ resourceVersion: z.string() }), data: strings })
  .transform(({ metadata, data }) => ({ ...metadata, data }));
const target = { path: `${CONFIG_MAPS}/${STATE_NAME}`, schema };

export type StateData = Record<string, string>;

/** A group's name may hold characters that a key may not, so a digest keeps the keys apart. */
export function toStateKey(group: string): string {
  const digest = createHash('sha256').update(group).digest('hex');
  return `${group.replace(/[^\w-]/g, '_').slice(0, 200)}.${digest.slice(0, 8)}`;
}

/** The name that a key was made from, if it had no character that a key may not. */
export function recoverName(key: string): string | undefined {
  const stem = key.slice(0, key.lastIndexOf('.'));
  return [stem, stem.replace('_', '/'), stem.replaceAll('_', '.')].find((name) => toStateKey(name) === key);
}

/** Unlike a pool's key, it has no dot. */
export function toDeploymentKey(owner: string): string {
  return `cluster-${owner}`;
}

export function isClusterKey(key: string): boolean {
  return key.startsWith('cluster-') && !isPoolKey(key);
}

/** Apart from the rest, so that whoever lowers those HPAs by hand can remove it. */
export function toRaisedKey(owner: string): string {
  return `raised-${owner}`;
}

export function toPricesKey(owner: string): string {
  return `prices-${owner}`;
}

export function toForecastsKey(owner: string): string {
  return `forecasts-${owner}`;
}

/** Whether it holds only what can be read again from AWS or a signal's source. */
export function isCacheKey(key: string): boolean {
  return /^(prices|forecasts)-/.test(key) && !isPoolKey(key);
}

/** Every deployment heeds these, so that a pause holds whichever configuration it was given with. */
export const PAUSES_KEY = 'pauses';

export function isPoolKey(key: string): boolean {
  return key.includes('.');
}

export async function readState(kube: Kube): Promise<StateData> {
  return (await kube.get(target.path, schema))?.data ?? {};
}

/** Writes the keys that `change` gives for the data as it is, and removes those that it gives as null. */
export async function updateState(
  kube: Kube,
  change: (data: StateData) => Record<string, string | null>,
): Promise<void> {
  const write = (): Promise<unknown> =>
    updateObject(kube, target, ({ data }) => {
      const changed = change(data);
      return Object.keys(changed).length > 0 ? { data: changed } : undefined;
    });
  if (await write()) return;
  await ignoreStatus(
    [409],
    kube.write({ method: 'POST', path: CONFIG_MAPS, body: { metadata: { name: STATE_NAME } } }),
  );
  if (!(await write())) throw new Error(`The ConfigMap ${STATE_NAME} was deleted while it was being written`);
}

/** Whether a write was refused because the ConfigMap would pass Kubernetes' limit of 1 MiB. */
export function isStateFull(error: unknown): boolean {
  return hasStatus(error, 413) || (hasStatus(error, 422) && /too long/i.test(toMessage(error)));
}
