// Where kube-scheduler's default profile puts a pod, of the nodes that it fits. It prefers the emptiest, so it breaks up
// the room that a tight packing counts on.
// https://github.com/kubernetes/kubernetes/blob/release-1.34/pkg/scheduler/framework/plugins/noderesources/least_allocated.go
// https://github.com/kubernetes/kubernetes/blob/release-1.34/pkg/scheduler/framework/plugins/noderesources/balanced_allocation.go
// https://github.com/kubernetes/kubernetes/blob/release-1.34/pkg/scheduler/framework/plugins/podtopologyspread/scoring.go

import type { Pod } from '../cluster/pod.ts';
import { Random } from '../primitives/random.ts';
import type { NodeInfo } from '../scheduling/node-info.ts';
import type { Allowance } from '../scheduling/search-budget.ts';
import { COMPARISONS_PER_STEP } from '../scheduling/search-budget.ts';
import type { PodGroup, PodGroups, Vector } from './pod-groups.ts';
import { addVector, hasRoom } from './pod-groups.ts';

/** The controllers whose pods are spread by default, with a skew of 3 over hosts and of 5 over zones. */
const SPREAD_CONTROLLERS = new Set(['ReplicaSet', 'ReplicationController', 'StatefulSet']);
const DEFAULT_SKEWS = 3 - 1 + (5 - 1);
const SPREAD_WEIGHT = 2;
/** Scores are whole percentages, and a tie is broken by chance. */
const NOISE = 0.015;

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
  /** For each group, the last turn in which it found no room. */
  readonly #failedIn: number[];
  #turn = 0;
  #random = new Random();
  /** Kept from pod to pod, since this is the innermost loop of every search. */
  readonly #feasible: ModelNode[] = [];
  readonly #zoneWeight: number;

  constructor(
    private readonly groups: PodGroups,
    zones: number,
    private readonly allowance: Allowance,
  ) {
    this.#failedIn = groups.all.map(() => 0);
    this.#zoneWeight = Math.log(zones + 2);
    this.#isSpread = groups.all.map(
      ({ pods: [{ controller = '', requirements }] }) =>
        SPREAD_CONTROLLERS.has(controller) && requirements.spread.length === 0,
    );
  }

  /** Returns the pods that find no place. One pod can make a place right for an earlier one, which is then tried again. */
  schedule(queue: QueuedPod[], nodes: ModelNode[]): QueuedPod[] {
    const left: QueuedPod[] = [];
    this.#turn += 1;
    for (const queued of queue) {
      const { index, dependsOnPods } = queued.group;
      if (this.#failedIn[index] !== this.#turn && this.#scheduleOne(queued, nodes)) continue;
      if (!dependsOnPods) this.#failedIn[index] = this.#turn;
      left.push(queued);
    }
    this.allowance.spend(4 + queue.length / 2);
    const mayChange = left.length < queue.length && left.some(({ group }) => group.dependsOnPods);
    return mayChange ? this.schedule(left, nodes) : left;
  }

  /** Runs some scheduling and undoes it. A trial of one number breaks its ties in the same way each time. */
  runTrial<Result>(trial: number, run: () => Result): Result {
    this.#random = new Random(trial);
    const result = this.groups.simulator.fork(run);
    for (const { group, node } of this.#placements.splice(0)) count(group, node, -1);
    return result;
  }

  #scheduleOne({ pod, group }: QueuedPod, nodes: ModelNode[]): boolean {
    const { simulator } = this.groups;
    const { index, requests, dependsOnPods } = group;
    const findRefusal = dependsOnPods ? simulator.judge(pod) : undefined;
    let found = 0;
    for (const node of nodes) {
      if (!hasRoom(node.free, requests) || !node.takes[index] || (node.nodeInfo && findRefusal?.(node.nodeInfo)))
        continue;
      this.#feasible[found] = node;
      found += 1;
    }
    this.allowance.spend(
      4 + nodes.length / 2 + found + (dependsOnPods ? COMPARISONS_PER_STEP * (0.5 + found / 16) : 0),
    );
    const node = found > 1 ? this.#findBest(group, found) : this.#feasible[0];
    if (!node || found === 0) return false;
    if (dependsOnPods && node.nodeInfo) simulator.place(pod, node.nodeInfo);
    count(group, node, 1);
    this.#placements.push({ group, node });
    return true;
  }

  #findBest({ index, requests }: PodGroup, found: number): ModelNode | undefined {
    const hostWeight = Math.log(found + 2);
    let mostCrowded = this.#isSpread[index] ? 0 : Number.POSITIVE_INFINITY;
    for (let place = 0; place < found; place += 1)
      mostCrowded = Math.max(mostCrowded, this.#measureCrowding(this.#feasible[place], index, hostWeight));

    let best: ModelNode | undefined;
    let highest = Number.NEGATIVE_INFINITY;
    for (let place = 0; place < found; place += 1) {
      const node = this.#feasible[place];
      const crowding = this.#measureCrowding(node, index, hostWeight) / mostCrowded;
      const score = node
        ? scoreResources(node, requests) - SPREAD_WEIGHT * crowding + NOISE * this.#random.next()
        : highest;
      if (score <= highest) continue;
      best = node;
      highest = score;
    }
    return best;
  }

  #measureCrowding(node: ModelNode | undefined, group: number, hostWeight: number): number {
    return (
      (node?.replicas[group] ?? 0) * hostWeight + (node?.zoneReplicas[group] ?? 0) * this.#zoneWeight + DEFAULT_SKEWS
    );
  }
}

/** One score is the mean free share of cpu and memory, and the other takes off half the gap between the two. */
function scoreResources({ free, allocatable }: ModelNode, requests: Vector): number {
  const cpu = ((free[0] ?? 0) - (requests[0] ?? 0)) / (allocatable[0] || 1);
  const memory = ((free[1] ?? 0) - (requests[1] ?? 0)) / (allocatable[1] || 1);
  return Math.min(cpu, memory);
}

function count({ index, requests }: PodGroup, node: ModelNode, change: 1 | -1): void {
  addVector(node.free, requests, -change);
  node.replicas[index] = (node.replicas[index] ?? 0) + change;
  node.zoneReplicas[index] = (node.zoneReplicas[index] ?? 0) + change;
}
