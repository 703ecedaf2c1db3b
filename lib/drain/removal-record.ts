// How a voluntary removal is written into a node's record, and taken out again.

import type { DrainRecord, Removal } from '../cluster/formats/drain-record.ts';
import { keepsCordon } from '../cluster/formats/drain-record.ts';
import type { Group } from '../cluster/group.ts';
import { findMember, findSize, weighMember } from '../cluster/group.ts';
import type { Pod } from '../cluster/pod.ts';
import { isPresent } from '../cluster/pod.ts';
import type { StateNode } from '../cluster/state-node.ts';
import type { RemovalReason } from '../planner/reasons.ts';
import { isRemovalReason } from '../planner/reasons.ts';
import { compareBy } from '../primitives/collections.ts';
import { MINUTE, SECOND } from '../primitives/time.ts';
import { isCommitted, NOT_EVICTING } from './causes.ts';
import { stampTimes } from './report.ts';
import { findDrainStatus } from './status.ts';

/** The scheduler may still bind a pod to a node that has just been cordoned, so the first step waits this long. */
const SETTLING = 5 * SECOND;
/** For volumes to detach and for the Lease, beyond what the pods may take. */
export const SLACK = 10 * MINUTE;

export interface RemovalTerms extends Pick<Removal, 'owner' | 'floor' | 'isRequested' | 'isRolledOnce' | 'keepsSize'> {
  reason: RemovalReason;
  /** How long each pod's eviction is expected to be refused for. */
  patience: number;
  detail?: string | undefined;
  detaches?: boolean | undefined;
}

/** The record with which a node's removal begins. */
export function beginRemoval(
  record: DrainRecord,
  pods: Pod[],
  { reason, patience, detail, detaches, ...limits }: RemovalTerms,
  now: number,
): DrainRecord {
  // A budget may let the pods go only one after another.
  const expiresAt = pods.reduce((sum, pod) => sum + pod.graceSeconds * SECOND + patience, now + SLACK);
  return {
    ...record,
    phase: 'draining',
    cordonedAt: now,
    step: record.step + 1,
    due: now + SETTLING,
    causes: [...record.causes, { reason, policy: 'remove', detail, since: now, expiresAt }],
    ...(detaches && { replacement: { method: 'detach' } }),
    removal: { ...limits, pods: pods.map(shortenUid) },
  };
}

/** What is left of a record when its removal is called off, if anything is. */
export function retractRemoval(record: DrainRecord, now: number): DrainRecord | undefined {
  const rest = dropRemoval(record);
  const { lead, phase } = findDrainStatus(rest, now);
  return lead && stampTimes({ ...rest, phase, step: record.step + 1, due: now, ...NOT_EVICTING }, now);
}

/** Whether the node is cordoned only to be removed, and can still be had back. */
export function isRetractable(record: DrainRecord, now: number): boolean {
  return record.removal !== undefined && !isCommitted(record) && !keepsCordon(retractRemoval(record, now)?.phase);
}

export function dropRemoval(record: DrainRecord): DrainRecord {
  const phase = record.phase === 'terminating' ? 'drained' : record.phase;
  const causes = record.causes.filter(({ reason }) => !isRemovalReason(reason));
  return { ...record, phase, causes, removal: undefined };
}

/** The nodes whose removal can still be cancelled, those with the most pods first. */
export function listRetractable(nodes: StateNode[], now: number): StateNode[] {
  return nodes
    .filter(({ record }) => record && isRetractable(record, now))
    .sort(compareBy(({ pods }) => -pods.filter(isPresent).length));
}

/** Enough to tell the pods of one node apart. */
export function shortenUid({ uid }: Pod): string {
  return uid.slice(0, 8);
}

/** Whether the group would be too small without the instance. */
export function isAtFloor(group: Group, instanceId: string, { floor }: Removal): boolean {
  return findSize(group) - weighMember(findMember(group, instanceId)) < Math.max(floor, group.min);
}
