import { findRecord } from '../cluster/formats/drain-record.ts';
import type { Node } from '../cluster/node.ts';
import { identifyMachine } from '../cluster/products.ts';
import type { Entry } from '../planner/plan.ts';
import { REASONS, type Reason } from '../planner/reasons.ts';
import { compareBy, groupBy } from '../primitives/collections.ts';
import { formatTime } from '../primitives/time.ts';
import { explainEntry } from './entries.ts';
import { explainUntouched } from './explain-node.ts';
import { measureRequests, type ShownPool } from './pools.ts';

export interface NodeStatus {
  name: string;
  instanceId: string | undefined;
  pool: string;
  instanceType: string | undefined;
  capacityType: string | undefined;
  zone: string | undefined;
  createdAt: string;
  ready: boolean;
  /** Shares of what it offers. */
  requested: { cpu: number; memory: number };
  hourly: number | undefined;
  /** It is being drained, or the next pass begins that. */
  isGoing: boolean;
  /** Absent if nothing asks for it to go, and so nothing keeps it. */
  reason: Reason | undefined;
  why: string;
}

/** Every node, pool by pool and the oldest first, given what a pass would do. */
export function summarizeNodes(pools: ShownPool[], entries: Entry[]): NodeStatus[] {
  const byNode = groupBy(entries, ({ node }) => node);
  return pools.flatMap(({ name: pool, nodes }) => {
    const ofPool = byNode.get(undefined)?.filter((entry) => entry.pool === pool && !entry.signal) ?? [];
    return nodes.toSorted(compareBy(({ node }) => node.createdAt)).map((stateNode) => {
      const { node } = stateNode;
      const machine = identifyMachine(stateNode);
      return {
        name: node.name,
        instanceId: node.instanceId,
        pool,
        instanceType: machine?.instanceType,
        capacityType: machine?.capacityType,
        zone: machine?.zone || undefined,
        createdAt: formatTime(node.createdAt),
        ready: node.kubelet === 'ready',
        requested: measureRequests([stateNode]),
        hourly: stateNode.price,
        ...explainFate(node, byNode.get(node.name) ?? [], ofPool),
      };
    });
  });
}

function explainFate(node: Node, own: Entry[], ofPool: Entry[]): Pick<NodeStatus, 'isGoing' | 'reason' | 'why'> {
  const reason = findRecord(node)?.causes[0]?.reason ?? own.find(({ action }) => action === 'cordon')?.reason;
  if (reason) return { isGoing: true, reason, why: REASONS[reason] };
  const said = own.find(({ action }) => action === 'hold') ?? own[0] ?? findPoolStop(ofPool);
  if (!said) return { isGoing: false, reason: undefined, why: explainUntouched(node, ofPool) };
  const pod = said.node && said.target ? `${said.target}: ` : '';
  return { isGoing: false, reason: said.reason, why: `${pod}${explainEntry(said)}` };
}

/** What keeps every node of a pool, which then have no lines of their own. */
function findPoolStop(ofPool: Entry[]): Entry | undefined {
  const stops: Reason[] = ['paused', 'freeze-window', 'pool-busy', 'cluster-autoscaler', 'pool-not-understood'];
  return ofPool.find(({ reason }) => stops.includes(reason));
}
