import { changesPools, lowersMinimums, patchesNodes, retires, scales } from '../../config/features.ts';
import type { ClusterConfig } from '../../config/schema.ts';
import { hasWorkloads, namedGroups } from '../../config/settings.ts';
import type { DrainRecord } from '../../model/drain.ts';
import { pendingHooks, recordOf, removalReasonOf } from '../../model/drain.ts';
import { InputError } from '../../model/errors.ts';
import { estateKey, readSaved, SAVED_KEY } from '../../model/estate.ts';
import type { Group } from '../../model/group.ts';
import { generationOf } from '../../model/karpenter.ts';
import type { Node } from '../../model/node.ts';
import { isReleased } from '../../model/pause.ts';
import type { Action, Entry, Subject } from '../../model/plan.ts';
import { blocked, entryFor, hold, previewStatus } from '../../model/plan.ts';
import { readPoolState } from '../../model/pool-state.ts';
import type { Sightings } from '../../model/sightings.ts';
import { AWAKE_KEY, readAwake } from '../../model/signals.ts';
import type { Snapshot, Stored } from '../../model/snapshot.ts';
import { MINUTE } from '../../model/time.ts';
import { nameOfTarget, workloadKey } from '../../model/workload.ts';
import { withRecord } from '../drain/marks.ts';
import { poolOf } from '../drain/policy.ts';
import { drainSubject } from '../drain/subjects.ts';
import { isMarkedRetiring, withRetiringMark } from '../retire/marks.ts';
import { listShielded } from '../scale/grow/shield.ts';
import { isTaggedFor } from '../scale/pool/tags.ts';
import { isMarkedUnneeded, withUnneededSince } from '../scale/pool/taints.ts';
import {
  toCompleteCommand,
  toForgetCommand,
  toLowerCommand,
  toRestoreCommand,
  toTerminateCommand,
  toUnmarkCommand,
  toUnprotectCommand,
} from './commands.ts';
import { decideDetached, isDetaching } from './detached.ts';

// What is left of earlier work when a setting is taken away or the mode changes. It is undone, or shown as blocked.

/** A drain whose step is this late is not being written to by anyone. */
const ABANDONED_AFTER = 2 * MINUTE;

export interface Chore {
  subject: Subject;
  action: Action;
  /** The Node that it writes to. */
  node?: Node;
}

export interface Cleanup {
  chores: Chore[];
  /** The detached instances to remember as having no Node. */
  sightings: Sightings | undefined;
}

interface Terms {
  cluster: ClusterConfig;
  isAttended: boolean;
  now: number;
}

export function decideCleanup(snapshot: Snapshot, cluster: ClusterConfig, now: number): Cleanup {
  if (isReleased(snapshot.pauses)) return { chores: [], sightings: undefined };
  const { chores, sightings } = decideDetached(snapshot, cluster, now);
  // The CLI can decommission a pool where the functions may not, and it is at work for as long as its drains go on.
  const isAttended =
    cluster.mode === 'enforce' &&
    snapshot.nodes
      .map(recordOf)
      .some((record) => removalReasonOf(record) === 'decommission' && !isAbandoned(record, now));
  const terms = { cluster, isAttended, now };
  const all = [
    ...chores,
    ...snapshot.nodes.flatMap((node) => reviewNode(node, snapshot.stored?.isShared === true, terms)),
    ...snapshot.groups.flatMap((group) => reviewGroup(group, snapshot, terms)),
    ...(snapshot.stored ? reviewState(snapshot.stored, terms) : []),
  ];
  return { chores: all.map((chore) => ({ ...chore, subject: { cluster: cluster.id, ...chore.subject } })), sightings };
}

export function previewCleanup(snapshot: Snapshot, cluster: ClusterConfig, now: number): Entry[] {
  const { chores } = decideCleanup(snapshot, cluster, now);
  return chores.map(({ subject, action }) => entryFor(subject, action, previewStatus(cluster)));
}

/** The node as it would be if Poolkeeper had never marked it. */
export function withoutOwnMarks(node: Node): Node {
  return withRecord(withRetiringMark(withUnneededSince(node, undefined), false), undefined);
}

function isAbandoned(record: DrainRecord | undefined, now: number): boolean {
  return now > (record?.due ?? 0) + ABANDONED_AFTER;
}

function leftBehind(subject: Subject, what: string, command: string): Chore {
  return { subject, action: blocked('marks-left-behind', `${what}. To end that: ${command}`) };
}

/** Marks do not say whose they are, so beside another deployment only a drain that has come to a stop is judged. */
function reviewNode(node: Node, isShared: boolean, { cluster, isAttended, now }: Terms): Chore[] {
  const record = recordOf(node);
  const subject = drainSubject(cluster, node, record);
  const taints: Action[] = [];
  if (!isShared && isMarkedUnneeded(node) && !scales(cluster))
    taints.push({ type: 'mark-needed', reason: 'node-needed' });
  if (!isShared && !isAttended && isMarkedRetiring(node) && !changesPools(cluster))
    taints.push({ type: 'unmark-retiring', reason: 'node-needed' });
  if (patchesNodes(cluster)) return taints.map((action) => ({ subject, action, node }));

  // Where it still enforces, a drain goes on for as long as the old rights are there.
  const isStopped = record && ((cluster.mode === 'observe' && !isShared) || isAbandoned(record, now));
  if (isStopped && isDetaching(node) && record.replacement?.requested) {
    return [
      leftBehind(
        subject,
        'it is cordoned, and detached from its group',
        toTerminateCommand(cluster, record.instanceId, node),
      ),
    ];
  }
  if (isStopped && pendingHooks(record).length > 0)
    return [
      leftBehind(
        subject,
        'its hook gets no heartbeats, and is going to time out',
        toCompleteCommand(cluster, node, record),
      ),
    ];
  if (!isStopped && (record || taints.length === 0)) return [];
  const what = record
    ? `its drain for ${record.causes.map(({ reason }) => reason).join(', ')} has stopped`
    : 'it is tainted';
  return [leftBehind(subject, what, toUnmarkCommand(node, withoutOwnMarks(node)))];
}

function reviewGroup(group: Group, { stored }: Snapshot, { cluster, isAttended }: Terms): Chore[] {
  const subject = { pool: poolOf(cluster, { group: group.name, nodeGroup: group.nodeGroup }, undefined) };
  // Rights go by a group's tags, or by its name in the configuration.
  const isGranted = isTaggedFor(group, cluster.name) || namedGroups(cluster).includes(group.name);
  const ours = <Tag extends { owner: string }>(tag: Tag | InputError | undefined): Tag | undefined =>
    tag instanceof InputError || tag?.owner !== cluster.owner ? undefined : tag;
  const [saved, awake] = [ours(readSaved({ name: group.name, saved: group.tags[SAVED_KEY] })), ours(readAwake(group))];
  const state = readPoolState(stored?.unfinished.find(({ name }) => name === group.name)?.state, group.name);
  const shielded = state instanceof InputError || stored?.isShared ? [] : listShielded(group, state.shield);
  // A request that stayed would be taken up again once the setting is back.
  const estate = estateKey(
    group.nodeGroup ? { kind: 'NodeGroup', name: group.nodeGroup } : { kind: 'AutoScalingGroup', name: group.name },
  );
  const requests = (stored?.unfinished ?? [])
    .filter(({ name }) => name === estate)
    .map(({ key }) => toForgetCommand(key));
  const chores: (Chore | false | undefined)[] = [
    // One that has been emptied is as its owner asked for it to be.
    saved &&
      group.members.length > 0 &&
      !isAttended &&
      !(isGranted && retires(cluster)) &&
      leftBehind(
        subject,
        'its decommission has stopped half-way',
        [toRestoreCommand(cluster, group, SAVED_KEY, saved), ...requests].join(' && '),
      ),
    awake &&
      !(isGranted && lowersMinimums(cluster)) &&
      leftBehind(subject, 'a ceiling has lowered it', toRestoreCommand(cluster, group, AWAKE_KEY, awake)),
    shielded.length > 0 &&
      !(isGranted && changesPools(cluster)) &&
      leftBehind(subject, 'its instances are protected from scale-in', toUnprotectCommand(cluster, group, shielded)),
  ];
  return chores.filter((chore) => chore !== false && chore !== undefined);
}

function reviewState({ unreadable, isFull, unfinished, raised }: Stored, terms: Terms): Chore[] {
  const { cluster } = terms;
  const isRaiseLeft = raised.hpas.length > 0 && (cluster.mode === 'observe' || !hasWorkloads(cluster));
  const lowering = [...raised.hpas.map(toLowerCommand), toForgetCommand(raised.key)].join(' && ');
  return [
    ...unreadable.map((cause) => ({
      subject: {},
      action: hold(
        'state-unreadable',
        `${cause}. It counts as a pause, and "poolkeeper resume --all" clears it unless it is newer`,
      ),
    })),
    ...(isFull ? [{ subject: {}, action: blocked('state-full') }] : []),
    ...(isRaiseLeft ? [leftBehind({}, 'the minimum of an HPA is still raised', lowering)] : []),
    ...unfinished.flatMap((each) => reviewUnfinished(each, terms) ?? []),
  ];
}

/** Karpenter's pools and workloads cannot be read without the settings for them, so only the state tells of these. */
function reviewUnfinished(
  { key, name = key, state: text }: Stored['unfinished'][number],
  { cluster, isAttended }: Terms,
): Chore | undefined {
  const state = readPoolState(text, name);
  if (state instanceof InputError) return undefined;
  const { retirement, signals } = state;
  const isHalfDone = retirement?.isStopped && !retirement.emptiedAt && retirement.owner === cluster.owner;
  if (isHalfDone && !isAttended && generationOf(retirement.kind) && !retires(cluster)) {
    const what = `its decommission has stopped half-way, with its limit at 0 and the old one in ${SAVED_KEY}`;
    return leftBehind({ pool: retirement.name }, what, `put that limit back, and run ${toForgetCommand(key)}`);
  }
  const workload = cluster.workloads.find((each) => workloadKey(each.name) === name);
  const isSteered = cluster.mode === 'enforce' && workload !== undefined && workload.mode !== 'observe';
  if (signals?.before === undefined || isSteered) return undefined;
  const what = `a ceiling has lowered ${workload ? nameOfTarget(workload.target) : name} from ${signals.before} replicas`;
  return leftBehind({ workload: workload?.name }, what, `scale it back, and run ${toForgetCommand(key)}`);
}
