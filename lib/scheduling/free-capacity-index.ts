import type { Resources } from '../cluster/resources.ts';
import type { NodeInfo } from './node-info.ts';

/** Less than any request, even one for nothing. */
const CLOSED = -1;
const DIMENSIONS = ['cpu', 'memory', 'pods'];
const WIDTH = DIMENSIONS.length;

/**
 * Nodes in order, under a binary tree that holds the most that is free anywhere below each branch. Finding the first
 * node with room skips the full ones a branch at a time, which keeps packing close to linear.
 */
export class FreeCapacityIndex {
  readonly #nodeInfos: NodeInfo[] = [];
  readonly #slots = new Map<NodeInfo, number>();
  #leaves = 1;
  #most = new Float64Array(2 * WIDTH).fill(CLOSED);

  push(nodeInfo: NodeInfo): void {
    if (this.#nodeInfos.length === this.#leaves) this.#double();
    this.#slots.set(nodeInfo, this.#nodeInfos.length);
    this.#nodeInfos.push(nodeInfo);
    this.update(nodeInfo, nodeInfo.free);
  }

  pop(): void {
    const nodeInfo = this.#nodeInfos.pop();
    if (!nodeInfo) return;
    this.update(nodeInfo, undefined);
    this.#slots.delete(nodeInfo);
  }

  /** Notes what the node has free by now or, given nothing, that it takes no more pods. */
  update(nodeInfo: NodeInfo, free: Resources | undefined): void {
    const leaf = this.#leaves + (this.#slots.get(nodeInfo) ?? 0);
    DIMENSIONS.forEach((name, dimension) => {
      this.#most[leaf * WIDTH + dimension] = free ? Math.max(0, free[name] ?? 0) : CLOSED;
    });
    let branch = leaf >> 1;
    while (branch >= 1 && this.#refresh(branch)) branch >>= 1;
  }

  mayHaveRoom({ cpu = 0, memory = 0, pods = 0 }: Resources, branch = 1): boolean {
    return cpu <= this.#read(branch, 0) && memory <= this.#read(branch, 1) && pods <= this.#read(branch, 2);
  }

  findFirst(requests: Resources, accepts: (nodeInfo: NodeInfo) => boolean): NodeInfo | undefined {
    const wanted = { cpu: requests.cpu ?? 0, memory: requests.memory ?? 0, pods: requests.pods ?? 0 };
    return this.#search(1, wanted, accepts);
  }

  #search(branch: number, wanted: Resources, accepts: (nodeInfo: NodeInfo) => boolean): NodeInfo | undefined {
    if (!this.mayHaveRoom(wanted, branch)) return undefined;
    if (branch < this.#leaves)
      return this.#search(2 * branch, wanted, accepts) ?? this.#search(2 * branch + 1, wanted, accepts);
    const nodeInfo = this.#nodeInfos[branch - this.#leaves];
    return nodeInfo && accepts(nodeInfo) ? nodeInfo : undefined;
  }

  #read(branch: number, dimension: number): number {
    return this.#most[branch * WIDTH + dimension] ?? CLOSED;
  }

  /** Returns whether that changed the branch. If not, those above it are right as they are. */
  #refresh(branch: number): boolean {
    let hasChanged = false;
    for (let dimension = 0; dimension < WIDTH; dimension += 1) {
      const most = Math.max(this.#read(2 * branch, dimension), this.#read(2 * branch + 1, dimension));
      hasChanged ||= most !== this.#read(branch, dimension);
      this.#most[branch * WIDTH + dimension] = most;
    }
    return hasChanged;
  }

  #double(): void {
    const leaves = this.#most.subarray(this.#leaves * WIDTH);
    this.#leaves *= 2;
    this.#most = new Float64Array(2 * this.#leaves * WIDTH).fill(CLOSED);
    this.#most.set(leaves, this.#leaves * WIDTH);
    for (let branch = this.#leaves - 1; branch >= 1; branch -= 1) this.#refresh(branch);
  }
}
