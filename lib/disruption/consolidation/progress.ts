// A move that has begun: its replacements come, and its nodes are checked again and drained in turn.

import type { ConsolidationState, StoredMove } from '../../cluster/formats/consolidation.ts';
import type { StateNode } from '../../cluster/state-node.ts';
import { findRemovalReason } from '../../cluster/state-node.ts';
import { sumPrices } from '../../packing/vary-nodes.ts';
import { hold } from '../../planner/blocker.ts';
import { sumBy } from '../../primitives/collections.ts';
import { isAhead, MINUTE } from '../../primitives/time.ts';
import { Allowance } from '../../scheduling/search-budget.ts';
import { ZoneBalance } from '../zones.ts';
import { DrainTrials, RECHECKS } from './drain-trials.ts';
import type { ConsolidationPlan, NodeStanding } from './plan.ts';
import type { Scope, Source } from './scope.ts';
import { countComing, isEmpty, measureClusterCost } from './scope.ts';

/** Auto Scaling may not show a launch at once. */
const LAUNCH_LAG = MINUTE;

/** `isUndone` once one of its drains has been called off. */
export function advanceMove(
  scope: Scope,
  stored: ConsolidationState,
  move: StoredMove,
  isUndone: boolean,
): ConsolidationPlan {
  const { state, blocked } = scope;
  const { now, config } = state;
  const { launched = 0 } = move;
  const byInstance = new Map(state.nodes.map((each) => [each.node.instanceId, each]));
  const present = move.nodes.flatMap(({ instanceId }) => byInstance.get(instanceId) ?? []);
  const going = present.filter((each) => findRemovalReason(each) === 'consolidation');
  const gone = move.nodes.filter(({ instanceId }) => {
    const own = byInstance.get(instanceId);
    return !own || (own.condition === 'leaving' && !going.includes(own));
  });
  const hasProgressed = gone.length > (move.gone?.count ?? 0);
  const progressAt = hasProgressed ? now : (move.gone?.at ?? move.since);
  const isOver = isUndone || now >= progressAt + config.scaling.launchTimeout || isAhead(progressAt, now);

  // A PodDisruptionBudget allows evictions again once the pods of the last drain are Ready.
  const held = present.filter((each) => blocked.get(each)?.reason === 'budget-exhausted');
  const waiting = isOver
    ? []
    : present.flatMap((each) => scope.sources.find(({ stateNode }) => stateNode === each) ?? []);
  const coming =
    move.launched === undefined
      ? 0
      : countComing(state.scalablePools.filter(({ group }) => move.groups.includes(group.name)));
  const wait = coming > 0 ? hold('waiting-for-replacement', `${coming} on the way`) : undefined;
  const mustPay = gone.length + going.length === 0 ? launched - sumBy(held, ({ price = 0 }) => price) : 0;
  const due = wait ? [] : chooseNext(scope, waiting, present, mustPay);
  const mayGoOn =
    wait !== undefined || held.length > 0 || (move.launched !== undefined && now < move.since + LAUNCH_LAG);
  if (going.length + due.length === 0 && (isOver || !mayGoOn || waiting.length + held.length === 0))
    return endMove(scope, stored, move, sumPrices(gone) - launched);

  const nodes = new Map<string, NodeStanding>();
  for (const each of scope.targets.filter(
    (target) => isEmpty(target) && move.groups.includes(target.group?.name ?? ''),
  ))
    nodes.set(each.node.name, { blocker: hold('node-needed', 'pods are being moved to it') });
  for (const each of isOver ? [] : held) nodes.set(each.node.name, { blocker: blocked.get(each), isMarked: true });
  for (const source of waiting) {
    const blocker = due.includes(source) ? undefined : { ...(wait ?? hold('waiting-for-turn')), hourly: -source.price };
    nodes.set(source.stateNode.node.name, { blocker, isMarked: true });
  }
  const detail = `${gone.length} of ${move.nodes.length} nodes are gone`;
  return {
    nodes,
    state: hasProgressed ? { ...stored, move: { ...move, gone: { count: gone.length, at: now } } } : undefined,
    remark: { ...hold('consolidation', detail), hourly: launched - sumPrices(move.nodes) },
  };
}

/** The nodes that can be drained now, as the cluster really is. None if those that can go at all cost no more than `mustPay`. */
function chooseNext(scope: Scope, waiting: Source[], all: StateNode[], mustPay: number): Source[] {
  const { state, nominated } = scope;
  const sources = waiting.map(({ stateNode }) => stateNode);
  if (sources.length === 0) return [];
  const targets = scope.targets.filter((each) => !all.includes(each));
  const trials = new DrainTrials(state, { sources, targets, nominated }, new Allowance(Number.POSITIVE_INFINITY));
  const pick = (most: number, fits: (drained: StateNode[]) => boolean): Source[] => {
    const chosen: Source[] = [];
    for (const source of waiting)
      if (chosen.length < most && fits([...chosen, source].map(({ stateNode }) => stateNode))) chosen.push(source);
    return chosen;
  };
  const fits = (drained: StateNode[], trial: number): boolean => trials.run(trial, drained).length === 0;
  const pays = (trial: number): boolean => sumPrices(pick(waiting.length, (drained) => fits(drained, trial))) > mustPay;
  if (mustPay > 0 && !RECHECKS.slice(0, 3).some(pays)) return [];

  const zones = new ZoneBalance(state);
  const isDue = (drained: StateNode[]): boolean =>
    drained.every((each) => !zones.findBlocker(each)) && RECHECKS.every((trial) => fits(drained, trial));
  return pick(state.config.scaling.scaleDown.maxDrains, isDue);
}

/** A move has failed if the cluster is no cheaper for it, whether its own nodes stayed or its pods needed new ones. */
function endMove(
  { state }: Scope,
  { failures }: ConsolidationState,
  move: StoredMove,
  saved: number,
): ConsolidationPlan {
  const cost = measureClusterCost(state);
  const hasFailed = saved <= 0 || cost >= move.costBefore;
  return {
    nodes: new Map(),
    state: { failures: hasFailed ? { count: (failures?.count ?? 0) + 1, at: state.now } : undefined },
    saved: hasFailed ? undefined : saved,
  };
}
