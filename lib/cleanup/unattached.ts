// What becomes of the launches of flexible types that are not finished. It goes by no setting, since any may be gone.

import type { LaunchIntent } from '../cluster/formats/launches.ts';
import { findPause, isReleased } from '../cluster/formats/pause.ts';
import type { Instance } from '../cluster/instance.ts';
import { isAttachable, isTerminable, toDetachedTag } from '../cluster/instance.ts';
import { SAVED_KEY } from '../cluster/pool-resource.ts';
import type { ClusterSnapshot } from '../cluster/snapshot.ts';
import { isAttached, isAwaited, isIntended } from '../cluster/unattached.ts';
import { findShift, reviewZonalShifts } from '../cluster/zonal-shifts.ts';
import type { ClusterConfig } from '../config/schema.ts';
import { findListedPool } from '../config/settings.ts';
import type { Decision, LaunchAction } from '../planner/actions.ts';
import { block, hold } from '../planner/blocker.ts';
import type { Subject } from '../planner/plan.ts';
import { MINUTE } from '../primitives/time.ts';
import { isMeantBy } from '../providers/kinds.ts';
import { reviewIntent } from '../provisioning/intents.ts';
import { toAttachCommand, toTerminateCommand, toUntagCommand } from './commands.ts';
import { isDetaching } from './detached.ts';

/** What a later repeat launched might not be listed before its intent stops counting. */
const REPEATED_WITHIN = 3 * MINUTE;

export interface UnattachedDecision {
  subject: Subject;
  action: Decision<LaunchAction>;
}

export function decideUnattached(snapshot: ClusterSnapshot, cluster: ClusterConfig, now: number): UnattachedDecision[] {
  if (isReleased(snapshot.pauses)) return [];
  return [
    ...listUnattached(snapshot, cluster).flatMap((instance) => decideInstance(instance, snapshot, cluster, now)),
    ...(snapshot.stored?.intents ?? []).flatMap((intent) => decideRepeat(intent, snapshot, cluster, now) ?? []),
  ];
}

/** Those of our launches that are in no group, and that no replacement has taken out of one. */
export function listUnattached({ instances, groups }: ClusterSnapshot, cluster: ClusterConfig): Instance[] {
  return instances.filter(
    (instance) =>
      instance.launched?.by === toDetachedTag(cluster) &&
      isTerminable(instance) &&
      !instance.detached &&
      instance.group === undefined &&
      !groups.some((group) => isAttached(group, instance.id)),
  );
}

function decideInstance(
  instance: Instance,
  snapshot: ClusterSnapshot,
  cluster: ClusterConfig,
  now: number,
): UnattachedDecision[] {
  const { id, launchedAt, launched: { group: name = '' } = {} } = instance;
  const node = snapshot.nodes.find(({ instanceId }) => instanceId === id);
  // The tag that says so may not be listed yet.
  if (isDetaching(node)) return [];
  const intents = snapshot.stored?.intents ?? [];
  const subject = { ...toSubject(cluster, snapshot, name), node: node?.name, instanceId: id };
  const launchedBy = now - cluster.scaling.launchTimeout;
  const hasGroup = snapshot.groups.some((group) => group.name === name && !group.isBeingDeleted);
  const isOverdue = !hasGroup || launchedAt <= launchedBy;
  // Any other may have been a member, which its owner has detached in order to keep it.
  if (isOverdue && !node && isIntended(instance, intents)) {
    const detail = hasGroup ? 'it was neither attached nor a node in time' : `its group ${name} is gone`;
    const ending = { type: 'terminate', reason: 'instance-left-behind', detail, group: name, instance } as const;
    return [{ subject, action: findPause(snapshot.pauses, subject, now) ?? ending }];
  }

  const actions: Decision<LaunchAction>[] = [];
  // Even in a pause: the instance has been launched, and only its group would look after it.
  if (hasGroup && isAttachable(instance) && isAwaited(instance, intents, launchedBy))
    actions.push({ type: 'attach', reason: 'waiting-for-capacity', group: name, instanceId: id });
  if (isOverdue) {
    const keep = hasGroup && node ? toAttachCommand(cluster, name, id) : toUntagCommand(cluster, id);
    const detail = `it is ${node ? 'a node, and ' : ''}in no group. To keep it: ${keep}. To end it: ${toTerminateCommand(cluster, id, node)}`;
    actions.push(block('instance-left-behind', detail));
  }
  if (actions.length === 0) actions.push(hold('waiting-for-capacity', 'it is attached once it is running'));
  return actions.map((action) => ({ subject, action }));
}

/** The same call again tells what the first one launched, or launches it if that never got through. */
function decideRepeat(
  stored: LaunchIntent,
  snapshot: ClusterSnapshot,
  cluster: ClusterConfig,
  now: number,
): UnattachedDecision | undefined {
  const { intent } = reviewIntent(stored, snapshot, now);
  const { group, count, instanceType, zone } = intent;
  const subject = toSubject(cluster, snapshot, group);
  const pool = findListedPool(cluster, subject.pool);
  const isWanted =
    pool?.instanceTypes !== undefined &&
    !pool.decommission &&
    !findPause(snapshot.pauses, subject, now) &&
    !findShift(reviewZonalShifts(snapshot, cluster, now).active, zone) &&
    snapshot.scalingData?.pools.some((observed) => observed.group === group) &&
    snapshot.groups.some(({ name, tags, desired, max }) => name === group && !(SAVED_KEY in tags) && desired <= max);
  if (intent.instanceIds || !isWanted || now >= intent.at + REPEATED_WITHIN) return undefined;
  const detail = `the call for ${count} ${instanceType} in ${zone} got no answer, and is made again with its token`;
  return { subject, action: { type: 'launch', reason: 'waiting-for-capacity', detail, group, intent } };
}

function toSubject({ id, pools }: ClusterConfig, { groups }: ClusterSnapshot, name: string): Subject {
  const { tags } = groups.find((group) => group.name === name) ?? {};
  return {
    cluster: id,
    pool: pools.find((pool) => isMeantBy(pool, { kind: 'AutoScalingGroup', name, tags }))?.name ?? name,
  };
}
