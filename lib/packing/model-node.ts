import type { NodeInfo } from '../scheduling/node-info.ts';
import type { PodGroup } from './pod-groups.ts';
import type { Vector } from './vectors.ts';
import { addVector, hasRoom } from './vectors.ts';

/** A node that the scheduler's model can send pods to. Every search spends most of its time in here. */
export class ModelNode {
  /** Set while the simulator is needed. */
  nodeInfo: NodeInfo | undefined = undefined;
  /** What the model has just found out about it, for one pod. */
  score = 0.5;
  crowding = 0.5;
  /** The first two of what is free, which turn most pods away. */
  #cpu = 0.5;
  #memory = 0.5;
  readonly #perCpu: number = 0.5;
  readonly #perMemory: number = 0.5;

  constructor(
    private readonly free: Vector,
    [cpu = 0, memory = 0]: Vector,
    private readonly takes: boolean[],
    /** How many pods of each group it has, and its zone has. */
    readonly replicas: Int32Array,
    readonly zoneReplicas: Int32Array,
  ) {
    [this.#cpu = 0, this.#memory = 0] = free;
    [this.#perCpu, this.#perMemory] = [1 / (cpu || 1), 1 / (memory || 1)];
  }

  fits(group: PodGroup): boolean {
    return (
      group.cpu <= this.#cpu &&
      group.memory <= this.#memory &&
      !!this.takes[group.index] &&
      hasRoom(this.free, group.requests)
    );
  }

  /** The lesser of the shares of cpu and memory that would stay free. */
  measureFree(group: PodGroup): number {
    return Math.min((this.#cpu - group.cpu) * this.#perCpu, (this.#memory - group.memory) * this.#perMemory);
  }

  count({ index, requests, cpu, memory }: PodGroup, change: 1 | -1): void {
    addVector(this.free, requests, -change);
    this.#cpu -= change * cpu;
    this.#memory -= change * memory;
    this.replicas[index] = (this.replicas[index] ?? 0) + change;
    this.zoneReplicas[index] = (this.zoneReplicas[index] ?? 0) + change;
  }
}
