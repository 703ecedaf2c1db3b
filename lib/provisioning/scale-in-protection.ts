import { LEASE_DURATION, type Shield } from '../cluster/formats/pool-state.ts';
import { countedMembers, type Group, type Member } from '../cluster/group.ts';

// Lowering a group's size lets Auto Scaling end any instance, and one may launch between our read and our write. So
// the running ones are protected from scale-in first, and stay so until the group has settled.

/** Keeps the stored state from growing with the pool. */
const MAX_IDS = 50;

/** The note of whose protection will be ours. Undefined if no short list can tell ours from others'. */
export function shieldFor(group: Group, earlier: Shield | undefined, now: number): Shield | undefined {
  const members = countedMembers(group);
  const isOurs = (member: Member): boolean => !member.protectedFromScaleIn || covers(earlier, member);
  const [ours, others] = [members.filter(isOurs), members.filter((member) => !isOurs(member))];
  const named = ours.length <= Math.max(others.length, MAX_IDS) ? ours : others;
  if (named.length > MAX_IDS) return undefined;
  return { since: now, members: named === ours ? 'only' : 'except', ids: named.map(({ id }) => id) };
}

/** The members to release, or undefined while it is too early. */
export function dueForRelease(group: Group, shield: Shield | undefined, now: number): string[] | undefined {
  if (!shield || now < shield.since + LEASE_DURATION || countedMembers(group).length > group.desired) return undefined;
  return listShielded(group, shield);
}

/** The members whose protection is ours. */
export function listShielded(group: Group, shield: Shield | undefined): string[] {
  return group.members
    .filter((member) => member.lifecycle === 'InService' && member.protectedFromScaleIn && covers(shield, member))
    .map(({ id }) => id);
}

function covers(shield: Shield | undefined, { id }: Member): boolean {
  return shield !== undefined && shield.ids.includes(id) === (shield.members === 'only');
}
