import { compareBy, groupBy, listDistinct, sumBy } from '../primitives/collections.ts';
import type { Random } from '../primitives/random.ts';
import { SECOND } from '../primitives/time.ts';
import type { Allowance } from '../scheduling/search-budget.ts';
import { COMPARISONS_PER_STEP } from '../scheduling/search-budget.ts';
import type { NewNode } from './model-nodes.ts';
import { ModelNodes } from './model-nodes.ts';
import type { NodeOption } from './node-options.ts';
import type { PodGroups } from './pod-groups.ts';
import type { QueuedPod } from './scheduler-model.ts';
import { SchedulerModel } from './scheduler-model.ts';

/** In how many waves the nodes become Ready, in each trial. The scheduler spreads pods within a wave, and fills one before the next. */
const WAVES = [1, 3, 1, 1];

/** What the scheduler makes of some new nodes, when pods are waiting for them. */
export class BurstTrials {
  readonly #queues: QueuedPod[][];
  readonly #nodes: ModelNodes;
  readonly #model: SchedulerModel;
  readonly #needsSimulator: boolean;

  constructor(
    groups: PodGroups,
    options: NodeOption[],
    /** What it costs to leave a pod of each group for a later node. */
    private readonly values: number[],
    private readonly allowance: Allowance,
    random: Random,
  ) {
    this.#queues = WAVES.map(() => queuePods(groups, random));
    this.#nodes = new ModelNodes(groups, random, WAVES.length);
    this.#model = new SchedulerModel(groups, listDistinct(options.map(({ zone }) => zone)).length, allowance);
    this.#needsSimulator = groups.all.some(({ dependsOnPods }) => dependsOnPods);
  }

  /** The mean cost of the pods that stay pending. It stops once that is sure to be above the limit. */
  measureLeft(options: NodeOption[], limit: number): number {
    const nodes = this.#nodes.launch(options);
    let mean = 0;
    for (const [trial, waves] of WAVES.entries()) {
      if (mean > limit) break;
      const arrivals = [...groupBy(nodes, ({ delays }) => Math.floor((delays[trial] ?? 0) * waves))].sort(
        compareBy(([wave]) => wave),
      );
      const left = this.#model.runTrial(trial, () =>
        this.#run(
          this.#queues[trial] ?? [],
          arrivals.map(([, wave]) => wave),
        ),
      );
      mean += sumBy(left, ({ group }) => this.values[group.index] ?? 0) / WAVES.length;
    }
    return mean;
  }

  #run(queue: QueuedPod[], waves: NewNode[][]): QueuedPod[] {
    this.allowance.spend(waves.flat().length * (this.#needsSimulator ? 2 * COMPARISONS_PER_STEP : 10));
    if (this.#needsSimulator) this.#nodes.simulate(waves.flat());
    return waves.reduce((left, wave, index) => {
      // One pod can make an earlier node right for another. Otherwise that has refused them for good.
      const open = this.#needsSimulator ? waves.slice(0, index + 1).flat() : wave;
      return this.#model.schedule(
        left,
        open.map(({ node }) => node),
      );
    }, queue);
  }
}

/**
 * The queue keeps to the order in which pods were made, which is known only to the second.
 * https://github.com/kubernetes/kubernetes/blob/release-1.34/pkg/scheduler/framework/plugins/queuesort/priority_sort.go
 */
function queuePods(groups: PodGroups, random: Random): QueuedPod[] {
  return groups.all
    .flatMap((group) => {
      const delay = random.next() * SECOND;
      return group.pods.map((pod) => ({ pod, group, at: pod.createdAt + delay + random.next() * SECOND }));
    })
    .sort(
      compareBy(
        ({ pod }) => -pod.priority,
        ({ at }) => at,
      ),
    );
}
