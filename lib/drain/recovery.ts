import { DRAIN_KEY, DRAIN_TAINT, type DrainRecord, findRecord } from '../cluster/formats/drain-record.ts';
import type { InterruptionEvent } from '../cluster/formats/interruption-event.ts';
import { MAX_DELAY } from '../cluster/formats/work.ts';
import { findHoldingHook, type Group, isWarm } from '../cluster/group.ts';
import type { Node } from '../cluster/node.ts';
import type { Interruptions } from '../config/schema.ts';
import { findPolicy, isOurHook } from '../interruption/policy.ts';
import type { DrainAction } from '../planner/actions.ts';
import type { Measure } from '../planner/metrics.ts';
import { groupBy, listDistinct } from '../primitives/collections.ts';
import { type InputError, NewerFormatError } from '../primitives/errors.ts';
import { findEarliest, SECOND } from '../primitives/time.ts';
import { isSameHook } from './hooks.ts';
import { applyRecord } from './marks.ts';
import { findDrainStatus } from './status.ts';

/** A step that is later than this is taken for lost. */
const OVERDUE = 30 * SECOND;

export function isOverdue({ due, phase }: DrainRecord, now: number): boolean {
  // No step of a drain that has begun is put off for that long, so such a time is wrong.
  return now - due >= OVERDUE || (phase !== 'scheduled' && due > now + MAX_DELAY);
}

/** Whether a node has a record or the label of one. Either may have been removed without the other. */
export function isMarked({ drain, labels }: Node): boolean {
  return drain !== undefined || DRAIN_KEY in labels;
}

/** Whether an annotation that cannot be read may be dropped: it is no later release's, and keeps no node cordoned. */
export function isJunk(node: Node, error: InputError): boolean {
  return !(error instanceof NewerFormatError) && !node.taints.some(({ key }) => key === DRAIN_TAINT);
}

/** The write that puts back the label by which quick passes, and people, find a drain. */
export function findLostLabel(node: Node, record: DrainRecord, now: number): DrainAction | undefined {
  if (DRAIN_KEY in node.labels || !(DRAIN_KEY in applyRecord(node, record).labels)) return undefined;
  const change = { before: { labelled: false }, after: { labelled: true } };
  const reason = findDrainStatus(record, now).lead?.reason ?? 'threat-passed';
  return { type: 'record', reason, change, detail: `the label ${DRAIN_KEY} had been removed` };
}

/** For each pool, how long its oldest drain has been at work. */
export function measureDrainAges(marked: Node[], now: number): Measure[] {
  const draining = listDistinct(marked.map(findRecord)).filter(({ phase, blocked }) => phase === 'draining' || blocked);
  return [...groupBy(draining, ({ pool }) => pool)].map(([pool, records]) => {
    const since = findEarliest(records.map(({ cordonedAt, evictingSince }) => cordonedAt ?? evictingSince)) ?? now;
    return { name: 'DrainAge', pool, value: (now - since) / SECOND };
  });
}

/**
 * Events for the instances that one of our hooks may be holding unrecorded. Auto Scaling does not say which hook
 * it waits for, and a call for one that is over does no harm.
 */
export function findMissedHooks(
  groups: Group[],
  nodes: Node[],
  settings: Interruptions,
  now: number,
): InterruptionEvent[] {
  const recorded = new Map(nodes.map((node) => [node.instanceId, findRecord(node)?.hooks]));
  return groups.flatMap((group) =>
    group.members.flatMap((member) => {
      const transition = findHoldingHook(member);
      if (transition === 'terminate' && findPolicy('terminate-hook', settings) === 'ignore') return [];
      return group.hooks
        .filter((definition) => definition.transition === transition && isOurHook(definition.name, settings))
        .map(({ name }) => ({ name, group: group.name }))
        .filter((hook) => !recorded.get(member.id)?.some((known) => isSameHook(known, hook)))
        .map(
          (hook): InterruptionEvent => ({
            reason: transition === 'launch' ? 'launch-hook' : 'terminate-hook',
            instanceId: member.id,
            time: now,
            hook,
            warm: isWarm(member),
          }),
        );
    }),
  );
}
