import { compareBy, groupBy, listDistinct, sumBy } from '../primitives/collections.ts';
import type { Random } from '../primitives/random.ts';
import type { Allowance } from '../scheduling/search-budget.ts';
import { COMPARISONS_PER_STEP } from '../scheduling/search-budget.ts';
import type { ModelNode } from './model-node.ts';
import type { NewNode } from './model-nodes.ts';
import { ModelNodes } from './model-nodes.ts';
import type { NodeOption } from './node-options.ts';
import type { PodGroups } from './pod-groups.ts';
import type { QueuedPod } from './scheduler-model.ts';
import { SchedulerModel } from './scheduler-model.ts';
import { queuePods } from './scheduling-queue.ts';

/**
 * How the nodes of one launch become Ready, in each trial. The scheduler spreads pods over a batch, and fills one before
 * the next. It begins when the first node of a batch is there, so a share of the queue is tried `early` and goes to the back.
 */
const ARRIVALS = [
  { batches: 1, early: 0 },
  { batches: 1, early: 0.12 },
  { batches: 4, early: 0 },
  { batches: 2, early: 0.4 },
];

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
    this.#queues = ARRIVALS.map(() => queuePods(groups, random));
    this.#nodes = new ModelNodes(groups, random, ARRIVALS.length);
    this.#model = new SchedulerModel(groups, listDistinct(options.map(({ zone }) => zone)).length, allowance);
    this.#needsSimulator = groups.all.some(({ dependsOnPods }) => dependsOnPods);
  }

  /** The mean cost of the pods that stay pending. It stops once that is sure to be above the limit. */
  measureLeft(options: NodeOption[], limit: number, firstWave = options.length): number {
    const nodes = this.#nodes.launch(options);
    let mean = 0;
    for (const trial of ARRIVALS.keys()) {
      if (mean > limit) break;
      const left = this.#run(trial, [nodes.slice(0, firstWave), nodes.slice(firstWave)]);
      mean += sumBy(left, ({ group }) => this.values[group.index] ?? 0) / ARRIVALS.length;
    }
    return mean;
  }

  /** The pods that stay pending if the nodes come together. */
  listLeft(options: NodeOption[]): QueuedPod[] {
    return this.#run(0, [this.#nodes.launch(options)]);
  }

  #run(trial: number, waves: NewNode[][]): QueuedPod[] {
    const { batches = 1, early = 0 } = ARRIVALS[trial] ?? {};
    const findBatch = ({ delays }: NewNode): number => Math.floor((delays[trial] ?? 0) * batches);
    const all = waves.flat();
    this.allowance.spend(all.length * (this.#needsSimulator ? 2 * COMPARISONS_PER_STEP : 10));
    return this.#model.runTrial(trial, () => {
      if (this.#needsSimulator) this.#nodes.simulate(all);
      let [queue, open]: [QueuedPod[], ModelNode[]] = [this.#queues[trial] ?? [], []];
      for (const wave of waves.filter(({ length }) => length > 0)) {
        for (const [, batch] of [...groupBy(wave, findBatch)].sort(compareBy(([turn]) => turn))) {
          const head = Math.floor(early * queue.length);
          if (head > 0) queue = [...queue.slice(head), ...queue.slice(0, head)];
          // One pod can make an earlier node right for another. Otherwise that has refused them for good.
          open = [...(this.#needsSimulator ? open : []), ...batch.map(({ node }) => node)];
          queue = this.#model.schedule(queue, open);
        }
      }
      return queue;
    });
  }
}
