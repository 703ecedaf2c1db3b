import { findRecord, readRemovalReason } from '../cluster/formats/drain-record.ts';
import { isReleased } from '../cluster/formats/pause.ts';
import type { Sightings } from '../cluster/formats/sightings.ts';
import type { ClusterSnapshot } from '../cluster/snapshot.ts';
import type { ClusterConfig } from '../config/schema.ts';
import { isAbandoned } from '../disruption/ownership.ts';
import type { Entry } from '../planner/plan.ts';
import { toEntry, toPreviewStatus } from '../planner/plan.ts';
import { decideDetached } from './detached.ts';
import { reviewGroup } from './groups.ts';
import { reviewNode } from './nodes.ts';
import type { CleanupAction } from './review.ts';
import { reviewState } from './state.ts';
import { decideUnattached } from './unattached.ts';

// What is left of earlier work when a setting is taken away or the mode changes. It is undone, or shown as blocked.

export interface Cleanup {
  actions: CleanupAction[];
  /** The detached instances to remember as having no Node. */
  sightings: Sightings | undefined;
}

export function decideCleanup(snapshot: ClusterSnapshot, cluster: ClusterConfig, now: number): Cleanup {
  if (isReleased(snapshot.pauses)) return { actions: [], sightings: undefined };
  const { actions, sightings } = decideDetached(snapshot, cluster, now);
  const isDecommissioning =
    cluster.mode === 'enforce' &&
    snapshot.nodes
      .map(findRecord)
      .some((record) => readRemovalReason(record) === 'decommission' && !isAbandoned(record, now));
  const { isShared = false, ownGroups = [] } = snapshot.stored ?? {};
  const ownMembers = snapshot.groups.filter(({ name }) => ownGroups.includes(name)).flatMap(({ members }) => members);
  const own = new Set<string | undefined>(ownMembers.map(({ id }) => id));
  const review = { cluster, isDecommissioning, now };
  const all = [
    ...actions,
    ...snapshot.nodes.flatMap((node) => reviewNode(node, isShared && !own.has(node.instanceId), review)),
    ...snapshot.groups.flatMap((group) => reviewGroup(group, snapshot, review)),
    ...(snapshot.stored ? reviewState(snapshot.stored, review) : []),
  ];
  return { actions: all.map((each) => ({ ...each, subject: { cluster: cluster.id, ...each.subject } })), sightings };
}

export function previewCleanup(snapshot: ClusterSnapshot, cluster: ClusterConfig, now: number): Entry[] {
  const { actions } = decideCleanup(snapshot, cluster, now);
  return [...actions, ...decideUnattached(snapshot, cluster, now)].map(({ subject, action }) =>
    toEntry(subject, action, toPreviewStatus(cluster)),
  );
}
