// Where kube-scheduler's default profile puts a pod, of the nodes that it fits. It prefers the emptiest, so it breaks up
// the room that a tight packing counts on.
// https://github.com/kubernetes/kubernetes/blob/release-1.34/pkg/scheduler/framework/plugins/noderesources/least_allocated.go
// https://github.com/kubernetes/kubernetes/blob/release-1.34/pkg/scheduler/framework/plugins/noderesources/balanced_allocation.go
// https://github.com/kubernetes/kubernetes/blob/release-1.34/pkg/scheduler/framework/plugins/podtopologyspread/scoring.go

import type { Pod } from '../cluster/pod.ts';
import { type Labels, ZONE_LABEL } from '../cluster/selector.ts';
import { listDistinct } from '../primitives/collections.ts';
import { Random } from '../primitives/random.ts';
import type { Allowance } from '../scheduling/search-budget.ts';
import { COMPARISONS_PER_STEP } from '../scheduling/search-budget.ts';
import type { ModelNode } from './model-node.ts';
import type { PodGroup, PodGroups } from './pod-groups.ts';

/** By default replicas are spread with a skew of 3 over hosts and of 5 over zones. */
const DEFAULT_SKEWS = 3 - 1 + (5 - 1);
const SPREAD_WEIGHT = 2;
/** Scores are whole percentages, and a tie is broken by chance. */
const NOISE = 0.015;

export interface QueuedPod {
  pod: Pod;
  group: PodGroup;
}

/** Gives the function that queues some of the groups' pods, in the order in which it is given them. */
export function indexQueuedPods({ all }: PodGroups): (pods: Pod[]) => QueuedPod[] {
  const queued = new Map(all.flatMap((group) => group.pods.map((pod) => [pod, { pod, group }])));
  return (pods) => pods.flatMap((pod) => queued.get(pod) ?? []);
}

export function countZones(nodes: { node: { labels: Labels } }[]): number {
  return listDistinct(nodes.map(({ node }) => node.labels[ZONE_LABEL])).length;
}

export class SchedulerModel {
  /** Those of the trial that is running. */
  readonly placements: (QueuedPod & { node: ModelNode })[] = [];
  /** For each group, the last turn in which it found no room. */
  readonly #failedIn: number[];
  #turn = 0;
  #random = new Random();
  readonly #zoneWeight: number;

  constructor(
    private readonly groups: PodGroups,
    zones: number,
    private readonly allowance: Allowance,
  ) {
    this.#failedIn = groups.all.map(() => 0);
    this.#zoneWeight = Math.log(zones + 2);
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
    for (const { group, node } of this.placements.splice(0)) node.count(group, -1);
    return result;
  }

  #scheduleOne({ pod, group }: QueuedPod, nodes: ModelNode[]): boolean {
    const feasible: ModelNode[] = [];
    for (const node of nodes) if (node.fits(group)) feasible.push(node);
    this.allowance.spend(8 + nodes.length / 2 + feasible.length);
    if (feasible.length > 1) this.#score(group, feasible);
    const node = group.dependsOnPods ? this.#placeInSimulator(pod, feasible) : findBest(feasible);
    if (!node) return false;
    node.count(group, 1);
    this.placements.push({ pod, group, node });
    return true;
  }

  #score(group: PodGroup, feasible: ModelNode[]): void {
    const { index } = group;
    const hostWeight = Math.log(feasible.length + 2);
    let mostCrowded = 0;
    for (const node of feasible) {
      node.crowding =
        (node.replicas[index] ?? 0) * hostWeight + (node.zoneReplicas[index] ?? 0) * this.#zoneWeight + DEFAULT_SKEWS;
      mostCrowded = Math.max(mostCrowded, node.crowding);
    }
    const weight = group.isSpreadByDefault ? SPREAD_WEIGHT / mostCrowded : 0;
    // One score is the mean free share of cpu and memory, and the other takes off half the gap between the two.
    for (const node of feasible) {
      node.score = node.measureFree(group) - weight * node.crowding + NOISE * this.#random.next();
    }
  }

  /** On the best node that the rules between pods allow. */
  #placeInSimulator(pod: Pod, feasible: ModelNode[]): ModelNode | undefined {
    const { simulator } = this.groups;
    const findRefusal = simulator.judge(pod);
    for (let node = findBest(feasible); node?.nodeInfo; node = findBest(feasible)) {
      this.allowance.spend(COMPARISONS_PER_STEP / 8 + feasible.length / 2);
      if (!findRefusal(node.nodeInfo)) {
        this.allowance.spend(COMPARISONS_PER_STEP);
        simulator.place(pod, node.nodeInfo);
        return node;
      }
      feasible.splice(feasible.indexOf(node), 1);
    }
    return undefined;
  }
}

function findBest(nodes: ModelNode[]): ModelNode | undefined {
  let [best] = nodes;
  for (const node of nodes) if (best && node.score > best.score) best = node;
  return best;
}
