import type { ClusterState } from '../cluster/cluster-state.ts';
import { createSimulator } from '../cluster/cluster-state.ts';
import type { Pod } from '../cluster/pod.ts';
import { isPresent } from '../cluster/pod.ts';
import type { StateNode } from '../cluster/state-node.ts';
import { listExpectedPods, takesEvictedPods, toSimulatedNode } from '../cluster/state-node.ts';
import { compareBy, remember } from '../primitives/collections.ts';
import { isExpendable } from '../provisioning/pending-pods.ts';
import { schedulePods, sortLargestFirst } from '../scheduling/bin-packing.ts';
import type { NodeInfo } from '../scheduling/node-info.ts';
import type { SchedulingSimulator } from '../scheduling/simulator.ts';
import type { Candidate } from './candidate.ts';

/** The cluster with pods moved about. They go to the fullest nodes, which are the least likely to go next. */
export class DrainSimulation {
  readonly #simulator: SchedulingSimulator;
  readonly #nodeInfos = new Map<string, NodeInfo>();
  /** A move that was undone leaves its pods in here, but not on the node. */
  readonly #movedTo = new Map<NodeInfo, Set<Pod>>();

  /** Begins with the drains that are under way ended, and with the new pods placed. */
  constructor(
    private readonly state: ClusterState,
    /** These are the last to be given pods. */
    lastChoices: Candidate[],
    /** The pending pods that have a place, by the name of its node. */
    nominated: ReadonlyMap<string, Pod[]>,
  ) {
    this.#simulator = createSimulator(state);
    const mayGo = new Set(lastChoices.map(({ stateNode }) => stateNode.node.name));
    const fullestFirst = compareBy<StateNode>(
      ({ node }) => mayGo.has(node.name),
      ({ utilization }) => -utilization.overall.share,
    );
    for (const stateNode of state.nodes.toSorted(fullestFirst)) {
      const { name } = stateNode.node;
      const pods = [...listExpectedPods(stateNode), ...(nominated.get(name) ?? [])];
      this.#nodeInfos.set(
        name,
        this.#simulator.add(toSimulatedNode(stateNode), pods, { open: takesEvictedPods(stateNode) }),
      );
    }
    this.#schedule(state.newPods);
    for (const stateNode of state.nodes) if (stateNode.condition === 'leaving') this.drain(stateNode);
  }

  /** Once the budget is spent, pods find no place whether or not there is one. */
  get isSpent(): boolean {
    return this.#simulator.isSpent;
  }

  /** Moves the node's pods, and those that earlier drains sent there. Returns the ones that find no place. */
  drain(stateNode: StateNode, destinations?: Candidate['destinations']): Pod[] {
    const nodeInfo = this.#nodeInfos.get(stateNode.node.name);
    if (!nodeInfo) return [];
    const moving = this.#listPods(stateNode, nodeInfo).filter(
      (pod) => isPresent(pod) && !isExpendable(pod, this.state.config.scaling),
    );
    this.#simulator.vacate(nodeInfo);
    // In the method's order, since one pod can make a place right for the next.
    const isMoving = new Set(moving);
    for (const [pod, name = ''] of destinations ?? [])
      if (isMoving.has(pod) && this.#send(pod, name)) isMoving.delete(pod);
    return this.#schedule(sortLargestFirst([...isMoving], nodeInfo.node.allocatable));
  }

  /** Drains the node, but changes nothing unless every pod finds a place. */
  tryDrain({ stateNode, destinations }: Candidate): Pod[] {
    return this.#simulator.fork(
      () => this.drain(stateNode, destinations),
      (left) => left.length === 0,
    );
  }

  /** The pods that the node is left with. */
  predictPods(stateNode: StateNode): Pod[] {
    const nodeInfo = this.#nodeInfos.get(stateNode.node.name);
    const pods = nodeInfo ? this.#listPods(stateNode, nodeInfo) : [];
    return pods.filter((pod) => nodeInfo?.pods.has(pod) || !isPresent(pod));
  }

  #listPods(stateNode: StateNode, nodeInfo: NodeInfo): Pod[] {
    const movedHere = [...(this.#movedTo.get(nodeInfo) ?? [])].filter((pod) => nodeInfo.pods.has(pod));
    return [...listExpectedPods(stateNode), ...movedHere];
  }

  #send(pod: Pod, name: string): boolean {
    const nodeInfo = this.#nodeInfos.get(name);
    if (!nodeInfo || !this.#simulator.isOpen(nodeInfo) || this.#simulator.findRefusal(pod, nodeInfo)) return false;
    this.#simulator.place(pod, nodeInfo);
    remember(this.#movedTo, nodeInfo, () => new Set<Pod>()).add(pod);
    return true;
  }

  #schedule(pods: Pod[]): Pod[] {
    const { placements, left } = schedulePods(this.#simulator, pods);
    for (const [pod, nodeInfo] of placements) remember(this.#movedTo, nodeInfo, () => new Set<Pod>()).add(pod);
    return left;
  }
}
