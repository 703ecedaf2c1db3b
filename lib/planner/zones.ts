// What a pass says of zonal shifts, and what it remembers of them.

import type { NotificationDraft } from '../cluster/formats/notification.ts';
import type { ZonalShift } from '../cluster/formats/zonal-shift.ts';
import { describeReadFailure } from '../cluster/read-failure.ts';
import type { ClusterSnapshot } from '../cluster/snapshot.ts';
import {
  describeShift,
  findShift,
  reviewZonalShifts,
  toRecoveryBlocker,
  toShiftBlocker,
} from '../cluster/zonal-shifts.ts';
import type { ClusterConfig } from '../config/schema.ts';
import { type Entry, toEntry } from './plan.ts';

export function listZoneEntries(snapshot: ClusterSnapshot, config: ClusterConfig, now: number): Entry[] {
  const { active, ended } = reviewZonalShifts(snapshot, config, now);
  const failure = snapshot.zonalShifts?.failure;
  return [
    ...active.map(toShiftBlocker),
    ...ended.map((shift) => toRecoveryBlocker(shift, config)),
    ...(failure ? [describeReadFailure(failure)] : []),
  ].map((blocker) => toEntry({ cluster: config.id }, blocker, 'held'));
}

/** They are the changes of the stored shifts, which each happen once. */
export function draftZoneNotifications(before: ZonalShift[], after: ZonalShift[]): NotificationDraft[] {
  const listActive = (shifts: ZonalShift[]): ZonalShift[] => shifts.filter(({ endedAt }) => endedAt === undefined);
  const subtract = (all: ZonalShift[], others: ZonalShift[]): ZonalShift[] =>
    listActive(all).filter(({ zone }) => !findShift(listActive(others), zone));
  return [
    ...subtract(after, before).map(
      (shift): NotificationDraft => ({
        work: 'zone',
        stage: 'started',
        text: `shifted away from ${describeShift(shift)}`,
      }),
    ),
    ...subtract(before, after).map(
      ({ zone }): NotificationDraft => ({ work: 'zone', stage: 'finished', text: `${zone} is in use again` }),
    ),
  ];
}
