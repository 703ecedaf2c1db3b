import type { ClusterState } from '../../cluster/cluster-state.ts';
import { createSimulator } from '../../cluster/cluster-state.ts';
import type { Pod } from '../../cluster/pod.ts';
import { isPresent } from '../../cluster/pod.ts';
import type { StateNode } from '../../cluster/state-node.ts';
import { listExpectedPods, toSimulatedNode } from '../../cluster/state-node.ts';
import type { ModelNode } from '../../packing/model-node.ts';
import { ModelNodes } from '../../packing/model-nodes.ts';
import type { NodeOption } from '../../packing/node-options.ts';
import { PodGroups } from '../../packing/pod-groups.ts';
import type { QueuedPod } from '../../packing/scheduler-model.ts';
import { countZones, indexQueuedPods, SchedulerModel } from '../../packing/scheduler-model.ts';
import { remember } from '../../primitives/collections.ts';
import { Random } from '../../primitives/random.ts';
import { isExpendable } from '../../provisioning/pending-pods.ts';
import type { NodeInfo } from '../../scheduling/node-info.ts';
import type { Allowance } from '../../scheduling/search-budget.ts';
import { COMPARISONS_PER_STEP } from '../../scheduling/search-budget.ts';
import { describeNode, findDestinationBlocker } from './destinations.ts';
import { queueEvicted } from './return-order.ts';
import { chooseTargets } from './targets.ts';

/** The trials by which a drain is checked again. The search's have some of the worst order for late pods too, which leaves a margin. */
export const RECHECKS = [1, 2, 3, 5, 6, 7, 9, 10];

export interface DrainScope {
  /** The nodes that may be drained. */
  sources: StateNode[];
  /** Those that may be given pods, unless they are drained. */
  targets: StateNode[];
  /** The pending pods that have a place, by the name of its node. */
  nominated: ReadonlyMap<string, Pod[]>;
}

/** What the scheduler would do with the pods of some nodes that are drained one after another. */
export class DrainTrials {
  readonly groups: PodGroups;
  readonly #nodes: ModelNodes;
  readonly #model: SchedulerModel;
  readonly #queues: Map<StateNode, QueuedPod[][]>;
  /** The pods that are going to be scheduled whatever is drained. */
  readonly #arriving: QueuedPod[];
  readonly #targets: Map<StateNode, ModelNode>;
  readonly #forbidden = new Map<StateNode, Set<ModelNode>>();
  /** Empty unless some pod needs the simulator. */
  readonly #nodeInfos = new Map<StateNode, NodeInfo>();

  constructor(
    private readonly state: ClusterState,
    private readonly scope: DrainScope,
    private readonly allowance: Allowance,
  ) {
    const leaving = state.nodes.filter(({ condition }) => condition === 'leaving');
    const arriving = new Set([...state.newPods, ...leaving.flatMap((each) => this.#listMoving(each))]);
    const simulator = createSimulator(state);
    this.groups = new PodGroups(simulator, [...arriving, ...scope.sources.flatMap((each) => this.#listMoving(each))]);
    this.#nodes = new ModelNodes(this.groups, new Random(), 0);
    this.#model = new SchedulerModel(this.groups, countZones(state.nodes), allowance);

    const toQueue = indexQueuedPods(this.groups);
    this.#arriving = toQueue([...arriving]);
    this.#queues = new Map(
      scope.sources.map((each) => [each, [queueEvicted(toQueue(this.#listMoving(each)), 0, state)]]),
    );

    if (this.groups.all.some(({ dependsOnPods }) => dependsOnPods)) {
      for (const each of state.nodes) {
        const staying = this.#listPods(each).filter((pod) => !arriving.has(pod));
        this.#nodeInfos.set(each, simulator.add(toSimulatedNode(each), staying, { open: false }));
      }
    }
    for (const each of state.nodes)
      if (each.condition !== 'leaving') this.#nodes.addToZone(each.node, this.#listPods(each));
    const targets = scope.targets.map((stateNode) => ({ stateNode, pods: this.#listPods(stateNode) }));
    this.#targets = chooseTargets(targets, this.groups, this.#nodes);
    for (const [stateNode, node] of this.#targets) node.nodeInfo = this.#nodeInfos.get(stateNode);
  }

  /** The pods that leave the node. */
  listQueued(source: StateNode): QueuedPod[] {
    return this.#queues.get(source)?.[0] ?? [];
  }

  /** The pods that find no place in one trial, or one that they must not have. */
  run(trial: number, drained: StateNode[], launched: NodeOption[] = []): QueuedPod[] {
    return this.#model.runTrial(trial, () => this.#drain(trial, drained, launched));
  }

  /** The name of the node that each pod goes to in one trial. */
  predict(trial: number, drained: StateNode[]): Map<Pod, string | undefined> {
    const names = new Map([...this.#targets].map(([stateNode, node]) => [node, stateNode.node.name]));
    return this.#model.runTrial(trial, () => {
      this.#drain(trial, drained, []);
      return new Map(this.#model.placements.map(({ pod, node }) => [pod, names.get(node)]));
    });
  }

  #drain(trial: number, drained: StateNode[], launched: NodeOption[]): QueuedPod[] {
    const added = this.#nodes.launch(launched);
    const nodes = added.map(({ node }) => node);
    for (const [stateNode, node] of this.#targets) if (!drained.includes(stateNode)) nodes.push(node);
    this.allowance.spend(this.#targets.size * (1 + drained.length / 8));
    if (this.#nodeInfos.size > 0) this.#nodes.simulate(added);
    this.#model.schedule(this.#arriving, nodes);
    const left = drained.flatMap((source) => {
      const queues = this.#queues.get(source) ?? [];
      queues[trial] ??= queueEvicted(this.listQueued(source), trial, this.state);
      this.#countInZone(source, -1);
      this.#vacate(source);
      const [from, forbidden] = [this.#model.placements.length, this.#listForbidden(source)];
      const unplaced = this.#model.schedule(queues[trial], nodes);
      return forbidden.size > 0
        ? [...unplaced, ...this.#model.placements.slice(from).filter(({ node }) => forbidden.has(node))]
        : unplaced;
    });
    for (const source of drained) this.#countInZone(source, 1);
    return left;
  }

  #listForbidden(source: StateNode): Set<ModelNode> {
    const isForbidden = ([target]: [StateNode, ModelNode]): unknown =>
      findDestinationBlocker(source, describeNode(target, this.state), this.state);
    return remember(
      this.#forbidden,
      source,
      () => new Set([...this.#targets].filter(isForbidden).map(([, node]) => node)),
    );
  }

  #countInZone(source: StateNode, change: 1 | -1): void {
    const replicas = this.#nodes.findZoneReplicas(source.node);
    for (const { group } of this.listQueued(source)) replicas[group.index] = (replicas[group.index] ?? 0) + change;
  }

  #vacate(source: StateNode): void {
    const nodeInfo = this.#nodeInfos.get(source);
    if (!nodeInfo) return;
    this.allowance.spend((COMPARISONS_PER_STEP * (8 + nodeInfo.pods.size)) / 4);
    this.groups.simulator.vacate(nodeInfo);
  }

  #listPods(stateNode: StateNode): Pod[] {
    return [...listExpectedPods(stateNode), ...(this.scope.nominated.get(stateNode.node.name) ?? [])];
  }

  #listMoving(stateNode: StateNode): Pod[] {
    return listExpectedPods(stateNode).filter((pod) => isPresent(pod) && !isExpendable(pod, this.state.config.scaling));
  }
}
