// The interruptions that no event tells of: a failed status check, and maintenance whose notice was missed.

import { readDeploymentState } from '../cluster/formats/deployment-state.ts';
import { type Cause, findRecord } from '../cluster/formats/drain-record.ts';
import { closesCause, type InterruptionEvent } from '../cluster/formats/interruption-event.ts';
import { describeFailedCheck, type FailedCheck, type ScheduledEvent } from '../cluster/instance-status.ts';
import { findZone, type Node } from '../cluster/node.ts';
import { describeReadFailure } from '../cluster/read-failure.ts';
import type { ClusterSnapshot } from '../cluster/snapshot.ts';
import { findShift, reviewZonalShifts, toShiftBlocker } from '../cluster/zonal-shifts.ts';
import type { ClusterConfig, Interruptions } from '../config/schema.ts';
import { findShiftMark } from '../disruption/blockers.ts';
import type { InterruptingEvent } from '../drain/causes.ts';
import { toDrainSubject } from '../drain/subjects.ts';
import { type Blocker, hold } from '../planner/blocker.ts';
import { type Entry, toEntry } from '../planner/plan.ts';
import { compareBy, groupBy } from '../primitives/collections.ts';
import { InputError } from '../primitives/errors.ts';
import { formatTime } from '../primitives/time.ts';
import { findPoolName } from '../providers/kinds.ts';
import { takesMachineDown } from './events/health.ts';
import { findPolicy } from './policy.ts';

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

type Finding = InterruptingEvent | Blocker;

export function reviewInstanceStatus(snapshot: ClusterSnapshot, config: ClusterConfig, now: number): StatusReview {
  const { interruptions: settings } = config;
  const { failedChecks, scheduledEvents, failure } = snapshot.instanceStatus ?? {};
  const checks = groupBy(failedChecks ?? [], ({ instanceId }) => instanceId);
  const scheduled = groupBy(scheduledEvents ?? [], ({ instanceId }) => instanceId);
  const { active } = reviewZonalShifts(snapshot, config, now);
  const findings = snapshot.nodes.flatMap((node) => {
    const { instanceId: id, compute } = node;
    if (id === undefined || compute !== 'ec2') return [];
    const causes = findRecord(node)?.causes ?? [];
    const shift = findShift(active, findZone(node));
    const blocker = shift ? toShiftBlocker(shift) : findShiftMark(node);
    return [
      ...(failedChecks ? reviewChecks(id, checks.get(id) ?? [], { causes, blocker }, settings, now) : []),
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

/** Passes keep the cause alive while the check fails, and end it once that passes or its zone is shifted away. */
function reviewChecks(
  instanceId: string,
  checks: FailedCheck[],
  { causes, blocker }: { causes: Cause[]; blocker: Blocker | undefined },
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
  if (now < dueAt) return [hold('waiting-for-start', `${detail}; it counts from ${formatTime(dueAt)}`)];
  if (blocker && policy !== 'notify') return [...closing, blocker];
  return expiresAt - now > settings.undoAfter / 2 ? [] : [{ reason, instanceId, time: first.since, detail }];
}

/** Health and EC2 give one event different ids, so it is known by when it starts. */
function reviewScheduled(events: ScheduledEvent[], causes: Cause[], settings: Interruptions, now: number): Finding[] {
  const reason = 'scheduled-maintenance';
  if (findPolicy(reason, settings) === 'ignore') return [];
  const standing = causes.filter((cause) => cause.reason === reason && now < cause.expiresAt);
  return events.flatMap(({ instanceId, id, code, start, end, closed }): Finding | [] => {
    const known = standing.find(({ startAt }) => startAt === start - settings.maintenanceLead);
    const event = { reason, instanceId, time: now, detail: `${code} from ${formatTime(start)}` } as const;
    if (closed) {
      const hasSuccessor = events.some((other) => !other.closed && other.start === start);
      const key = (standing.find((cause) => cause.key === id) ?? (hasSuccessor ? undefined : known))?.key;
      return key === undefined ? [] : { ...event, maintenance: { id: key, start, end, closed } };
    }
    if (known || now >= Math.max(start, end ?? start) + settings.undoAfter) return [];
    return { ...event, deadline: takesMachineDown(code) ? start : undefined, maintenance: { id, start, end, closed } };
  });
}
