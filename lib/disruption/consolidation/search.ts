// Searches for the nodes to remove and to launch all at once, so that no pod is sent to a node that goes next.

import { isPresent } from '../../cluster/pod.ts';
import { isMarkedUnneeded } from '../../cluster/taints.ts';
import { anneal } from '../../packing/anneal.ts';
import { generatePackings } from '../../packing/fill.ts';
import type { Bin, NodeOption } from '../../packing/node-options.ts';
import { estimateValues, listNodeOptions, measureSize, shortlistOptions } from '../../packing/node-options.ts';
import type { QueuedPod } from '../../packing/scheduler-model.ts';
import { SpotShares } from '../../packing/spot-diversity.ts';
import { sumPrices, varyNodes } from '../../packing/vary-nodes.ts';
import { compareBy, remember, sumBy } from '../../primitives/collections.ts';
import { Random } from '../../primitives/random.ts';
import type { NodeSet } from '../../provisioning/launch-options.ts';
import { createLauncher } from '../../provisioning/launch-options.ts';
import type { ScaleUpPlan } from '../../provisioning/scale-up-plan.ts';
import { groupSimilarPools } from '../../provisioning/similar-groups.ts';
import { Allowance } from '../../scheduling/search-budget.ts';
import { DrainTrials, TRIALS } from './drain-trials.ts';
import type { Move } from './move.ts';
import { findMoveBlocker, measureSavings } from './move.ts';
import type { Scope, Source } from './scope.ts';

/** Moving a pod has to save this share of what the average pod costs. */
const EVICTION_COST = 0.3;
/** A move has to pass every trial, but these few are enough to steer the search. */
const STEERING_TRIALS = 2;
const NO_PLACE_PREMIUM = 1.5;
/** A node that is marked counts for this much more, so that an equal move does not start its time again. */
const MARKED_BONUS = 0.02;

/** As a share of a node's mean price. */
const MOVE_TEMPERATURE = 0.1;
const TRIES_PER_NODE = 1500;
const PACKING_CHANCE = 0.15;
const DELETION_SHARE = 0.25;
const DELETION_TEMPERATURE = 0.15;
const MAX_EVICTION_COST = 0.03;
const BIAS = 1.5;

const SHORTFALL_PREMIUM = 2;
const EPSILON = 1e-7;

export type PlannedMove = Move & NodeSet;

export class MoveSearch {
  /** In the order in which they are drained: those with the largest pods first, while there is most room. */
  readonly #drainOrder: Source[];
  /** Those that waste most first. */
  readonly #sources: Source[];
  readonly #allowance: Allowance;
  readonly #random = new Random();
  readonly #trials: DrainTrials;
  readonly #options: NodeOption[];
  readonly #launch: (wanted: NodeOption[]) => NodeSet;
  readonly #spot: SpotShares;
  readonly #values: number[];
  readonly #evictionCosts: Map<Source, number>;
  readonly #packed = new Map<string, NodeOption[]>();
  #best: { move: PlannedMove; gain: number } | undefined;

  constructor(
    private readonly scope: Scope,
    before: ScaleUpPlan,
    steps: number,
  ) {
    const { state, sources, launching } = scope;
    this.#allowance = new Allowance(steps);
    this.#trials = new DrainTrials(
      state,
      { ...scope, sources: sources.map(({ stateNode }) => stateNode) },
      this.#allowance,
    );
    this.#drainOrder = sources.toSorted(compareBy((source) => -this.#measureLargestPod(source)));
    const { groups } = this.#trials;
    const options = listNodeOptions(groups, groupSimilarPools(launching, state.config.scaling.balance), {
      findPrice: ({ price }) => price,
      mayTake: () => true,
    });
    this.#options = shortlistOptions(groups.all, options, []);
    this.#launch = createLauncher(before, options);
    this.#spot = SpotShares.of(state.nodes);

    this.#values = estimateValues(groups.all, [...options, ...sources.map((source) => this.#toBin(source))]);
    this.#sources = sources.toSorted(compareBy((source) => this.#sumValues(this.#listQueued(source)) / source.price));
    const queued = sources.flatMap((source) => this.#listQueued(source));
    const perPod = Math.min(
      (EVICTION_COST * this.#sumValues(queued)) / (queued.length || 1),
      (MAX_EVICTION_COST * sumPrices(sources)) / sources.length,
    );
    this.#evictionCosts = new Map(sources.map((each) => [each, perPod * each.stateNode.pods.filter(isPresent).length]));
  }

  /**
   * The move that saves most beyond what it has to, of those that it meets. It first settles which nodes are best kept
   * with nothing launched. Otherwise it would soon have replaced them all, and never find its way back.
   */
  find(): PlannedMove | undefined {
    const marked = this.#drainOrder.filter(({ stateNode }) => isMarkedUnneeded(stateNode.node));
    const none = this.#toMove([], []);
    const deletion = this.#anneal(
      [none, this.#toMove(marked, [])],
      ({ removed }) => this.#toMove(this.#varyRemoved(removed), []),
      DELETION_SHARE,
      DELETION_TEMPERATURE,
      100,
    );
    const starts = [
      deletion,
      this.#repair(marked, []),
      this.#toMove(marked, this.#pack(marked.flatMap((each) => this.#listQueued(each)))),
    ];
    this.#anneal(
      [this.#best?.move ?? none, ...starts],
      (move) => this.#vary(move),
      1,
      MOVE_TEMPERATURE,
      TRIES_PER_NODE,
    );
    return this.#best?.move;
  }

  #anneal(
    starts: [PlannedMove, ...PlannedMove[]],
    vary: (move: PlannedMove) => PlannedMove,
    share: number,
    heat: number,
    tries: number,
  ): PlannedMove {
    const { length } = this.#sources;
    const score = (move: PlannedMove, limit: number): number => this.#score(move, limit);
    const landscape = {
      vary,
      score,
      temperature: (heat * sumPrices(this.#sources)) / length,
      maxTries: tries * length,
      share,
    };
    return anneal(starts, landscape, this.#allowance, this.#random);
  }

  #varyRemoved(removed: Source[]): Source[] {
    const random = this.#random;
    const kept = [...removed];
    if (random.next() < 0.5) kept.splice(random.below(kept.length), random.pick([1, 1, 1, 2]));
    const staying = this.#sources.filter((source) => !removed.includes(source));
    const added = Array.from({ length: random.pick([0, 1, 1, 1, 2, 2, 3]) ?? 0 }).flatMap(() =>
      staying.splice(Math.floor(random.next() ** BIAS * staying.length), 1),
    );
    return this.#inDrainOrder([...kept, ...added]);
  }

  #vary(move: PlannedMove): PlannedMove {
    const [random, { nodes }] = [this.#random, move];
    const removed = random.next() < 0.75 ? this.#varyRemoved(move.removed) : move.removed;
    const chance = random.next();
    if (chance < 0.15 && removed !== move.removed) return this.#toMove(removed, nodes);
    if (chance < 0.15 + PACKING_CHANCE)
      return this.#repair(
        removed,
        nodes.filter(() => random.next() * nodes.length > 0.5),
      );
    return this.#toMove(removed, varyNodes(nodes, this.#options, random, sumPrices(removed) - sumPrices(move.removed)));
  }

  /** Adds nodes for the pods that would have no place. */
  #repair(removed: Source[], nodes: NodeOption[]): PlannedMove {
    const left = this.#trials.run(
      1,
      removed.map(({ stateNode }) => stateNode),
      nodes,
    );
    return this.#toMove(removed, left.length > 0 ? [...nodes, ...this.#pack(left)] : nodes);
  }

  /** Notes the best move that may be made. One that leaves pods without a place is only a step towards another. */
  #score(move: PlannedMove, limit: number): number {
    const { removed, nodes } = move;
    const { worth, shortfall } = this.#appraise(move);
    const bonus = MARKED_BONUS * sumPrices(removed.filter(({ stateNode }) => isMarkedUnneeded(stateNode.node)));
    const gain = worth + bonus - SHORTFALL_PREMIUM * shortfall - nodes.length * EPSILON;
    if (-gain > limit || findMoveBlocker(move, this.scope, this.#spot)) return Number.POSITIVE_INFINITY;

    const isBest = worth > EPSILON && shortfall === 0 && gain > (this.#best?.gain ?? -1);
    const drained = removed.map(({ stateNode }) => stateNode);
    let [score, isPlaced] = [-gain, true];
    for (let trial = 0; score <= limit && trial < (isBest && isPlaced ? TRIALS : STEERING_TRIALS); trial += 1) {
      const left = this.#trials.run(trial, drained, nodes);
      score += (NO_PLACE_PREMIUM * this.#sumValues(left)) / STEERING_TRIALS;
      isPlaced &&= left.length === 0;
    }
    if (isBest && isPlaced) this.#best = { move, gain };
    return score;
  }

  #appraise(move: Move): { worth: number; shortfall: number } {
    const savings = measureSavings(move);
    const least = this.scope.state.config.scaling.consolidation.minSavings * sumPrices(move.removed);
    return {
      worth: savings - sumBy(move.removed, (source) => this.#evictionCosts.get(source) ?? 0),
      shortfall: Math.max(0, least - savings - EPSILON),
    };
  }

  #inDrainOrder(sources: Source[]): Source[] {
    return this.#drainOrder.filter((source) => sources.includes(source));
  }

  #pack(pods: QueuedPod[]): NodeOption[] {
    const { all } = this.#trials.groups;
    const counts = all.map(() => 0);
    for (const { group } of pods) counts[group.index] = (counts[group.index] ?? 0) + 1;
    this.#allowance.spend(2 * all.length);
    return remember(this.#packed, counts.join(), () => {
      const supply = { findPrice: ({ price }: Bin): number => price, take: (): boolean => true };
      this.#allowance.spend((2 * all.length + 100) * this.#options.length);
      const [packing] = generatePackings<NodeOption>(all, this.#options, () => supply, this.#allowance, counts);
      return packing?.filled.map(({ bin }) => bin) ?? [];
    });
  }

  #toMove(removed: Source[], wanted: NodeOption[]): PlannedMove {
    this.#allowance.spend(
      60 * wanted.length + 20 * removed.length + 4 * this.#sources.length + 2 * this.#options.length,
    );
    return { removed, ...this.#launch(wanted) };
  }

  #toBin({ stateNode: { node }, price }: Source): Bin {
    const { groups } = this.#trials;
    return {
      room: groups.toVector(node.allocatable),
      takes: groups.listMatches({ ...node, attachLimits: {} }),
      zone: '',
      price,
    };
  }

  #listQueued({ stateNode }: Source): QueuedPod[] {
    return this.#trials.listQueued(stateNode);
  }

  #measureLargestPod(source: Source): number {
    return measureSize(this.#listQueued(source).at(-1)?.pod.requirements.requests ?? {});
  }

  #sumValues(pods: QueuedPod[]): number {
    return sumBy(pods, ({ group }) => this.#values[group.index] ?? 0);
  }
}
