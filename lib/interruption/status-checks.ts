// The interruptions that no event tells of: a failed status check, and maintenance whose notice was missed.

import { readDeploymentState } from '../cluster/formats/deployment-state.ts';
import { type Cause, findRecord } from '../cluster/formats/drain-record.ts';
import { closesCause, type InterruptionEvent } from '../cluster/formats/interruption-event.ts';
import { findMember, type Group } from '../cluster/group.ts';
import { describeFailedCheck, type FailedCheck } from '../cluster/instance-status.ts';
import { findZone, type Node } from '../cluster/node.ts';
import { findOutage } from '../cluster/outage.ts';
import { describeReadFailure } from '../cluster/read-failure.ts';
import type { ClusterSnapshot } from '../cluster/snapshot.ts';
import { findShift, reviewZonalShifts, toShiftBlocker } from '../cluster/zonal-shifts.ts';
import type { ClusterConfig, Interruptions } from '../config/schema.ts';
import { findShiftMark } from '../disruption/blockers.ts';
import type { InterruptingEvent } from '../drain/causes.ts';
import { toDrainSubject } from '../drain/subjects.ts';
import { type Blocker, block, hold } from '../planner/blocker.ts';
import { type Entry, toEntry } from '../planner/plan.ts';
import { compareBy, groupBy, remember } from '../primitives/collections.ts';
import { InputError } from '../primitives/errors.ts';
import { formatTime, HOUR } from '../primitives/time.ts';
import { findPoolName } from '../providers/kinds.ts';
import { findPolicy } from './policy.ts';
import { reviewScheduled } from './scheduled-events.ts';

/** Keeps the stored state small. Any more are told of once some of these are over. */
const MAX_NOTICED = 200;

export interface StatusReview {
  /** Those that intake has yet to see. */
  events: InterruptionEvent[];
  /** Why the others lead to nothing now, or why none could be read. */
  holds: Entry[];
  /** What has been told under the policy `notify`, once these events have. It leaves no mark on a Node. */
  noticed: string[];
}

/** A machine that fails this soon after it has joined was most likely launched broken. */
const EARLY = HOUR;

type Policy = ReturnType<typeof findPolicy>;
type Finding = InterruptingEvent | Blocker;

export function reviewInstanceStatus(snapshot: ClusterSnapshot, config: ClusterConfig, now: number): StatusReview {
  const { interruptions: settings } = config;
  const { failedChecks, scheduledEvents, failure } = snapshot.instanceStatus ?? {};
  const checks = groupBy(failedChecks ?? [], ({ instanceId }) => instanceId);
  const scheduled = groupBy(scheduledEvents ?? [], ({ instanceId }) => instanceId);
  const { active } = reviewZonalShifts(snapshot, config, now);
  const { nodes, groups } = snapshot;
  const hasFailedCheck = ({ instanceId = '' }: Node): boolean => checks.has(instanceId);
  const outages = new Map<Group | undefined, Blocker | undefined>();
  const findGroupOutage = (group: Group | undefined): Blocker | undefined =>
    remember(outages, group, () => findOutage({ nodes, group, shifts: active, hasFailedCheck }, config, now));
  const findings = nodes.flatMap((node) => {
    const { instanceId: id, compute } = node;
    if (id === undefined || compute !== 'ec2') return [];
    const record = findRecord(node);
    const causes = record?.causes ?? [];
    const findBlocker = (check: FailedCheck, policy: Policy): Blocker | undefined => {
      if (policy === 'replace')
        return (
          findGroupOutage(groups.find((each) => findMember(each, id) || each.name === record?.group)) ??
          findEarlyFailure(node, check)
        );
      const shift = findShift(active, findZone(node));
      return shift ? toShiftBlocker(shift) : findShiftMark(node);
    };
    return [
      ...(failedChecks ? reviewChecks(id, checks.get(id) ?? [], { causes, findBlocker }, settings, now) : []),
      ...reviewScheduled(scheduled.get(id) ?? [], causes, settings, now),
    ].map((finding) => ({ node, finding }));
  });

  const state = readDeploymentState(snapshot.stored?.state);
  const before = (state instanceof InputError ? undefined : state.noticed) ?? [];
  if (failure)
    return {
      events: [],
      holds: [toEntry({ cluster: config.id }, describeReadFailure(failure), 'held')],
      noticed: before,
    };
  const toNodeEntry = (node: Node, blocker: Blocker): Entry => {
    const instance = snapshot.instances.find(({ id }) => id === node.instanceId);
    return toEntry({ ...toDrainSubject(config, node), pool: findPoolName(config, instance, node) }, blocker, 'held');
  };
  const toKey = (finding: Finding): string | undefined =>
    'instanceId' in finding && !closesCause(finding) && findPolicy(finding.reason, settings) === 'notify'
      ? `${finding.instanceId} ${finding.reason} ${formatTime(finding.maintenance?.start ?? finding.time)}`
      : undefined;
  const noticed = [...new Set(findings.flatMap(({ finding }) => toKey(finding) ?? []))]
    .sort(compareBy((key) => !before.includes(key)))
    .slice(0, MAX_NOTICED);

  const review: StatusReview = { events: [], holds: [], noticed: noticed.toSorted() };
  for (const { node, finding } of findings) {
    const key = toKey(finding);
    if (!('instanceId' in finding)) review.holds.push(toNodeEntry(node, finding));
    else if (key === undefined || (noticed.includes(key) && !before.includes(key))) review.events.push(finding);
    else review.holds.push(toNodeEntry(node, hold(finding.reason, finding.detail)));
  }
  return review;
}

/** Passes keep the cause alive while the check fails, and end it once that passes or something holds it. */
function reviewChecks(
  instanceId: string,
  checks: FailedCheck[],
  { causes, findBlocker }: { causes: Cause[]; findBlocker(check: FailedCheck, policy: Policy): Blocker | undefined },
  settings: Interruptions,
  now: number,
): Finding[] {
  const reason = 'status-check';
  const { expiresAt = 0 } = causes.find((cause) => cause.reason === reason) ?? {};
  const closing: Finding[] = now < expiresAt ? [{ reason, instanceId, time: now, isOver: true }] : [];
  const [first] = checks.toSorted(compareBy(({ since }) => since));
  const policy = findPolicy(reason, settings);
  if (!first || policy === 'ignore') return closing;

  const [detail, dueAt] = [describeFailedCheck(first), first.since + settings.statusCheckAfter];
  if (now < dueAt) return [hold('node-unhealthy', `${detail}; it counts from ${formatTime(dueAt)}`)];
  const blocker = policy === 'notify' ? undefined : findBlocker(first, policy);
  if (blocker) return [...closing, blocker];
  return expiresAt - now > settings.undoAfter / 2 ? [] : [{ reason, instanceId, time: first.since, detail }];
}

function findEarlyFailure({ createdAt }: Node, check: FailedCheck): Blocker | undefined {
  return check.since < createdAt + EARLY ? block('new-node-unhealthy', describeFailedCheck(check)) : undefined;
}
