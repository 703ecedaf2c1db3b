import { type DrainRecord, keepsCordon } from '../cluster/formats/drain-record.ts';
import type { News } from '../cluster/formats/notification.ts';
import type { Measure } from '../planner/metrics.ts';
import { type DrainReason, isRemovalReason, REASONS } from '../planner/reasons.ts';
import { earliest, SECOND } from '../primitives/time.ts';
import { stanceOf } from './status.ts';

/** What there is to tell and to measure of one change to a node's record. */
export interface Story {
  news: News[];
  measures: Measure[];
}

/** Notes when the node was cordoned and when it was first empty, so that each is told once. */
export function stamped(record: DrainRecord, now: number): DrainRecord {
  if (!keepsCordon(record.phase)) return { ...record, cordonedAt: undefined, drainedAt: undefined };
  const isEmpty = record.phase === 'drained' || record.phase === 'terminating';
  return {
    ...record,
    cordonedAt: record.cordonedAt ?? now,
    drainedAt: record.drainedAt ?? (isEmpty ? now : undefined),
  };
}

/** Why the node is being drained, while its start has been told and its outcome has not. */
export function openReasonOf(record: DrainRecord | undefined, now: number): DrainReason | undefined {
  return record?.cordonedAt !== undefined && record.drainedAt === undefined
    ? stanceOf(record, now).lead?.reason
    : undefined;
}

export function storyBetween(
  before: DrainRecord | undefined,
  after: DrainRecord | undefined,
  why: string | undefined,
  now: number,
): Story {
  const story: Story = { news: [], measures: [] };
  const lead = after && stanceOf(after, now).lead;
  if (lead && keepsCordon(after.phase) && !keepsCordon(before?.phase)) {
    story.news.push(...newsOf(lead, 'started', `cordoned, because ${REASONS[lead.reason]}`, after));
    const isPrompt = lead.eventId !== undefined && lead.startAt === undefined && after.slot === undefined;
    if (isPrompt) story.measures.push({ name: 'TimeToCordon', value: Math.max(0, now - lead.since) / SECOND });
  }
  const reason = openReasonOf(before, now);
  if (!reason || !before) return story;
  if (!keepsCordon(after?.phase)) story.news.push(...newsOf({ reason }, 'cancelled', `given back: ${why}`, before));
  if (after?.drainedAt !== undefined) {
    const seconds = (now - (before.cordonedAt ?? now)) / SECOND;
    const isLate =
      now > (earliest(before.causes.map(({ deadline, allowsGrace }) => (allowsGrace ? undefined : deadline))) ?? now);
    const text = `drained in ${Math.round(seconds)}s${isLate ? ', after its deadline' : ''}`;
    story.news.push(...newsOf({ reason }, isLate ? 'failed' : 'finished', text, before));
    story.measures.push(
      { name: 'DrainTime', value: seconds },
      ...(isLate ? [{ name: 'DeadlinesMissed', value: 1 } as const] : []),
    );
  }
  return story;
}

/** For a node that was deleted in the middle of its drain. */
export function storyOfLoss(reason: DrainReason, deadline: number | undefined): Story {
  return {
    news: newsOf({ reason }, 'failed', 'gone before it was drained', {}),
    measures: deadline === undefined ? [] : [{ name: 'DeadlinesMissed', value: 1 }],
  };
}

/** A node that goes with its pool is part of the pool's story. */
function newsOf(
  { reason }: { reason: DrainReason },
  stage: News['stage'],
  text: string,
  { removal }: Pick<DrainRecord, 'removal'>,
): News[] {
  if (!isRemovalReason(reason)) return [{ work: 'interruption', stage, text }];
  if (reason === 'scale-down') return [{ work: 'scaling', stage, text }];
  return removal?.isRequested ? [{ work: 'decommission', stage, text }] : [];
}
