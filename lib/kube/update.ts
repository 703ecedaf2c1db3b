import { setTimeout as sleep } from 'node:timers/promises';
import type * as z from 'zod';
import type { Kube } from './client.ts';
import { hasStatus } from './errors.ts';

const ATTEMPTS = 15;

export interface MergePatch {
  metadata?: Record<string, unknown>;
  spec?: Record<string, unknown>;
  data?: Record<string, string | null>;
}

interface Updatable<Value> {
  path: string;
  schema: z.ZodType<Value>;
  /** For an object that a plain GET does not always give. */
  read?: () => Promise<Value | undefined>;
}

export class ConflictError extends Error {
  override readonly name = 'ConflictError';

  constructor(readonly path: string) {
    super(`${path} was changed by another writer during each of ${ATTEMPTS} attempts, and was not written`);
  }
}

/**
 * The one way in which Poolkeeper changes an object. `change` gives the patch for the object as it is, or nothing,
 * and is asked again about the fresh object after every conflict.
 *
 * Returns the object as it then stands, or undefined if it is gone. `known` saves the first read.
 */
export async function updateObject<Value extends { resourceVersion: string }>(
  kube: Kube,
  { path, schema, read = () => kube.get(path, schema) }: Updatable<Value>,
  change: (current: Value) => MergePatch | undefined,
  known?: Value,
): Promise<Value | undefined> {
  for (let attempt = 1; attempt <= ATTEMPTS; attempt += 1) {
    if (attempt > 1) await sleep(Math.random() * Math.min(5 * 2 ** attempt, 250));
    const current = attempt === 1 && known ? known : await read();
    const patch = current && change(current);
    if (!patch) return current;
    const body = { ...patch, metadata: { ...patch.metadata, resourceVersion: current.resourceVersion } };
    try {
      return await kube.send({ method: 'PATCH', path, body }, schema);
    } catch (error) {
      if (hasStatus(error, 404)) return undefined;
      if (!hasStatus(error, 409)) throw error;
      kube.counts.conflicts += 1;
    }
  }
  throw new ConflictError(path);
}
