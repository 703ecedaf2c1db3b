import { callForAll } from '../../aws/call.ts';
import { describeInstances } from '../../aws/ec2.ts';
import { attachInstances, MAX_ATTACHED_IDS } from '../../aws/launches.ts';
import { findMember } from '../../cluster/group.ts';
import { isAttachable } from '../../cluster/instance.ts';
import type { Cluster } from '../../controllers/client-cache.ts';
import type { HeldLease } from '../../controllers/lease.ts';
import { toChunks } from '../../primitives/collections.ts';
import { readGroup } from './find.ts';

export interface Attachments {
  /** Those that are members now. */
  attached: string[];
  failures: Map<string, unknown>;
}

/** Attaches those that a fresh reading shows as running, and as neither members nor detached. */
export async function attachToGroup(
  cluster: Cluster,
  lease: HeldLease,
  name: string,
  ids: string[],
): Promise<Attachments> {
  if (ids.length === 0) return { attached: [], failures: new Map() };
  const group = await readGroup(cluster, name);
  const members = ids.filter((id) => findMember(group, id));
  // After the group, since an instance gets its tag before it is detached.
  const outside = (await describeInstances(cluster.aws, ids))
    .filter((instance) => !members.includes(instance.id) && isAttachable(instance) && !instance.detached)
    .map(({ id }) => id);
  const room = group ? Math.max(0, group.max - group.desired) : 0;
  const refusal = new Error(group ? `${name} is at its maximum of ${group.max}` : `there is no group ${name}`);
  const failures = new Map<string, unknown>(outside.slice(room).map((id) => [id, refusal]));
  for (const chunk of toChunks(outside.slice(0, room), MAX_ATTACHED_IDS)) {
    const failed = await callForAll(chunk, (some) => lease.write((aws) => attachInstances(aws, name, some)));
    for (const [id, error] of failed) failures.set(id, error);
  }
  return { attached: [...members, ...outside.filter((id) => !failures.has(id))], failures };
}
