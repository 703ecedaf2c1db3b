import type { StateNode } from '../../cluster/state-node.ts';
import { sumPrices } from '../../packing/vary-nodes.ts';
import { Allowance } from '../../scheduling/search-budget.ts';
import { ZoneBalance } from '../zones.ts';
import { DrainTrials, RECHECKS } from './drain-trials.ts';
import type { NodeStanding } from './plan.ts';
import type { Scope, Source } from './scope.ts';

/**
 * Those of a move's `waiting` nodes that can be drained now, as the cluster really is, with no pod sent to any of `all`.
 * None if those that can go at all cost no more than `mustPay`.
 */
export function planNextDrains(
  scope: Scope,
  waiting: Source[],
  all: StateNode[],
  mustPay = 0,
): Map<Source, NodeStanding> {
  if (waiting.length === 0) return new Map();
  const { state, nominated } = scope;
  const targets = scope.targets.filter((each) => !all.includes(each));
  const trials = new DrainTrials(
    state,
    { sources: toNodes(waiting), targets, nominated },
    new Allowance(Number.POSITIVE_INFINITY),
  );
  const fits = (drained: StateNode[], trial: number): boolean => trials.run(trial, drained).length === 0;
  const pays = (trial: number): boolean =>
    sumPrices(pick(waiting, waiting.length, (drained) => fits(drained, trial))) > mustPay;
  if (mustPay > 0 && !RECHECKS.slice(0, 3).some(pays)) return new Map();

  const zones = new ZoneBalance(state);
  // Drains that begin together may overtake each other.
  const isDue = (drained: StateNode[]): boolean =>
    drained.every((each) => !zones.findBlocker(each)) &&
    RECHECKS.every((trial) => fits(drained, trial) && (drained.length === 1 || fits(drained.toReversed(), trial)));
  const due = pick(waiting, state.config.scaling.scaleDown.maxDrains, isDue);
  const destinations = trials.predict(1, toNodes(due));
  return new Map(due.map((source) => [source, { blocker: undefined, isMarked: true, destinations }]));
}

/** Takes each in turn that can go beside those before it. */
function pick(sources: Source[], most: number, canGo: (drained: StateNode[]) => boolean): Source[] {
  const chosen: Source[] = [];
  for (const source of sources) if (chosen.length < most && canGo(toNodes([...chosen, source]))) chosen.push(source);
  return chosen;
}

function toNodes(sources: Source[]): StateNode[] {
  return sources.map(({ stateNode }) => stateNode);
}
