// Where kube-scheduler's default profile puts a pod, of the nodes that it fits. It prefers the emptiest, so it breaks up
// the room that a tight packing counts on.
// https://github.com/kubernetes/kubernetes/blob/release-1.34/pkg/scheduler/framework/plugins/noderesources/least_allocated.go
// https://github.com/kubernetes/kubernetes/blob/release-1.34/pkg/scheduler/framework/plugins/noderesources/balanced_allocation.go
// https://github.com/kubernetes/kubernetes/blob/release-1.34/pkg/scheduler/framework/plugins/podtopologyspread/scoring.go

import type { Pod } from '../cluster/pod.ts';
import type { NodeInfo } from '../scheduling/node-info.ts';
import type { Allowance } from '../scheduling/search-budget.ts';
import { COMPARISONS_PER_STEP } from '../scheduling/search-budget.ts';
import type { PodGroup, PodGroups, Vector } from './pod-groups.ts';
import { addVector, hasRoom } from './pod-groups.ts';

/** The controllers whose pods are spread by default, with a skew of 3 over hosts and of 5 over zones. */
const SPREAD_CONTROLLERS = new Set(['ReplicaSet', 'ReplicationController', 'StatefulSet']);
const DEFAULT_SKEWS = 3 - 1 + (5 - 1);
const SPREAD_WEIGHT = 2;

/** A node that pods can be sent to. */
export interface ModelNode {
  free: Vector;
  allocatable: Vector;
  takes: boolean[];
  /** How many pods of each group it has, and its zone has. */
  replicas: number[];
  zoneReplicas: number[];
  /** Set while the simulator is needed. */
  nodeInfo: NodeInfo | undefined;
}

export interface QueuedPod {
  pod: Pod;
  group: PodGroup;
}

export class SchedulerModel {
  readonly #placements: { group: PodGroup; node: ModelNode }[] = [];
  readonly #isSpread: boolean[];

  constructor(
    private readonly groups: PodGroups,
    private readonly zones: number,
    private readonly allowance: Allowance,
  ) {
    this.#isSpread = groups.all.map(
      ({ pods: [{ controller = '', requirements }] }) =>
        SPREAD_CONTROLLERS.has(controller) && requirements.spread.length === 0,
    );
  }

  /** Returns the pods that find no place. One pod can make a place right for an earlier one, which is then tried again. */
  schedule(queue: QueuedPod[], nodes: ModelNode[]): QueuedPod[] {
    const left = queue.filter((queued) => !this.#scheduleOne(queued, nodes));
    const mayChange = left.length < queue.length && left.some(({ group }) => group.dependsOnPods);
    return mayChange ? this.schedule(left, nodes) : left;
  }

  /** Takes off all the pods that it has placed. The simulator is undone by its own fork. */
  reset(): void {
    for (const { group, node } of this.#placements.splice(0)) count(group, node, -1);
  }

  #scheduleOne({ pod, group }: QueuedPod, nodes: ModelNode[]): boolean {
    const { simulator } = this.groups;
    const { index, requests, dependsOnPods } = group;
    let feasible = nodes.filter((node) => node.takes[index] && hasRoom(node.free, requests));
    this.allowance.spend(4 + nodes.length / 2 + feasible.length);
    if (dependsOnPods && feasible.length > 0) {
      this.allowance.spend(COMPARISONS_PER_STEP * (0.5 + feasible.length / 16));
      const findRefusal = simulator.judge(pod);
      feasible = feasible.filter(({ nodeInfo }) => nodeInfo && !findRefusal(nodeInfo));
    }
    const node = feasible.length > 1 ? this.#findBest(group, feasible) : feasible[0];
    if (!node) return false;
    if (dependsOnPods && node.nodeInfo) simulator.place(pod, node.nodeInfo);
    count(group, node, 1);
    this.#placements.push({ group, node });
    return true;
  }

  #findBest({ index, requests }: PodGroup, feasible: ModelNode[]): ModelNode | undefined {
    const [hostWeight, zoneWeight] = [Math.log(feasible.length + 2), Math.log(this.zones + 2)];
    const measureCrowding = ({ replicas, zoneReplicas }: ModelNode): number =>
      (replicas[index] ?? 0) * hostWeight + (zoneReplicas[index] ?? 0) * zoneWeight + DEFAULT_SKEWS;
    let mostCrowded = this.#isSpread[index] ? 0 : Number.POSITIVE_INFINITY;
    for (const node of feasible) mostCrowded = Math.max(mostCrowded, measureCrowding(node));

    let best: ModelNode | undefined;
    let highest = Number.NEGATIVE_INFINITY;
    for (const node of feasible) {
      const cpu = ((node.free[0] ?? 0) - (requests[0] ?? 0)) / (node.allocatable[0] || 1);
      const memory = ((node.free[1] ?? 0) - (requests[1] ?? 0)) / (node.allocatable[1] || 1);
      // The mean free share, less half the gap between the two shares.
      const score = Math.min(cpu, memory) - (SPREAD_WEIGHT * measureCrowding(node)) / mostCrowded;
      if (score <= highest) continue;
      best = node;
      highest = score;
    }
    return best;
  }
}

function count({ index, requests }: PodGroup, node: ModelNode, change: 1 | -1): void {
  addVector(node.free, requests, -change);
  node.replicas[index] = (node.replicas[index] ?? 0) + change;
  node.zoneReplicas[index] = (node.zoneReplicas[index] ?? 0) + change;
}
