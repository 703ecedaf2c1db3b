import type { RepairPolicy } from '../config/repair.ts';
import type { ClusterSettings } from '../config/schema.ts';
import { repairs } from '../config/settings.ts';
import { compareBy } from '../primitives/collections.ts';
import { formatTime } from '../primitives/time.ts';
import type { Node, NodeCondition } from './node.ts';

const READY: Record<Node['kubelet'], string> = { ready: 'True', unready: 'False', silent: 'Unknown' };

export interface BadCondition extends NodeCondition {
  /** When it has been tolerated for long enough. Never, if it does not say when it began. */
  dueAt: number;
}

/** Of the conditions that make the node unhealthy, the one that is tolerated the least further. */
export function findBadCondition(node: Node, policies: RepairPolicy[]): BadCondition | undefined {
  const all = [{ type: 'Ready', status: READY[node.kubelet], since: node.kubeletSince }, ...(node.conditions ?? [])];
  const bad = all.flatMap((condition) => {
    const policy = policies.find(
      ({ type, statuses }) => type === condition.type && statuses.includes(condition.status),
    );
    return policy ? { ...condition, dueAt: (condition.since ?? Number.POSITIVE_INFINITY) + policy.after } : [];
  });
  return bad.sort(compareBy(({ dueAt }) => dueAt))[0];
}

export function needsRepair(node: Node, config: ClusterSettings): boolean {
  return repairs(config) && node.compute === 'ec2' && findBadCondition(node, config.repair.conditions) !== undefined;
}

export function describeCondition({ type, status, since }: NodeCondition): string {
  return since === undefined ? `${type} is ${status}` : `${type} has been ${status} since ${formatTime(since)}`;
}
