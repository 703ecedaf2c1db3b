import type { Scaling } from '../config/schema.ts';
import { applyRecord } from '../drain/marks.ts';
import type { RemovalReason } from '../planner/reasons.ts';
import { compareBy, groupBy } from '../primitives/collections.ts';
import { MINUTE } from '../primitives/time.ts';
import type { SimulatedNode } from '../scheduling/filters.ts';
import { type DrainRecord, findRecord, keepsCordon, readRemovalReason } from './formats/drain-record.ts';
import { type Group, listCountedMembers, type Member } from './group.ts';
import { readDeclared } from './group-tags.ts';
import { type Instance, isOff } from './instance.ts';
import type { Node } from './node.ts';
import { findTwins } from './node.ts';
import type { Pod } from './pod.ts';
import { countGpus, type Resources } from './resources.ts';
import type { ObservedPool } from './scaling-data.ts';
import type { ClusterSnapshot } from './snapshot.ts';
import { isDoomedByAnother, isStartupTaint } from './taints.ts';
import { computeUtilization, type Utilization } from './utilization.ts';

const ACCELERATOR_LABEL = 'k8s.amazonaws.com/accelerator';
/** A kubelet that has not been Ready since this soon after its start never was. */
const FIRST_REPORT = 2 * MINUTE;

/** A Node with all that is known about it. */
export interface StateNode {
  node: Node;
  instance: Instance | undefined;
  group: Group | undefined;
  member: Member | undefined;
  record: DrainRecord | undefined;
  /** The pods that hold resources on it. */
  pods: Pod[];
  utilization: Utilization;
  attachLimits: Resources;
  condition: 'usable' | 'starting' | 'unready' | 'leaving';
  /** Its instance may have been started again, from a warm pool, long after its Node was made. */
  startedAt: number;
  /** What it has yet to get, if it has never finished starting. */
  lacks: string | undefined;
  /** Another Node that names the same instance. */
  twin: Node | undefined;
  /** Its pool is being decommissioned. */
  isRetiring?: boolean;
  /** The pods that it is going to hold once the drains that are planned have ended. */
  expectedPods?: Pod[] | undefined;
}

export function buildStateNodes(snapshot: ClusterSnapshot, scaling: Scaling, now: number): StateNode[] {
  const { attachLimits = [], pools = [] } = snapshot.scalingData ?? {};
  const pods = groupBy(
    snapshot.pods.filter(({ finished }) => !finished),
    ({ node, nominatedNode }) => node ?? nominatedNode,
  );
  const instances = new Map(snapshot.instances.map((instance) => [instance.id, instance]));
  const byInstance = groupBy(snapshot.nodes, ({ instanceId }) => instanceId);
  const limits = new Map(attachLimits.map(({ node, limits }) => [node, limits]));
  const memberships = new Map(
    snapshot.groups.flatMap((group) => {
      const [counted, promised] = [new Set(listCountedMembers(group)), findPromised(group, pools)];
      return group.members.map((member) => [member.id, { group, member, promised, counts: counted.has(member) }]);
    }),
  );

  return snapshot.nodes.map((node) => {
    const {
      group,
      member,
      promised = { gpu: false, resources: [] },
      counts = true,
    } = memberships.get(node.instanceId ?? '') ?? {};
    const [instance, record] = [instances.get(node.instanceId ?? ''), findRecord(node)];
    const isLeaving = !counts || isOff(instance) || keepsCordon(record?.phase) || isDoomedByAnother(node);
    const startedAt = Math.max(node.createdAt, instance?.launchedAt ?? 0);
    const lacks = findLack(node, startedAt, promised, scaling);
    const isStarting = lacks !== undefined && now < startedAt + scaling.launchTimeout;
    const isReady = node.kubelet === 'ready' && !node.taints.some((taint) => isStartupTaint(taint, scaling));
    const own = (pods.get(node.name) ?? []).sort(compareBy(({ name }) => name));
    return {
      node,
      instance,
      group,
      member,
      record,
      pods: own,
      utilization: computeUtilization(node.allocatable, own),
      attachLimits: limits.get(node.name) ?? {},
      condition: (isLeaving && 'leaving') || (isStarting && 'starting') || (isReady ? 'usable' : 'unready'),
      startedAt,
      lacks,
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
export function takesPods({ condition, node, isRetiring }: StateNode): boolean {
  return condition === 'usable' && !isRetiring && !node.unschedulable && node.compute !== 'fargate';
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

/** What a device plugin is expected to add to a group's nodes. */
interface Promised {
  gpu: boolean;
  resources: string[];
}

function findPromised(group: Group, pools: ObservedPool[]): Promised {
  const types = pools.find((pool) => pool.group === group.name)?.launch?.types ?? [];
  const tagged = Object.entries(readDeclared(group).resources);
  return {
    gpu: types.length > 0 && types.every(({ hardware }) => countGpus(hardware) > 0),
    resources: tagged.filter(([name, amount]) => name.includes('/') && amount > 0).map(([name]) => name),
  };
}

function findLack(node: Node, startedAt: number, promised: Promised, scaling: Scaling): string | undefined {
  if (node.kubelet !== 'ready') return node.kubeletSince < startedAt + FIRST_REPORT ? 'is not Ready' : undefined;
  const taint = node.taints.find((each) => isStartupTaint(each, scaling));
  if (taint) return `still has the taint ${taint.key}`;
  // A plugin may offer a GPU in slices, under a name of its own.
  const hasGpu =
    countGpus(node.allocatable) > 0 ||
    Object.keys(node.allocatable).some((name) => /^nvidia\.com\/(mig|gpu\.)/.test(name));
  if ((promised.gpu || ACCELERATOR_LABEL in node.labels) && !hasGpu) return 'offers no GPU';
  const missing = promised.resources.find((name) => !node.allocatable[name]);
  return missing && `offers no ${missing}`;
}
