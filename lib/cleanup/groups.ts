import { findAwake } from '../cluster/awake.ts';
import { readPoolState } from '../cluster/formats/pool-state.ts';
import { AWAKE_KEY } from '../cluster/formats/signals.ts';
import type { Group } from '../cluster/group.ts';
import { isTaggedFor } from '../cluster/group-tags.ts';
import { readSaved, SAVED_KEY } from '../cluster/pool-resource.ts';
import type { ClusterSnapshot } from '../cluster/snapshot.ts';
import { changesPools, lowersMinimums, retires } from '../config/features.ts';
import { listNamedGroups } from '../config/settings.ts';
import { InputError, ignoreUnreadable } from '../primitives/errors.ts';
import { identifyGroup, isGroupOf, toStateName } from '../providers/kinds.ts';
import { listProtected } from '../provisioning/scale-in-protection.ts';
import { toForgetCommand, toRebalanceCommand, toRestoreCommand, toUnprotectCommand } from './commands.ts';
import type { CleanupAction, Review } from './review.ts';
import { toLeftBehind } from './review.ts';

export function reviewGroup(
  group: Group,
  { stored }: ClusterSnapshot,
  { cluster, isDecommissioning }: Review,
): CleanupAction[] {
  const id = identifyGroup(group);
  const subject = { pool: (cluster.pools.find((pool) => isGroupOf(pool, group)) ?? id).name };
  // Rights go by a group's tags, or by its name in the configuration.
  const isGranted = isTaggedFor(group, cluster.name) || listNamedGroups(cluster).includes(group.name);
  const keepOurs = <Tag extends { owner: string }>(tag: Tag | InputError | undefined): Tag | undefined =>
    tag instanceof InputError || tag?.owner !== cluster.owner ? undefined : tag;
  const state = readPoolState(stored?.unfinished.find(({ name }) => name === group.name)?.state, group.name);
  const [saved, awake] = [
    keepOurs(readSaved({ name: group.name, saved: group.tags[SAVED_KEY] })),
    keepOurs(findAwake(group, state)),
  ];
  const protectedIds = stored?.isShared ? [] : listProtected(group, ignoreUnreadable(state)?.scaleInProtection);
  // A request that stayed would be taken up again once the setting is back.
  const requests = (stored?.unfinished ?? [])
    .filter(({ name }) => name === toStateName(id))
    .map(({ key }) => toForgetCommand(key));
  const actions: (CleanupAction | false | undefined)[] = [
    // One that has been emptied is as its owner asked for it to be.
    saved &&
      group.members.length > 0 &&
      !isDecommissioning &&
      !(isGranted && retires(cluster)) &&
      toLeftBehind(
        subject,
        'its decommission has stopped half-way',
        [toRestoreCommand(cluster, group, SAVED_KEY, saved), ...requests].join(' && '),
      ),
    awake &&
      !(isGranted && lowersMinimums(cluster)) &&
      toLeftBehind(subject, 'a ceiling or a sleep has lowered it', toRestoreCommand(cluster, group, AWAKE_KEY, awake)),
    ignoreUnreadable(state)?.rebalancingSuspendedAt !== undefined &&
      !group.rebalancesZones &&
      !stored?.isShared &&
      !(isGranted && changesPools(cluster)) &&
      toLeftBehind(subject, 'its AZRebalance is suspended for a zonal shift', toRebalanceCommand(cluster, group)),
    protectedIds.length > 0 &&
      !(isGranted && changesPools(cluster)) &&
      toLeftBehind(
        subject,
        'its instances are protected from scale-in',
        toUnprotectCommand(cluster, group, protectedIds),
      ),
  ];
  return actions.filter((each) => each !== false && each !== undefined);
}
