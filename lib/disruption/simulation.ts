import { emptyBoard, type Scene, takesPods } from '../cluster/cluster-state.ts';
import { isPresent, type Pod } from '../cluster/pod.ts';
import { type Machine, siteOf } from '../cluster/state-node.ts';
import { by, remember } from '../primitives/collections.ts';
import { isExpendable } from '../provisioning/pending-pods.ts';
import { largestFirst, seatAll } from '../scheduling/bin-packing.ts';
import type { Host } from '../scheduling/node-info.ts';
import type { Board } from '../scheduling/simulator.ts';

/** The cluster with pods moved about. They go to the fullest nodes, which are the least likely to go themselves. */
export class Rehearsal {
  readonly board: Board;
  readonly #hosts = new Map<Machine, Host>();
  readonly #guests = new Map<Host, Set<Pod>>();

  constructor(
    private readonly scene: Scene,
    /** The pending pods that have a place, by the name of its node. */
    awaited = new Map<string, Pod[]>(),
    /** These nodes are the last to be given pods. */
    mayGo = new Set<Machine>(),
  ) {
    this.board = emptyBoard(scene);
    const fullestFirst = by<Machine>(
      (machine) => mayGo.has(machine),
      ({ utilization }) => -utilization.overall.share,
    );
    for (const machine of scene.machines.toSorted(fullestFirst)) {
      const pods = [...machine.pods, ...(awaited.get(machine.node.name) ?? [])];
      this.#hosts.set(machine, this.board.add(siteOf(machine), pods, { open: takesPods(machine) }));
    }
  }

  get emptiestFirst(): Machine[] {
    return [...this.#hosts.keys()].reverse();
  }

  /** The pods that have been moved there. */
  guestsOf(machine: Machine): Pod[] {
    const host = this.#hosts.get(machine);
    // A move that was taken back has left its pods in the list, but not on the host.
    return host ? [...(this.#guests.get(host) ?? [])].filter((pod) => host.tenants.has(pod)) : [];
  }

  /** Moves the node's pods, and those that earlier removals sent there. Returns the ones that find no place. */
  evacuate(machine: Machine): Pod[] {
    const host = this.#hosts.get(machine);
    if (!host) return [];
    const moving = [...machine.pods, ...this.guestsOf(machine)].filter(
      (pod) => isPresent(pod) && !isExpendable(pod, this.scene.scaling),
    );
    this.board.vacate(host);
    return this.seat(largestFirst(moving, host.site.allocatable));
  }

  /** Returns the pods that find no place. */
  seat(pods: Pod[]): Pod[] {
    const { seats, left } = seatAll(this.board, pods);
    for (const [pod, seat] of seats) remember(this.#guests, seat, () => new Set<Pod>()).add(pod);
    return left;
  }
}
