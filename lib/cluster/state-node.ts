import type { ClusterConfig } from '../config/schema.ts';
import { applyRecord } from '../drain/marks.ts';
import type { Blocker } from '../planner/blocker.ts';
import type { RemovalReason } from '../planner/reasons.ts';
import { compareBy, groupBy } from '../primitives/collections.ts';
import type { SimulatedNode } from '../scheduling/filters.ts';
import { type BadCondition, findBadCondition } from './conditions.ts';
import { indexExpectedResources } from './expected-resources.ts';
import { type DrainRecord, findRecord, keepsCordon, readRemovalReason } from './formats/drain-record.ts';
import { type Group, listCountedMembers, type Member, sumWeights } from './group.ts';
import { type Instance, isOff } from './instance.ts';
import type { Node } from './node.ts';
import { findTwins, findZone } from './node.ts';
import type { Pod } from './pod.ts';
import { indexPrices } from './prices.ts';
import { identifyMachine } from './products.ts';
import type { Resources } from './resources.ts';
import type { ClusterSnapshot } from './snapshot.ts';
import { reviewStartup, type Startup } from './startup.ts';
import { isDoomedByAnother, isStartupTaint } from './taints.ts';
import { computeUtilization, type Utilization } from './utilization.ts';
import { findNodeShift, reviewZonalShifts } from './zonal-shifts.ts';

/** A Node with all that is known about it. */
export interface StateNode extends Startup {
  node: Node;
  instance: Instance | undefined;
  group: Group | undefined;
  member: Member | undefined;
  record: DrainRecord | undefined;
  /** The pods that hold resources on it. */
  pods: Pod[];
  utilization: Utilization;
  attachLimits: Resources;
  /** For an hour, if that is known. */
  price: number | undefined;
  condition: 'usable' | 'starting' | 'unready' | 'leaving';
  /** What makes it unhealthy, where repair is on and it has had its time to start. */
  badCondition: BadCondition | undefined;
  /** Its zone is shifted away or, if it is not Ready, has only just come back. */
  shift: Blocker | undefined;
  /** Another Node that names the same instance. */
  twin: Node | undefined;
  /** Its pool is being decommissioned. */
  isRetiring?: boolean;
  /** The pods that it is going to hold once the drains that are planned have ended. */
  expectedPods?: Pod[] | undefined;
}

export function buildStateNodes(
  snapshot: ClusterSnapshot,
  config: ClusterConfig,
  now: number,
  prices = snapshot.scalingData?.prices,
): StateNode[] {
  const { scaling, repair } = config;
  const { attachLimits = [] } = snapshot.scalingData ?? {};
  const findPrice = indexPrices(prices, config);
  const pods = groupBy(
    snapshot.pods.filter(({ finished }) => !finished),
    ({ node, nominatedNode }) => node ?? nominatedNode,
  );
  const instances = new Map(snapshot.instances.map((instance) => [instance.id, instance]));
  const byInstance = groupBy(snapshot.nodes, ({ instanceId }) => instanceId);
  const limits = new Map(attachLimits.map(({ node, limits }) => [node, limits]));
  const memberships = new Map(
    snapshot.groups.flatMap((group) => {
      const counted = new Set(listCountedMembers(group));
      return group.members.map((member) => [member.id, { group, member, counts: counted.has(member) }]);
    }),
  );
  const listExpected = indexExpectedResources(snapshot);
  const shifts = reviewZonalShifts(snapshot, config, now);

  return snapshot.nodes.map((node) => {
    const { group, member, counts = true } = memberships.get(node.instanceId ?? '') ?? {};
    const [instance, record] = [instances.get(node.instanceId ?? ''), findRecord(node)];
    const isLeaving = !counts || isOff(instance) || keepsCordon(record?.phase) || isDoomedByAnother(node);
    const startedAt = Math.max(node.createdAt, instance?.launchedAt ?? 0);
    const own = (pods.get(node.name) ?? []).sort(compareBy(({ name }) => name));
    const startup = reviewStartup({ node, pods: own, startedAt, expected: listExpected(node) }, scaling, now);
    const machine = identifyMachine({ node, instance, member });
    const isStarting = startup.isNew && startup.lacks !== undefined;
    const isReady = node.kubelet === 'ready' && !node.taints.some((taint) => isStartupTaint(taint, scaling));
    return {
      node,
      instance,
      group,
      member,
      record,
      pods: own,
      utilization: computeUtilization(node.allocatable, own),
      attachLimits: limits.get(node.name) ?? {},
      price: machine && findPrice(machine),
      condition: (isLeaving && 'leaving') || (isStarting && 'starting') || (isReady ? 'usable' : 'unready'),
      ...startup,
      badCondition: repair.enabled && !isStarting ? findBadCondition(node, repair.conditions) : undefined,
      shift: findNodeShift(shifts, instance?.zone ?? member?.zone ?? findZone(node), isReady, config),
      twin: node.instanceId ? findTwins(node, byInstance.get(node.instanceId) ?? [])[0] : undefined,
    };
  });
}

/** The node as it is once its removal has begun, or has been cancelled. */
export function applyDrainRecord(stateNode: StateNode, record: DrainRecord | undefined): StateNode {
  const node = applyRecord(stateNode.node, record);
  const staying = node.kubelet === 'ready' ? 'usable' : 'unready';
  return { ...stateNode, node, record, condition: keepsCordon(record?.phase) ? 'leaving' : staying };
}

/** Whether it can be counted on for room now. A Fargate node is one pod's own. */
export function takesPods({ condition, node, isRetiring, shift }: StateNode): boolean {
  return condition === 'usable' && !isRetiring && !shift && !node.unschedulable && node.compute !== 'fargate';
}

/** The scheduler still uses an unhealthy node that is Ready, but no drain is to count on it. */
export function takesEvictedPods(stateNode: StateNode): boolean {
  return takesPods(stateNode) && !stateNode.badCondition;
}

export function isDueForRepair({ badCondition }: StateNode, now: number): boolean {
  return badCondition !== undefined && now >= badCondition.dueAt;
}

/** What some nodes count for in their groups' sizes. */
export function weighNodes(stateNodes: Pick<StateNode, 'member'>[]): number {
  return sumWeights(stateNodes.map(({ member }) => member));
}

export function listExpectedPods({ pods, expectedPods = pods }: StateNode): Pod[] {
  return expectedPods;
}

/** Why Poolkeeper is removing it, for as long as its machine is up. */
export function findRemovalReason({ record, instance, member }: StateNode): RemovalReason | undefined {
  const isUp = !isOff(instance) && instance?.state !== 'going-down' && !member?.lifecycle.startsWith('Terminat');
  return isUp ? readRemovalReason(record) : undefined;
}

export function toSimulatedNode({
  node: { name, labels, taints, unschedulable, allocatable },
  attachLimits,
}: StateNode): SimulatedNode {
  return { name, labels, taints, unschedulable, allocatable, attachLimits };
}
