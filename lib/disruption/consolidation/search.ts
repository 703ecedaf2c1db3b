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
import { compareBy, sumBy } from '../../primitives/collections.ts';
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
const EVICTION_COST = 0.15;
/** A move has to pass every trial, but these few are enough to steer the search. */
const STEERING_TRIALS = 2;
const NO_PLACE_PREMIUM = 1.5;
/** A node that is marked counts for this much more, so that an equal move does not start its time again. */
const MARKED_BONUS = 0.02;

/** As a share of a node's mean price. */
const MOVE_TEMPERATURE = 0.05;
const TRIES_PER_NODE = 1500;
const PACKING_CHANCE = 0.1;

const SHORTFALL_PREMIUM = 2;
const EPSILON = 1e-7;

export type PlannedMove = Move & NodeSet;

export class MoveSearch {
  /** In the order in which they are drained: those with the largest pods first, while there is most room. */
  readonly #sources: Source[];
  readonly #allowance: Allowance;
  readonly #random = new Random();
  readonly #trials: DrainTrials;
  readonly #options: NodeOption[];
  readonly #launch: (wanted: NodeOption[]) => NodeSet;
  readonly #spot: SpotShares;
  readonly #values: number[];
  readonly #evictionCosts: Map<Source, number>;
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
    this.#sources = sources.toSorted(compareBy((source) => -this.#measureLargestPod(source)));
    const { groups } = this.#trials;
    const options = listNodeOptions(groups, groupSimilarPools(launching, state.config.scaling.balance), {
      findPrice: ({ price }) => price,
      mayTake: () => true,
    });
    this.#options = shortlistOptions(groups.all, options, []);
    this.#launch = createLauncher(before, options);
    this.#spot = SpotShares.of(state.nodes);

    this.#values = estimateValues(groups.all, [...options, ...sources.map((source) => this.#toBin(source))]);
    const queued = sources.flatMap((source) => this.#listQueued(source));
    const perPod = (EVICTION_COST * this.#sumValues(queued)) / (queued.length || 1);
    this.#evictionCosts = new Map(sources.map((each) => [each, perPod * each.stateNode.pods.filter(isPresent).length]));
  }

  /** The move that saves most beyond what it has to, of those that it meets. */
  find(): PlannedMove | undefined {
    const marked = this.#sources.filter(({ stateNode }) => isMarkedUnneeded(stateNode.node));
    const stranded = this.#trials.run(
      0,
      marked.map(({ stateNode }) => stateNode),
    );
    const starts = [
      this.#toMove(marked, this.#pack(stranded)),
      this.#toMove(marked, this.#pack(marked.flatMap((each) => this.#listQueued(each)))),
    ];
    anneal(
      [this.#toMove([], []), ...starts],
      {
        vary: (move) => this.#vary(move),
        score: (move, limit) => this.#score(move, limit),
        temperature: (MOVE_TEMPERATURE * sumPrices(this.#sources)) / this.#sources.length,
        maxTries: TRIES_PER_NODE * this.#sources.length,
      },
      this.#allowance,
      this.#random,
    );
    return this.#best?.move;
  }

  #vary({ removed, nodes }: PlannedMove): PlannedMove {
    const random = this.#random;
    const kept = [...removed];
    const restored = random.next() < 0.3 ? kept.splice(random.below(kept.length), 1) : [];
    const staying = this.#sources.filter((source) => !removed.includes(source));
    const added = Array.from({ length: random.pick([0, 0, 1, 1, 1, 2, 3]) ?? 0 }).flatMap(() =>
      staying.splice(random.below(staying.length), 1),
    );
    const all = this.#sources.filter((source) => kept.includes(source) || added.includes(source));
    const [chance, hasChanged] = [random.next(), added.length + restored.length > 0];
    if (chance < 0.25 && hasChanged) return this.#toMove(all, nodes);
    if (chance < 0.25 + PACKING_CHANCE && added.length > 0)
      return this.#toMove(all, [...nodes, ...this.#pack(added.flatMap((source) => this.#listQueued(source)))]);
    return this.#toMove(all, varyNodes(nodes, this.#options, random, sumPrices(added) - sumPrices(restored)));
  }

  /** Notes the best move that may be made. One that leaves pods without a place is only a step towards another. */
  #score(move: PlannedMove, limit: number): number {
    const { removed, nodes } = move;
    const savings = measureSavings(move);
    const worth = savings - sumBy(removed, (source) => this.#evictionCosts.get(source) ?? 0);
    const shortfall = Math.max(
      0,
      this.scope.state.config.scaling.consolidation.minSavings * sumPrices(removed) - savings - EPSILON,
    );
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

  #pack(pods: QueuedPod[]): NodeOption[] {
    const { all } = this.#trials.groups;
    const counts = all.map(() => 0);
    for (const { group } of pods) counts[group.index] = (counts[group.index] ?? 0) + 1;
    const supply = { findPrice: ({ price }: Bin): number => price, take: (): boolean => true };
    this.#allowance.spend(2 * all.length * this.#options.length);
    const [packing] = generatePackings<NodeOption>(all, this.#options, () => supply, this.#allowance, counts);
    return packing?.filled.map(({ bin }) => bin) ?? [];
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
