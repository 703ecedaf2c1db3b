import { generatePackings } from '../../packing/fill.ts';
import type { Bin, NodeOption, PoolOffering } from '../../packing/node-options.ts';
import { shortlistOptions } from '../../packing/node-options.ts';
import type { QueuedPod } from '../../packing/scheduler-model.ts';
import { sumPrices, varyNodes } from '../../packing/vary-nodes.ts';
import { hasRoom } from '../../packing/vectors.ts';
import { compareBy, remember } from '../../primitives/collections.ts';
import type { Random } from '../../primitives/random.ts';
import type { NodeSet } from '../../provisioning/launch-options.ts';
import { createLauncher } from '../../provisioning/launch-options.ts';
import type { ScaleUpPlan } from '../../provisioning/scale-up-plan.ts';
import type { Allowance } from '../../scheduling/search-budget.ts';
import { listDrainOrders, varyOrder } from './drain-orders.ts';
import type { DrainTrials } from './drain-trials.ts';
import type { Move } from './move.ts';
import type { Source } from './scope.ts';

/** Its `order` has all the nodes that could be removed, as they would be drained. */
export type PlannedMove = Move & NodeSet & { order: Source[] };

/** The share of variations that change only the order of the drains. */
const REORDERING = 0.4;

interface Surroundings {
  trials: DrainTrials;
  before: ScaleUpPlan;
  allowance: Allowance;
  random: Random;
}

/** Makes up the moves that a search tries. */
export class MoveVariations {
  readonly #orders: [Source[], ...Source[][]];
  readonly #options: NodeOption[];
  readonly #launch: (wanted: NodeOption[]) => NodeSet;
  readonly #packed = new Map<string, NodeOption[]>();

  constructor(
    /** The first are tried most often. */
    readonly sources: Source[],
    options: NodeOption[],
    private readonly surroundings: Surroundings,
  ) {
    const { trials, before } = surroundings;
    this.#orders = listDrainOrders(sources, trials);
    this.#options = shortlistOptions(trials.groups.all, options);
    this.#launch = createLauncher(before, options);
  }

  create(removed: Source[], wanted: NodeOption[] = [], order = this.#orders[0]): PlannedMove {
    this.surroundings.allowance.spend(
      60 * wanted.length + 20 * removed.length + 4 * this.sources.length + 2 * this.#options.length,
    );
    return { removed: order.filter((source) => removed.includes(source)), order, ...this.#launch(wanted) };
  }

  /** With new nodes for all of their pods. */
  replace(removed: Source[]): PlannedMove {
    return this.create(
      removed,
      this.#pack(removed.flatMap(({ stateNode }) => this.surroundings.trials.listQueued(stateNode))),
    );
  }

  /** The move with one more node, which gives way to the cheapest of its zone that holds all its pods. That suits any rule between pods. */
  downsize({ removed, nodes, order }: PlannedMove, source: Source): PlannedMove | undefined {
    const { trials } = this.surroundings;
    const queued = trials.listQueued(source.stateNode);
    const requests = trials.groups.sumRequests(queued);
    const isNear = ({ offering }: PoolOffering): boolean =>
      offering.zone === (source.stateNode.member?.zone ?? offering.zone);
    const [option] = this.#options
      .filter(({ price, room, sources }) => price < source.price && hasRoom(room, requests) && sources.some(isNear))
      .filter(({ takes }) => queued.every(({ group }) => takes[group.index]))
      .sort(compareBy(({ price }) => price));
    return option && !removed.includes(source)
      ? this.create([...removed, source], [...nodes, option], order)
      : undefined;
  }

  /** With further nodes for the pods that would have no place. */
  repair(removed: Source[], nodes: NodeOption[] = [], order = this.#orders[0]): PlannedMove {
    const drained = order.filter((source) => removed.includes(source)).map(({ stateNode }) => stateNode);
    const left = this.surroundings.trials.run(1, drained, nodes);
    return this.create(removed, left.length > 0 ? [...nodes, ...this.#pack(left)] : nodes, order);
  }

  /** A move that launches nothing, as this one. */
  varyDeletion(move: PlannedMove): PlannedMove {
    return this.#varyOrder(move) ?? this.create(this.#varyRemoved(move), [], move.order);
  }

  #varyOrder({ removed, nodes, order }: PlannedMove): PlannedMove | undefined {
    const { random } = this.surroundings;
    if (removed.length < 2 || random.next() > REORDERING) return undefined;
    const other = random.next() < 0.15 ? random.pick(this.#orders) : undefined;
    return this.create(removed, nodes, other ?? varyOrder(order, removed, random));
  }

  /** Keeps up to two of the nodes after all, and removes up to three others. */
  #varyRemoved({ removed }: Move): Source[] {
    const { random } = this.surroundings;
    const kept = [...removed];
    if (random.next() < 0.5) kept.splice(random.below(kept.length), random.pick([1, 1, 1, 2]));
    const staying = this.sources.filter((source) => !removed.includes(source));
    const added = Array.from({ length: random.pick([0, 1, 1, 1, 2, 2, 3]) ?? 0 }).flatMap(() =>
      staying.splice(Math.floor(random.next() ** 1.5 * staying.length), 1),
    );
    return [...kept, ...added];
  }

  vary(move: PlannedMove): PlannedMove {
    const [{ random }, { nodes, order }] = [this.surroundings, move];
    const reordered = this.#varyOrder(move);
    if (reordered) return reordered;
    const removed = random.next() < 0.75 ? this.#varyRemoved(move) : move.removed;
    const chance = random.next();
    if (chance < 0.15 && removed !== move.removed) return this.create(removed, nodes, order);
    if (chance < 0.2)
      return this.repair(
        removed,
        nodes.filter(() => random.next() * nodes.length > 0.5),
        order,
      );
    return this.create(
      removed,
      varyNodes(nodes, this.#options, random, sumPrices(removed) - sumPrices(move.removed)),
      order,
    );
  }

  #pack(pods: QueuedPod[]): NodeOption[] {
    const { trials, allowance } = this.surroundings;
    const { all } = trials.groups;
    const counts = all.map(() => 0);
    for (const { group } of pods) counts[group.index] = (counts[group.index] ?? 0) + 1;
    allowance.spend(2 * all.length);
    return remember(this.#packed, counts.join(), () => {
      const supply = { findPrice: ({ price }: Bin): number => price, take: (): boolean => true };
      allowance.spend((2 * all.length + 100) * this.#options.length);
      const [packing] = generatePackings<NodeOption>(all, this.#options, () => supply, allowance, counts);
      return packing?.filled.map(({ bin }) => bin) ?? [];
    });
  }
}
