// Searches for the nodes to remove and to launch all at once, so that no pod is sent to a node that goes next.

import { isMarkedUnneeded } from '../../cluster/taints.ts';
import { anneal } from '../../packing/anneal.ts';
import { listNodeOptions } from '../../packing/node-options.ts';
import { SpotShares } from '../../packing/spot-diversity.ts';
import { sumPrices } from '../../packing/vary-nodes.ts';
import { compareBy } from '../../primitives/collections.ts';
import { Random } from '../../primitives/random.ts';
import type { ScaleUpPlan } from '../../provisioning/scale-up-plan.ts';
import { groupSimilarPools } from '../../provisioning/similar-groups.ts';
import { Allowance } from '../../scheduling/search-budget.ts';
import { Appraisal, ROUNDING } from './appraisal.ts';
import { DrainTrials } from './drain-trials.ts';
import { findMoveBlocker, measureSavings, sumLaunches } from './move.ts';
import type { Scope, Source } from './scope.ts';
import type { PlannedMove } from './variations.ts';
import { MoveVariations } from './variations.ts';

/** Of the search budget. */
const SEARCH_SHARE = 1 / 8;
/** The temperature is a share of the mean node's price, and the share is of the allowance. */
const DELETING = { temperature: 0.15, triesPerNode: 100, share: 0.15 };
const REPLACING = { temperature: 0.2, triesPerNode: 1500, share: 1 };

/**
 * One trial is enough to steer by. Of thousands of moves some pass many by luck, so one that is to be made has to pass
 * more, and the most if one node that stays after all could undo its savings.
 */
const TRIALS = { large: 16, delicate: 96 };
/** A move that may not be made can be a step towards one that may. What it lacks counts against it so many times. */
const PENALTIES = { noPlace: 2, shortfall: 2 };
/** A node that is marked counts for this much more, so that an equal move does not start its time again. */
const MARKED_BONUS = 0.02;

export class MoveSearch {
  readonly #allowance: Allowance;
  readonly #random = new Random();
  readonly #trials: DrainTrials;
  readonly #appraisal: Appraisal;
  readonly #moves: MoveVariations;
  readonly #spot: SpotShares;
  #best: { move: PlannedMove; gain: number } | undefined;

  constructor(
    private readonly scope: Scope,
    before: ScaleUpPlan,
    /** Multiplies its steps and its tries. */
    private readonly effort: number,
  ) {
    const { state, sources, launching } = scope;
    const allowance = new Allowance(state.searchBudget * SEARCH_SHARE * effort);
    const trials = new DrainTrials(state, { ...scope, sources: sources.map(({ stateNode }) => stateNode) }, allowance);
    const options = listNodeOptions(trials.groups, groupSimilarPools(launching, state.config.scaling.balance), {
      findPrice: ({ price }) => price,
      mayTake: () => true,
    });
    [this.#allowance, this.#trials, this.#spot] = [allowance, trials, SpotShares.of(state.nodes)];
    this.#appraisal = new Appraisal(scope, trials, options);
    const wastefulFirst = sources.toSorted(compareBy((source) => -this.#appraisal.measureWaste(source)));
    this.#moves = new MoveVariations(wastefulFirst, options, { trials, before, allowance, random: this.#random });
  }

  /**
   * The move that is worth most, of those that it meets. It first settles which nodes are best kept with nothing
   * launched. Otherwise it would soon have replaced them all, and never find its way back.
   */
  find(): PlannedMove | undefined {
    const moves = this.#moves;
    const [none, marked] = [moves.create([]), this.scope.sources.filter(isMarked)];
    const deletion = this.#anneal([none, moves.create(marked)], (move) => moves.varyDeletion(move), DELETING);
    this.#downsize(this.#best?.move ?? none);
    const starts = [deletion, moves.repair(marked), moves.replace(marked)];
    this.#anneal([this.#best?.move ?? none, ...starts], (move) => moves.vary(move), REPLACING);
    return this.#best?.move;
  }

  /** The plainest moves must not be left to chance. */
  #downsize(start: PlannedMove): void {
    let move = start;
    for (const source of this.#moves.sources) {
      const larger = this.#allowance.left > 0 ? this.#moves.downsize(move, source) : undefined;
      if (larger) this.#score(larger, -(this.#best?.gain ?? 0));
      move = this.#best?.move ?? move;
    }
  }

  #anneal(
    starts: [PlannedMove, ...PlannedMove[]],
    vary: (move: PlannedMove) => PlannedMove,
    stage: typeof DELETING,
  ): PlannedMove {
    const { sources } = this.scope;
    const landscape = {
      vary,
      score: (move: PlannedMove, limit: number): number => this.#score(move, limit),
      temperature: (stage.temperature * sumPrices(sources)) / sources.length,
      maxTries: stage.triesPerNode * sources.length * this.effort,
      share: stage.share,
    };
    return anneal(starts, landscape, this.#allowance, this.#random);
  }

  /** Also notes the best move that may be made. */
  #score(move: PlannedMove, limit: number): number {
    const { removed, nodes } = move;
    const [worth, shortfall] = [this.#appraisal.measureWorth(move), this.#appraisal.measureShortfall(move)];
    const bonus = MARKED_BONUS * sumPrices(removed.filter(isMarked)) - nodes.length * ROUNDING;
    const gain = worth + bonus - PENALTIES.shortfall * shortfall;
    if (-gain > limit || findMoveBlocker(move, this.scope, this.#spot)) return Number.POSITIVE_INFINITY;

    const isBest = worth > ROUNDING && shortfall === 0 && (!this.#best || gain > this.#best.gain);
    const drained = removed.map(({ stateNode }) => stateNode);
    const isDelicate = removed.length <= 3 || 2 * sumLaunches(move) > measureSavings(move);
    const trials = isDelicate ? TRIALS.delicate : TRIALS.large;
    let [score, isPlaced] = [-gain, true];
    for (let trial = 0; trial < (isBest && isPlaced ? trials : 1) && score <= limit; trial += 1) {
      const left = this.#trials.run(trial, drained, nodes);
      score += PENALTIES.noPlace * this.#appraisal.sumUnplaced(left);
      isPlaced &&= left.length === 0;
    }
    if (isBest && isPlaced) this.#best = { move, gain };
    return score;
  }
}

function isMarked({ stateNode }: Source): boolean {
  return isMarkedUnneeded(stateNode.node);
}
