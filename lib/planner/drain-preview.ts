import { type DrainRecord, findRecord, readRecord } from '../cluster/formats/drain-record.ts';
import type { InterruptionEvent } from '../cluster/formats/interruption-event.ts';
import type { Node } from '../cluster/node.ts';
import { formatPodName } from '../cluster/pod.ts';
import type { ClusterSnapshot } from '../cluster/snapshot.ts';
import { toJobSettings } from '../config/jobs.ts';
import type { ClusterConfig } from '../config/schema.ts';
import { isAnothersRemoval } from '../disruption/ownership.ts';
import { applyRecord } from '../drain/marks.ts';
import { applyOutcomes } from '../drain/progress.ts';
import { findMissedHooks, isJunk, isMarked } from '../drain/recovery.ts';
import { decideStep } from '../drain/step.ts';
import { ABANDONED, replaceJunk, toArrivalSubject, toDrainSubject, toUnreadableEntry } from '../drain/subjects.ts';
import { mayHaveWork } from '../drain/termination.ts';
import { toNodeView } from '../drain/view.ts';
import { reviewInstanceStatus } from '../interruption/instance-status.ts';
import { decideIntake } from '../interruption/intake.ts';
import { groupBy } from '../primitives/collections.ts';
import { InputError } from '../primitives/errors.ts';
import { isCall } from './action-traits.ts';
import type { DrainDecision, Outcome } from './actions.ts';
import { block, hold } from './blocker.ts';
import { type Entry, type Subject, toEntry, toPreviewStatus } from './plan.ts';

/** Claiming a slot, cordoning and finding the node empty each take a step before the first call is made. */
const STEPS_TO_FIRST_CALL = 4;

/** What the events would set off, up to the first calls. What follows depends on the answers to those. */
export function previewEvents(
  snapshot: ClusterSnapshot,
  events: InterruptionEvent[],
  cluster: ClusterConfig,
  now: number,
): Entry[] {
  return preview(snapshot, events, [], toJobSettings(cluster, 'interruptions'), now);
}

/** What a pass would do: the next step of every drain, and the hooks and interruptions that no event told of. */
export function previewPass(snapshot: ClusterSnapshot, cluster: ClusterConfig, now: number): Entry[] {
  const { events, holds } = reviewInstanceStatus(snapshot, cluster, now);
  const hooks = findMissedHooks(snapshot.groups, snapshot.nodes, cluster.interruptions, now);
  const marked = snapshot.nodes.filter((node) => isMarked(node) && !isAnothersRemoval(findRecord(node), cluster, now));
  return [...holds, ...preview(snapshot, [...hooks, ...events], marked, cluster, now)];
}

function preview(
  snapshot: ClusterSnapshot,
  events: InterruptionEvent[],
  marked: Node[],
  cluster: ClusterConfig,
  now: number,
): Entry[] {
  const status = toPreviewStatus(cluster);
  const nodes = new Map(snapshot.nodes.map((node) => [node.name, node]));
  const entries: Entry[] = [];
  const add = (subject: Subject, actions: DrainDecision[]): void => {
    entries.push(...actions.map((action) => toEntry(subject, action, status)));
  };

  const stepping = new Set(marked.map(({ name }) => name));
  for (const [instanceId, own] of groupBy(events, (event) => event.instanceId)) {
    const instance = snapshot.instances.find(({ id }) => id === instanceId);
    if (!instance) {
      for (const { eventId } of own) add({ instanceId, eventId }, [hold('not-our-instance')]);
      continue;
    }
    const node = snapshot.nodes.find((each) => each.instanceId === instanceId);
    const isInDoubt = !node && mayHaveWork(instance, snapshot.nodes, snapshot.pods, now);
    const group = snapshot.groups.find(({ name }) => name === instance.group);
    const intake = decideIntake({ instance, events: own, isInDoubt, group }, node, cluster, now, snapshot.pauses);
    const subject = toArrivalSubject(cluster, instance, intake.node ?? node);
    add(subject, intake.actions);
    if (intake.refusal) entries.push(toUnreadableEntry(subject, intake.refusal));
    if (intake.node) nodes.set(intake.node.name, intake.node);
    if (intake.node && intake.record) stepping.add(intake.node.name);
  }

  for (let round = 0; round < STEPS_TO_FIRST_CALL; round += 1) {
    for (const node of [...nodes.values()].filter(({ name }) => stepping.has(name))) {
      stepping.delete(node.name);
      const record = readRecord(node);
      if (record instanceof InputError && isJunk(node, record))
        add(toDrainSubject(cluster, node), [replaceJunk(record)]);
      else if (record instanceof InputError) entries.push(toUnreadableEntry(toDrainSubject(cluster, node), record));
      else if (!record) add(toDrainSubject(cluster, node), [ABANDONED]);
      else {
        const view = toNodeView({ ...snapshot, nodes: [...nodes.values()] }, node, record);
        const step = decideStep(view, record, cluster, now);
        add(
          toDrainSubject(cluster, node, record),
          step.actions.flatMap((action) => annotate(action, record)),
        );
        const heartbeats = step.actions
          .filter(({ type }) => type === 'heartbeat')
          .map((action): Outcome => ({ action, result: 'done' }));
        nodes.set(node.name, applyRecord(node, step.record && applyOutcomes(step.record, heartbeats, now)));
        if (!step.resting && step.actions.every(onlyPrepares)) stepping.add(node.name);
      }
    }
  }
  return entries;
}

function onlyPrepares(action: DrainDecision): boolean {
  if (action.type === 'hold') return action.reason === 'waiting-for-hook';
  return action.type === 'heartbeat' || !isCall(action);
}

/** A preview cannot ask the API server, but the record knows what it answered last. */
function annotate(action: DrainDecision, record: DrainRecord): DrainDecision[] {
  if (action.type !== 'evict') return [action];
  const refusal = record.blocked?.find(({ pod }) => pod === formatPodName(action.pod));
  const notes = [
    refusal && `refused so far: ${refusal.by}`,
    action.orDeleteWithin !== undefined && `if refused, deleted with ${action.orDeleteWithin}s of grace`,
  ];
  const eviction = { ...action, detail: notes.filter(Boolean).join('; ') || undefined };
  return refusal && action.orDeleteWithin === undefined
    ? [eviction, block('pod-blocked', refusal.by, action.pod)]
    : [eviction];
}
