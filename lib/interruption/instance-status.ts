// The interruptions that no event tells of: a failed status check, and maintenance whose notice was missed.

import { readDeploymentState } from '../cluster/formats/deployment-state.ts';
import { findRecord } from '../cluster/formats/drain-record.ts';
import { closesCause, type InterruptionEvent } from '../cluster/formats/interruption-event.ts';
import type { Node } from '../cluster/node.ts';
import { describeReadFailure } from '../cluster/read-failure.ts';
import type { ClusterSnapshot } from '../cluster/snapshot.ts';
import type { ClusterConfig } from '../config/schema.ts';
import type { InterruptingEvent } from '../drain/causes.ts';
import { toDrainSubject } from '../drain/subjects.ts';
import { type Blocker, hold } from '../planner/blocker.ts';
import { type Entry, toEntry } from '../planner/plan.ts';
import { compareBy, groupBy } from '../primitives/collections.ts';
import { ignoreUnreadable } from '../primitives/errors.ts';
import { formatTime } from '../primitives/time.ts';
import { findPoolName } from '../providers/kinds.ts';
import { findPolicy } from './policy.ts';
import { reviewScheduled } from './scheduled-events.ts';
import { createCheckReview } from './status-checks.ts';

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
  const before = ignoreUnreadable(readDeploymentState(snapshot.stored?.state))?.noticed ?? [];
  if (failure)
    return {
      events: [],
      holds: [toEntry({ cluster: config.id }, describeReadFailure(failure), 'held')],
      noticed: before,
    };

  const scheduled = groupBy(scheduledEvents ?? [], ({ instanceId }) => instanceId);
  const reviewChecks = failedChecks && createCheckReview(failedChecks, snapshot, config, now);
  const findings = snapshot.nodes.flatMap((node) => {
    const { instanceId: id, compute } = node;
    if (id === undefined || compute !== 'ec2') return [];
    const causes = findRecord(node)?.causes ?? [];
    return [
      ...(reviewChecks?.(node, id) ?? []),
      ...reviewScheduled(scheduled.get(id) ?? [], causes, settings, now),
    ].map((finding) => ({ node, finding }));
  });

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
