// The nodes that are unhealthy by their conditions or by EC2's checks, whether or not anything is set to act on that.

import { describeCondition, findBadCondition } from '../cluster/conditions.ts';
import { findRecord } from '../cluster/formats/drain-record.ts';
import { describeFailedCheck } from '../cluster/instance-status.ts';
import type { StateNode } from '../cluster/state-node.ts';
import type { Entry } from '../planner/plan.ts';
import { REASONS, type Reason } from '../planner/reasons.ts';
import { groupBy } from '../primitives/collections.ts';
import { explainEntry } from './entries.ts';
import type { Evidence } from './explanation.ts';
import type { ShownPool } from './pools.ts';

export interface UnhealthyNode {
  node: string;
  instanceId: string | undefined;
  pool: string;
  faults: string[];
  /** Absent if nothing is set to act on it. */
  reason: Reason | undefined;
  why: string;
}

export function listFaults({ node, condition }: StateNode, { snapshot, cluster }: Evidence): string[] {
  const bad = condition === 'starting' ? undefined : findBadCondition(node, cluster.repair.conditions);
  const checks =
    snapshot.instanceStatus?.failedChecks?.filter(({ instanceId }) => instanceId === node.instanceId) ?? [];
  return [...(bad ? [describeCondition(bad)] : []), ...checks.map(describeFailedCheck)];
}

/** One that is cordoned for a drain is shown with that. */
export function listUnhealthy(evidence: Evidence, pools: ShownPool[], entries: Entry[]): UnhealthyNode[] {
  const byNode = groupBy(entries, ({ node }) => node);
  return pools.flatMap(({ name: pool, nodes }) =>
    nodes.flatMap((stateNode) => {
      const { node } = stateNode;
      const faults = findRecord(node)?.cordonedAt === undefined ? listFaults(stateNode, evidence) : [];
      if (faults.length === 0) return [];
      const own = byNode.get(node.name) ?? [];
      const said =
        own.find(({ action }) => action === 'cordon') ?? own.find(({ action }) => action === 'hold') ?? own[0];
      return {
        node: node.name,
        instanceId: node.instanceId,
        pool,
        faults,
        reason: said?.reason,
        why: explain(said, faults),
      };
    }),
  );
}

function explain(said: Entry | undefined, faults: string[]): string {
  if (!said) return 'Nothing is set to replace it';
  if (said.action === 'cordon') return `It goes, because ${REASONS[said.reason]}`;
  if (said.reason === 'status-check') return 'The policy is to notify';
  // The faults have just been named.
  const detail = faults.reduce((text, fault) => text?.replace(`${fault}; `, ''), said.detail);
  return `It stays, because ${explainEntry({ ...said, detail })}`;
}
