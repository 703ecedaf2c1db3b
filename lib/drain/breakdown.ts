// How the drain of a broken machine differs: a dead one is not waited for, and none goes during an outage.

import { type DrainRecord, isDetachingRemoval } from '../cluster/formats/drain-record.ts';
import { isLongSilent, type Node } from '../cluster/node.ts';
import { findOutage, isBreakdown } from '../cluster/outage.ts';
import { listKnownShifts } from '../cluster/zonal-shifts.ts';
import type { ClusterConfig } from '../config/schema.ts';
import type { Blocker } from '../planner/blocker.ts';
import { findDrainStatus } from './status.ts';
import type { NodeView } from './view.ts';

/**
 * Whether the machine is broken, and its kubelet will never stop a pod. Its pods serve nobody, so no budget is kept by
 * waiting, and only the machine's end frees their names and volumes.
 */
export function isEndedUndrained(node: Node, { causes, removal, replacement }: DrainRecord, now: number): boolean {
  const isLeavingPool = removal !== undefined || replacement?.method === 'detach';
  return isLeavingPool && isLongSilent(node, now) && causes.some(isBreakdown);
}

/** A pass calls a repair off in an outage. That is too late for a detached node, and too little to overrule budgets on. */
export function heedsOutage(node: Node, record: DrainRecord, now: number): boolean {
  const started = findDrainStatus(record, now).draining.filter(({ startAt = 0 }) => startAt <= now);
  const isLeftToPasses = isRetractableRepair(record) && !isEndedUndrained(node, record, now);
  return started.length > 0 && started.every(isBreakdown) && !isLeftToPasses;
}

export function findOutageWait(
  view: NodeView,
  record: DrainRecord,
  cluster: ClusterConfig,
  now: number,
): Blocker | undefined {
  const { node, group } = view;
  if (!heedsOutage(node, record, now)) return undefined;
  // It may be a failed replacement, which has to go although it adds to the unhealthy.
  const nodes = isRetractableRepair(record) ? view.nodes.filter(({ name }) => name !== node.name) : view.nodes;
  return findOutage({ nodes, group, shifts: listKnownShifts(view, now) }, cluster, now);
}

function isRetractableRepair(record: DrainRecord): boolean {
  return record.removal !== undefined && !isDetachingRemoval(record);
}
