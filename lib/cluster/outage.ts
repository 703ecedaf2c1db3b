// When a node's fault is unlikely to be its own, so that replacing it would only feed the failure.

import type { ClusterConfig } from '../config/schema.ts';
import { type Blocker, block, hold } from '../planner/blocker.ts';
import { findBadCondition } from './conditions.ts';
import { type Cause, findRecord, keepsCordon } from './formats/drain-record.ts';
import type { ZonalShift } from './formats/zonal-shift.ts';
import { findMember, type Group } from './group.ts';
import type { Node } from './node.ts';
import { findShiftTaint } from './taints.ts';
import { toShiftBlocker } from './zonal-shifts.ts';

/** Whether the machine is to be replaced because it is broken, which nobody at AWS has asked for. */
export function isBreakdown({ reason, policy }: Cause): boolean {
  return reason === 'repair' || (reason === 'status-check' && policy === 'replace');
}

/** A zone that fails can make nodes in the others look unhealthy, and leaves no capacity to spare. */
export function findShiftGate(shifts: ZonalShift[], nodes: Node[]): Blocker | undefined {
  const tainted = nodes.find(findShiftTaint);
  return shifts.map(toShiftBlocker)[0] ?? (tainted && hold('zonal-shift', `${tainted.name} has the taint of one`));
}

/** As in Karpenter, the share is rounded up. So one node may always be unhealthy, and two of five may not. */
export function findMassFailure<Each>(
  places: { pool: Each[]; cluster: Each[] },
  isUnhealthy: (each: Each) => boolean,
  { repair: { maxUnhealthy } }: ClusterConfig,
): Blocker | undefined {
  for (const [place, all] of Object.entries(places)) {
    const { length } = all.filter(isUnhealthy);
    const most = 'nodes' in maxUnhealthy ? maxUnhealthy.nodes : Math.ceil((all.length * maxUnhealthy.percent) / 100);
    if (length > most) return block('too-many-unhealthy', `${length} of ${all.length} in the ${place}`);
  }
  return undefined;
}

interface Surroundings {
  nodes: Node[];
  group: Group | undefined;
  shifts: ZonalShift[];
  /** What is known of a node beyond its conditions. */
  hasFailedCheck?(node: Node): boolean;
}

/** Both gates, for one who has the Nodes and has not joined them into pools. */
export function findOutage(
  { nodes, group, shifts, hasFailedCheck }: Surroundings,
  config: ClusterConfig,
  now: number,
): Blocker | undefined {
  const cluster = nodes.filter((node) => {
    const { phase, causes = [] } = findRecord(node) ?? {};
    return node.compute === 'ec2' && (!keepsCordon(phase) || causes.some(isBreakdown));
  });
  const pool = cluster.filter(
    (node) => group && (findMember(group, node.instanceId ?? '') || findRecord(node)?.group === group.name),
  );
  const isUnhealthy = (node: Node): boolean => {
    const isStarting = node.kubelet === 'unready' && now < node.createdAt + config.scaling.launchTimeout;
    return hasFailedCheck?.(node) || (!isStarting && findBadCondition(node, config.repair.conditions) !== undefined);
  };
  return findShiftGate(shifts, nodes) ?? findMassFailure({ pool, cluster }, isUnhealthy, config);
}
