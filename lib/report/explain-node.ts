import { sumCost } from '../cluster/cost.ts';
import { findRecord } from '../cluster/formats/drain-record.ts';
import type { Node } from '../cluster/node.ts';
import type { StateNode } from '../cluster/state-node.ts';
import { describeDeadline } from '../drain/causes.ts';
import type { Entry } from '../planner/plan.ts';
import { REASONS } from '../planner/reasons.ts';
import { formatTime } from '../primitives/time.ts';
import { findNodeRules } from '../providers/kinds.ts';
import { describeNodePrice, isConsolidation } from './cost.ts';
import { explainEntry } from './entries.ts';
import type { Evidence, Explainer } from './explanation.ts';
import { listShownPools } from './pools.ts';
import { listFaults } from './unhealthy.ts';

export function explainNode(wanted: string, evidence: Evidence, all: Entry[]): ReturnType<Explainer> {
  const { snapshot, cluster, now } = evidence;
  const node = snapshot.nodes.find(({ name, instanceId }) => name === wanted || instanceId === wanted);
  if (!node) {
    const entries = all.filter(({ instanceId }) => instanceId === wanted);
    return entries.length > 0 ? { name: wanted, facts: ['The instance has no Node.'], entries } : undefined;
  }
  const shown = listShownPools(snapshot, cluster, now).find(({ nodes }) => nodes.some((each) => each.node === node));
  const [pool, own] = [shown?.name, shown?.nodes.filter((each) => each.node === node) ?? []];
  const prices = snapshot.scalingData?.prices;
  const price = own.flatMap((each) =>
    prices || each.price !== undefined ? describeNodePrice(each, prices?.currency) : [],
  );
  const about = { name: node.name, cost: sumCost(own) };
  const entries = all.filter((entry) => entry.node === node.name);
  const causes = (findRecord(node)?.causes ?? []).map((cause) => {
    const { reason, since, eventId, detail } = cause;
    const details = [detail, `since ${formatTime(since)}`, eventId && `event ${eventId}`, describeDeadline(cause)];
    return `It is going, because ${REASONS[reason]} (${details.filter(Boolean).join(', ')}).`;
  });
  const [place, faults] = [
    `It is in the pool ${pool}, and is ${node.kubelet === 'ready' ? '' : 'not '}Ready${node.unschedulable ? ' and cordoned' : ''}.`,
    own.flatMap((each) => describeHealth(each, evidence)),
  ];
  const state = [place, ...faults];
  const isMoving = [...entries, ...(findRecord(node)?.causes ?? [])].some(({ reason }) => reason === 'consolidation');
  const moves = isMoving ? all.filter(isConsolidation) : [];
  if (causes.length + entries.length > 0)
    return { ...about, facts: [...state, ...causes, ...price], entries: [...entries, ...moves] };
  const ofPool = all.filter((entry) => entry.pool === pool && !entry.node && !entry.signal);
  return { ...about, facts: [...state, `It stays: ${explainUntouched(node, ofPool)}.`, ...price], entries: ofPool };
}

function describeHealth(stateNode: StateNode, evidence: Evidence): string[] {
  const faults = listFaults(stateNode, evidence);
  return [
    ...(faults.length > 0 ? [`It is unhealthy: ${faults.join('; ')}.`] : []),
    ...(stateNode.shift
      ? [`It is neither removed nor counted as room, because ${explainEntry(stateNode.shift)}.`]
      : []),
  ];
}

export function explainUntouched(node: Node, ofPool: Entry[]): string {
  if (node.compute !== 'ec2') return REASONS['node-not-managed'];
  const sizedBy = findNodeRules(node)?.sizedBy;
  if (sizedBy) return `no event interrupts it, and ${sizedBy} sizes its pool`;
  return ofPool.length > 0
    ? 'no event interrupts it, and it is still starting or its pool is not scaled down now'
    : 'no event interrupts it, and its pool is not scaled';
}
