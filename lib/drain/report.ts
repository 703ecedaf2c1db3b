import { type DrainRecord, keepsCordon } from '../cluster/formats/drain-record.ts';
import type { NotificationDraft } from '../cluster/formats/notification.ts';
import type { Measure } from '../planner/metrics.ts';
import { type DrainReason, isRemovalReason, REASONS } from '../planner/reasons.ts';
import { findEarliest, SECOND } from '../primitives/time.ts';
import { findDrainStatus } from './status.ts';

/** What there is to tell and to measure of one change to a node's record. */
export interface DrainReport {
  drafts: NotificationDraft[];
  measures: Measure[];
}

/** Notes when the node was cordoned and when it was first empty, so that each is told once. */
export function stampTimes(record: DrainRecord, now: number): DrainRecord {
  if (!keepsCordon(record.phase)) return { ...record, cordonedAt: undefined, drainedAt: undefined };
  const isEmpty = record.phase === 'drained' || record.phase === 'terminating';
  return {
    ...record,
    cordonedAt: record.cordonedAt ?? now,
    drainedAt: record.drainedAt ?? (isEmpty ? now : undefined),
  };
}

/** Why the node is being drained, while its start has been told and its outcome has not. */
export function findOpenReason(record: DrainRecord | undefined, now: number): DrainReason | undefined {
  return record?.cordonedAt !== undefined && record.drainedAt === undefined
    ? findDrainStatus(record, now).lead?.reason
    : undefined;
}

export function reportChange(
  before: DrainRecord | undefined,
  after: DrainRecord | undefined,
  why: string | undefined,
  now: number,
): DrainReport {
  const report: DrainReport = { drafts: [], measures: [] };
  const lead = after && findDrainStatus(after, now).lead;
  if (lead && keepsCordon(after.phase) && !keepsCordon(before?.phase)) {
    const because = [REASONS[lead.reason], lead.detail].filter(Boolean).join(': ');
    report.drafts.push(...draftNotifications(lead, 'started', `cordoned, because ${because}`, after));
    const isPrompt = lead.eventId !== undefined && lead.startAt === undefined && after.slot === undefined;
    if (isPrompt) report.measures.push({ name: 'TimeToCordon', value: Math.max(0, now - lead.since) / SECOND });
  }
  const reason = findOpenReason(before, now);
  if (!reason || !before) return report;
  if (!keepsCordon(after?.phase))
    report.drafts.push(...draftNotifications({ reason }, 'cancelled', `uncordoned: ${why}`, before));
  if (after?.drainedAt !== undefined) {
    const seconds = (now - (before.cordonedAt ?? now)) / SECOND;
    const isLate =
      now >
      (findEarliest(before.causes.map(({ deadline, allowsGrace }) => (allowsGrace ? undefined : deadline))) ?? now);
    const text = after.isUndrained
      ? `not drained, because ${REASONS['kubelet-silent']}. They end with the machine`
      : `drained in ${Math.round(seconds)}s${isLate ? ', after its deadline' : ''}`;
    report.drafts.push(...draftNotifications({ reason }, isLate ? 'failed' : 'finished', text, before));
    report.measures.push(
      { name: 'DrainTime', value: seconds },
      ...(isLate ? [{ name: 'DeadlinesMissed', value: 1 } as const] : []),
    );
  }
  return report;
}

/** For a node that was deleted in the middle of its drain. */
export function reportLoss(reason: DrainReason, deadline: number | undefined): DrainReport {
  return {
    drafts: draftNotifications({ reason }, 'failed', 'gone before it was drained', {}),
    measures: deadline === undefined ? [] : [{ name: 'DeadlinesMissed', value: 1 }],
  };
}

/** A node that goes with its pool is covered by the pool's notifications. */
function draftNotifications(
  { reason }: { reason: DrainReason },
  stage: NotificationDraft['stage'],
  text: string,
  { removal }: Pick<DrainRecord, 'removal'>,
): NotificationDraft[] {
  if (!isRemovalReason(reason)) return [{ work: 'interruption', stage, text }];
  if (reason === 'scale-down' || reason === 'consolidation') return [{ work: 'scaling', stage, text }];
  if (reason === 'repair') return [{ work: 'repair', stage, text }];
  return removal?.isRequested ? [{ work: 'decommission', stage, text }] : [];
}
