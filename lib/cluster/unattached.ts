// The instances that have been launched for a group, and that are not in it yet.

import { MINUTE } from '../primitives/time.ts';
import type { LaunchIntent } from './formats/launches.ts';
import type { Group, Member } from './group.ts';
import { findMember } from './group.ts';
import type { Instance } from './instance.ts';
import type { ClusterSnapshot } from './snapshot.ts';

/** Not a state of Auto Scaling's. As with its `Pending` ones, the member counts and cannot be removed. */
const UNATTACHED = 'Pending:Attach';

/**
 * EC2 lists an instance by then, if there is one.
 * https://docs.aws.amazon.com/ec2/latest/devguide/eventual-consistency.html
 */
export const LISTED_WITHIN = 5 * MINUTE;

function isUnattached({ lifecycle }: Member): boolean {
  return lifecycle === UNATTACHED;
}

/** By how much its size in a snapshot is above the one that Auto Scaling has. */
export function countUnattached(group: Group | undefined): number {
  return group?.members.filter(isUnattached).length ?? 0;
}

export function isAttached(group: Group | undefined, id: string): boolean {
  const member = findMember(group, id);
  return member !== undefined && !isUnattached(member);
}

/** One that has left its group keeps the tags of its launch, and must not be put back. */
export function isAwaited(instance: Instance, intents: LaunchIntent[], launchedBy: number): boolean {
  const { state, detached, launched, launchedAt, group } = instance;
  if (state !== 'running' || detached || (group ?? launched?.group) !== launched?.group) return false;
  // Without an intent, either the state has been lost or the instance has been in the group.
  return intents.some(({ token }) => token === launched?.token)
    ? isIntended(instance, intents)
    : launchedAt > launchedBy;
}

/** Whether the state shows that it has never been seen in its group. */
export function isIntended({ id, launched }: Instance, intents: LaunchIntent[]): boolean {
  return intents.some(({ token, instanceIds }) => token === launched?.token && (instanceIds?.includes(id) ?? true));
}

/**
 * The snapshot with each group as it is going to be once those are attached. So they count wherever a member does:
 * in its size, against its maximum, as coming capacity, and as its nodes once they have joined.
 */
export function addUnattached(snapshot: ClusterSnapshot, listed: Instance[], launchedBy: number): ClusterSnapshot {
  const { takenAt, stored } = snapshot;
  const intents = stored?.intents ?? [];
  const byId = new Map(listed.map((instance) => [instance.id, instance]));
  const members = new Set(snapshot.groups.flatMap((group) => group.members.map(({ id }) => id)));
  const outside = listed.filter(({ id }) => !members.has(id));

  const listUnlisted = ({ token, count, instanceIds, instanceType: type, zone }: LaunchIntent): Member[] => {
    const length = count - listed.filter(({ launched }) => launched?.token === token).length;
    const ids = instanceIds ?? Array.from({ length }, (_, index) => `${token}-${index}`);
    return ids.filter((id) => !byId.has(id) && !members.has(id)).map((id) => toMember({ id, type, zone }));
  };
  const addOwn = (group: Group): Group => {
    const coming = [
      ...outside
        .filter((each) => each.launched?.group === group.name && isAwaited(each, intents, launchedBy))
        .map(toMember),
      ...intents.filter((each) => each.group === group.name && takenAt < each.at + LISTED_WITHIN).flatMap(listUnlisted),
    ];
    // Auto Scaling does not know what an attached member was launched from.
    const attached = group.members.map((member) => ({
      ...member,
      source: byId.get(member.id)?.source ?? member.source,
    }));
    return { ...group, desired: group.desired + coming.length, members: [...attached, ...coming] };
  };
  const known = new Set(snapshot.instances.map(({ id }) => id));
  return {
    ...snapshot,
    groups: snapshot.groups.map(addOwn),
    // Cleanup judges a detached instance only by its own reading, so none is added here, and none taken for unattached.
    instances: [
      ...snapshot.instances.map((each) => (byId.get(each.id)?.detached ? { ...each, launched: undefined } : each)),
      ...listed.filter(({ id, detached }) => !known.has(id) && !detached),
    ],
  };
}

function toMember({ id, type, zone, source }: Pick<Instance, 'id' | 'type' | 'zone' | 'source'>): Member {
  return { id, type, zone, source, lifecycle: UNATTACHED, weight: 1 };
}
