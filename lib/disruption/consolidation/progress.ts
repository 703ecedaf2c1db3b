// A move that has begun: its replacements come, and its nodes are checked again and drained in turn.

import type { ClusterState } from '../../cluster/cluster-state.ts';
import type { ConsolidationState, StoredMove } from '../../cluster/formats/consolidation.ts';
import { findRemovalReason } from '../../cluster/state-node.ts';
import { sumPrices } from '../../packing/vary-nodes.ts';
import { hold } from '../../planner/blocker.ts';
import { sumBy } from '../../primitives/collections.ts';
import { isAhead, MINUTE } from '../../primitives/time.ts';
import { planNextDrains } from './next-drains.ts';
import type { ConsolidationPlan, NodeStanding } from './plan.ts';
import type { Scope } from './scope.ts';
import { countComing, isEmpty, measureClusterCost } from './scope.ts';

/** Auto Scaling may not show a launch at once. */
const LAUNCH_LAG = MINUTE;

/** Whether EC2 had none of its replacements. A pool that launches nothing keeps the time of its last scale-up. */
export function foundNoCapacity({ launched, groups, since }: StoredMove, { scalablePools }: ClusterState): boolean {
  const states = scalablePools.filter(({ group }) => groups.includes(group.name)).map(({ scaling }) => scaling.state);
  return (
    launched !== undefined &&
    states.some(({ shortages = [] }) => shortages.some(({ failedAt }) => failedAt >= since)) &&
    states.every(({ scaledUpAt = 0 }) => scaledUpAt < since)
  );
}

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
  const due = planNextDrains(scope, wait ? [] : waiting, present, mustPay);
  const mayGoOn =
    wait !== undefined || held.length > 0 || (move.launched !== undefined && now < move.since + LAUNCH_LAG);
  if (going.length + due.size === 0 && (isOver || !mayGoOn || waiting.length + held.length === 0))
    return endMove(scope, stored, move, sumPrices(gone) - launched);

  const nodes = new Map<string, NodeStanding>();
  for (const each of scope.targets.filter(
    (target) => isEmpty(target) && move.groups.includes(target.group?.name ?? ''),
  ))
    nodes.set(each.node.name, { blocker: hold('node-needed', 'pods are being moved to it') });
  for (const each of isOver ? [] : held) nodes.set(each.node.name, { blocker: blocked.get(each), isMarked: true });
  for (const source of waiting) {
    const blocker = { ...(wait ?? hold('waiting-for-turn')), hourly: -source.price };
    nodes.set(source.stateNode.node.name, due.get(source) ?? { blocker, isMarked: true });
  }
  const detail = `${gone.length} of ${move.nodes.length} nodes are gone`;
  return {
    nodes,
    state: hasProgressed ? { ...stored, move: { ...move, gone: { count: gone.length, at: now } } } : undefined,
    remark: { ...hold('consolidation', detail), hourly: launched - sumPrices(move.nodes) },
  };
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
