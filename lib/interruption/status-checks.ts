// What a failed status check leads to. Passes keep its cause alive, and end it once the check passes or something holds it.

import { findRecord } from '../cluster/formats/drain-record.ts';
import { findMember, type Group } from '../cluster/group.ts';
import { describeFailedCheck, type FailedCheck } from '../cluster/instance-status.ts';
import { findZone, type Node } from '../cluster/node.ts';
import { findOutage } from '../cluster/outage.ts';
import type { ClusterSnapshot } from '../cluster/snapshot.ts';
import { findShift, reviewZonalShifts, toShiftBlocker } from '../cluster/zonal-shifts.ts';
import type { ClusterConfig } from '../config/schema.ts';
import { findShiftMark } from '../disruption/blockers.ts';
import type { InterruptingEvent } from '../drain/causes.ts';
import { type Blocker, block, hold } from '../planner/blocker.ts';
import { compareBy, groupBy, remember } from '../primitives/collections.ts';
import { formatTime, HOUR } from '../primitives/time.ts';
import { findPolicy } from './policy.ts';

/** A machine that fails this soon after it has joined was most likely launched broken. */
const EARLY = HOUR;

const reason = 'status-check';

export function createCheckReview(
  failedChecks: FailedCheck[],
  snapshot: ClusterSnapshot,
  config: ClusterConfig,
  now: number,
): (node: Node, instanceId: string) => (InterruptingEvent | Blocker)[] {
  const { statusCheckAfter, undoAfter } = config.interruptions;
  const { nodes, groups } = snapshot;
  const policy = findPolicy(reason, config.interruptions);
  const checks = groupBy(failedChecks, ({ instanceId }) => instanceId);
  const { active: shifts } = reviewZonalShifts(snapshot, config, now);
  const hasFailedCheck = ({ instanceId = '' }: Node): boolean => checks.has(instanceId);
  const outages = new Map<Group | undefined, Blocker | undefined>();

  const findBlocker = (node: Node, check: FailedCheck): Blocker | undefined => {
    if (policy !== 'replace') {
      const shift = findShift(shifts, findZone(node));
      return shift ? toShiftBlocker(shift) : findShiftMark(node);
    }
    const group = groups.find((each) => findMember(each, check.instanceId) || each.name === findRecord(node)?.group);
    return (
      remember(outages, group, () => findOutage({ nodes, group, shifts, hasFailedCheck }, config, now)) ??
      (check.since < node.createdAt + EARLY ? block('new-node-unhealthy', describeFailedCheck(check)) : undefined)
    );
  };

  return (node, instanceId) => {
    const { expiresAt = 0 } = findRecord(node)?.causes.find((cause) => cause.reason === reason) ?? {};
    const closing: InterruptingEvent[] = now < expiresAt ? [{ reason, instanceId, time: now, isOver: true }] : [];
    const [first] = (checks.get(instanceId) ?? []).toSorted(compareBy(({ since }) => since));
    if (!first || policy === 'ignore') return closing;

    const [detail, dueAt] = [describeFailedCheck(first), first.since + statusCheckAfter];
    if (now < dueAt) return [hold('node-unhealthy', `${detail}; it counts from ${formatTime(dueAt)}`)];
    const blocker = policy === 'notify' ? undefined : findBlocker(node, first);
    if (blocker) return [...closing, blocker];
    return expiresAt - now > undoAfter / 2 ? [] : [{ reason, instanceId, time: first.since, detail }];
  };
}
