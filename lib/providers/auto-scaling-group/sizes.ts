import { removeInstance, setDesiredSize, setProtection } from '../../aws/group-writes.ts';
import { describeGroups } from '../../aws/groups.ts';
import { countedMembers, type Group, isInService } from '../../cluster/group.ts';
import type { Cluster } from '../../controllers/client-cache.ts';
import type { HeldLease } from '../../controllers/lease.ts';
import type { Removing, Resize } from '../../planner/plan.ts';

/** It is `absent` when the group is no longer as it was when the change was decided, and nothing was written. */
type Answer = 'done' | 'absent';

export async function freshGroup({ aws }: Cluster, name: string): Promise<Group | undefined> {
  return (await describeGroups(aws, [name]))[0];
}

/** The size is absolute, so set from an outdated reading it could be a scale-in. */
export async function growGroup(
  cluster: Cluster,
  lease: HeldLease,
  { name }: Group,
  { from, to }: Resize,
): Promise<Answer> {
  const fresh = await freshGroup(cluster, name);
  if (fresh?.desired !== from || fresh.max < to) return 'absent';
  await lease.write((aws) => setDesiredSize(aws, name, to));
  return 'done';
}

export async function withdrawRequest(
  cluster: Cluster,
  lease: HeldLease,
  seen: Group,
  { from, to }: Resize,
): Promise<Answer> {
  const members = countedMembers(seen);
  const exposed = members.filter(({ protectedFromScaleIn }) => !protectedFromScaleIn).map(({ id }) => id);
  await lease.write((aws) => setProtection(aws, seen.name, exposed, true));
  const fresh = await freshGroup(cluster, seen.name);
  const hasNewcomer = fresh && countedMembers(fresh).some(({ id }) => !members.some((member) => member.id === id));
  if (fresh?.desired !== from || hasNewcomer) return 'absent';
  await lease.write((aws) => setDesiredSize(aws, seen.name, to));
  return 'done';
}

export async function removeStray(
  cluster: Cluster,
  lease: HeldLease,
  id: string,
  { group, keepsSize }: Removing,
): Promise<Answer> {
  if (!isInService(await freshGroup(cluster, group), id)) return 'absent';
  await lease.write((aws) => removeInstance(aws, id, keepsSize));
  return 'done';
}

export function unprotect(lease: HeldLease, { name }: Group, ids: string[]): Promise<void> {
  return lease.write((aws) => setProtection(aws, name, ids, false));
}
