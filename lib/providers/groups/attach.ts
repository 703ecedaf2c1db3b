import { callForAll } from '../../aws/call.ts';
import { attachInstances, MAX_ATTACHED_IDS } from '../../aws/launches.ts';
import { findMember } from '../../cluster/group.ts';
import type { Cluster } from '../../controllers/client-cache.ts';
import type { HeldLease } from '../../controllers/lease.ts';
import { toChunks } from '../../primitives/collections.ts';
import { readGroup } from './find.ts';

/** Attaches those that a fresh reading does not show as members. Returns the error of each that is still none. */
export async function attachToGroup(
  cluster: Cluster,
  lease: HeldLease,
  name: string,
  ids: string[],
): Promise<Map<string, unknown>> {
  if (ids.length === 0) return new Map();
  const group = await readGroup(cluster, name);
  const outside = ids.filter((id) => !findMember(group, id));
  const room = group ? Math.max(0, group.max - group.desired) : 0;
  const refusal = new Error(group ? `${name} is at its maximum of ${group.max}` : `there is no group ${name}`);
  const failures = new Map<string, unknown>(outside.slice(room).map((id) => [id, refusal]));
  for (const chunk of toChunks(outside.slice(0, room), MAX_ATTACHED_IDS)) {
    const failed = await callForAll(chunk, (some) => lease.write((aws) => attachInstances(aws, name, some)));
    for (const [id, error] of failed) failures.set(id, error);
  }
  return failures;
}
