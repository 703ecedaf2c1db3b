// Which zones a cluster does without, and which it is taking back.
// https://docs.aws.amazon.com/eks/latest/userguide/zone-shift.html

import type { ClusterConfig } from '../config/schema.ts';
import { type Blocker, hold, markBlocked } from '../planner/blocker.ts';
import { compareBy, listDistinct } from '../primitives/collections.ts';
import { ignoreUnreadable } from '../primitives/errors.ts';
import { formatTime, isAhead } from '../primitives/time.ts';
import { readDeploymentState } from './formats/deployment-state.ts';
import { isInForce, listPauses, type Pause } from './formats/pause.ts';
import type { ZonalShift } from './formats/zonal-shift.ts';
import { findZone } from './node.ts';
import type { ClusterSnapshot } from './snapshot.ts';
import { findShiftTaint } from './taints.ts';

export const SHIFT_SOURCES: Record<ZonalShift['source'], string> = {
  manual: 'a manual shift',
  autoshift: 'an autoshift',
  'practice-run': 'a practice run',
  taint: "the taint on the zone's nodes",
  pause: 'a pause',
};

export type EndedShift = ZonalShift & { endedAt: number };

/** Each zone is in at most one of the two, and they are in the order of their names. */
export interface ZonalShifts {
  active: ZonalShift[];
  /** Those that ended less than `zonalShift.recovery` ago. */
  ended: EndedShift[];
}

export function reviewZonalShifts(snapshot: ClusterSnapshot, config: ClusterConfig, now: number): ZonalShifts {
  const stored = readStoredShifts(snapshot.stored?.state);
  const standing = stored.filter(({ endedAt }) => endedAt === undefined);
  const found = [...listAwsShifts(snapshot, standing, now), ...listPausedZones(snapshot.pauses, now)].filter((shift) =>
    isInForce(shift, now),
  );
  const active = found.filter(({ zone }, index) => found.findIndex((each) => each.zone === zone) === index);
  const ended = stored
    .filter(({ zone }) => !findShift(active, zone))
    .map((shift) => ({ ...shift, endedAt: shift.endedAt ?? Math.min(now, shift.until ?? now) }))
    .filter(({ endedAt }) => now < endedAt + config.zonalShift.recovery && !isAhead(endedAt, now));
  const byZone = compareBy<ZonalShift>(({ zone }) => zone);
  return { active: active.sort(byZone), ended: ended.sort(byZone) };
}

/** A shift that cannot be read is not over. Without the right to ask, though, its end would never be seen. */
function listAwsShifts({ zonalShifts, nodes }: ClusterSnapshot, standing: ZonalShift[], now: number): ZonalShift[] {
  const { shifts = [], failure } = zonalShifts ?? {};
  if (!failure) return shifts;
  const remembered = failure.isDenied ? [] : standing.filter(({ source }) => source !== 'pause' && source !== 'taint');
  const tainted = listDistinct(nodes.filter(findShiftTaint).map(findZone)).map(
    (zone): ZonalShift => ({ zone, source: 'taint', since: findShift(standing, zone)?.since ?? now }),
  );
  return [...remembered, ...tainted];
}

function listPausedZones(pauses: Pause[] | undefined, now: number): ZonalShift[] {
  return listPauses(pauses, 'zone', {}, now).flatMap(({ zone, since, until }) =>
    zone === undefined ? [] : { zone, source: 'pause', since, until },
  );
}

export function findShift<Shift extends ZonalShift>(shifts: Shift[], zone: string | undefined): Shift | undefined {
  return shifts.find((each) => each.zone === zone);
}

/** A node that its zone took down gets the recovery to come back in. */
export function findNodeShift(
  { active, ended }: ZonalShifts,
  zone: string | undefined,
  isReady: boolean,
  config: ClusterConfig,
): Blocker | undefined {
  const [shift, past] = [findShift(active, zone), isReady ? undefined : findShift(ended, zone)];
  return shift ? toShiftBlocker(shift) : past && toRecoveryBlocker(past, config);
}

/** For a step, which does not ask ARC, and is given what the last pass has stored. */
export function listKnownShifts(
  { zonalShifts, pauses }: Pick<ClusterSnapshot, 'zonalShifts' | 'pauses'>,
  now: number,
): ZonalShift[] {
  return [...(zonalShifts?.shifts ?? []), ...listPausedZones(pauses, now)].filter((shift) => isInForce(shift, now));
}

/** Those of a stored state that came from AWS and had not ended. */
export function recallAwsShifts(state: string | undefined): ZonalShift[] {
  return readStoredShifts(state).filter(({ source, endedAt }) => source !== 'pause' && endedAt === undefined);
}

function readStoredShifts(text: string | undefined): ZonalShift[] {
  return ignoreUnreadable(readDeploymentState(text))?.zonalShifts ?? [];
}

export function describeShift({ zone, source, until }: ZonalShift): string {
  return `${zone}, by ${SHIFT_SOURCES[source]}${until === undefined ? '' : ` until ${formatTime(until)}`}`;
}

/** What waits for a shift needs nobody, since AWS or an operator ends that. */
export function toShiftBlocker(shift: ZonalShift): Blocker {
  return markBlocked(hold('zonal-shift', describeShift(shift)), false);
}

export function toRecoveryBlocker({ zone, endedAt }: EndedShift, { zonalShift }: ClusterConfig): Blocker {
  return markBlocked(hold('zone-recovering', `${zone}, until ${formatTime(endedAt + zonalShift.recovery)}`), false);
}
