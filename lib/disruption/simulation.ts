import { emptyBoard, type Scene, takesPods } from '../cluster/cluster-state.ts';
import { isPresent, type Pod } from '../cluster/pod.ts';
import { type StateNode, toSimulatedNode } from '../cluster/state-node.ts';
import { by, remember } from '../primitives/collections.ts';
import { isExpendable } from '../provisioning/pending-pods.ts';
import { largestFirst, schedulePods } from '../scheduling/bin-packing.ts';
import type { NodeInfo } from '../scheduling/node-info.ts';
import type { SchedulingSimulator } from '../scheduling/simulator.ts';

/** The cluster with pods moved about. They go to the fullest nodes, which are the least likely to go themselves. */
export class Rehearsal {
  readonly simulator: SchedulingSimulator;
  readonly #hosts = new Map<StateNode, NodeInfo>();
  readonly #guests = new Map<NodeInfo, Set<Pod>>();

  constructor(
    private readonly scene: Scene,
    /** The pending pods that have a place, by the name of its node. */
    awaited = new Map<string, Pod[]>(),
    /** These nodes are the last to be given pods. */
    mayGo = new Set<StateNode>(),
  ) {
    this.simulator = emptyBoard(scene);
    const fullestFirst = by<StateNode>(
      (stateNode) => mayGo.has(stateNode),
      ({ utilization }) => -utilization.overall.share,
    );
    for (const stateNode of scene.stateNodes.toSorted(fullestFirst)) {
      const pods = [...stateNode.pods, ...(awaited.get(stateNode.node.name) ?? [])];
      this.#hosts.set(stateNode, this.simulator.add(toSimulatedNode(stateNode), pods, { open: takesPods(stateNode) }));
    }
  }

  get emptiestFirst(): StateNode[] {
    return [...this.#hosts.keys()].reverse();
  }

  /** The pods that have been moved there. */
  guestsOf(stateNode: StateNode): Pod[] {
    const host = this.#hosts.get(stateNode);
    // A move that was taken back has left its pods in the list, but not on the host.
    return host ? [...(this.#guests.get(host) ?? [])].filter((pod) => host.pods.has(pod)) : [];
  }

  /** Moves the node's pods, and those that earlier removals sent there. Returns the ones that find no place. */
  evacuate(stateNode: StateNode): Pod[] {
    const host = this.#hosts.get(stateNode);
    if (!host) return [];
    const moving = [...stateNode.pods, ...this.guestsOf(stateNode)].filter(
      (pod) => isPresent(pod) && !isExpendable(pod, this.scene.scaling),
    );
    this.simulator.vacate(host);
    return this.schedulePod(largestFirst(moving, host.node.allocatable));
  }

  /** Returns the pods that find no place. */
  schedulePod(pods: Pod[]): Pod[] {
    const { placements, left } = schedulePods(this.simulator, pods);
    for (const [pod, schedulePod] of placements) remember(this.#guests, schedulePod, () => new Set<Pod>()).add(pod);
    return left;
  }
}
