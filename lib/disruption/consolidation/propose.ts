// Looks for the next move. Its nodes are marked, and it begins once they have been for long enough.

import type { ConsolidationState, StoredMove } from '../../cluster/formats/consolidation.ts';
import { isPresent } from '../../cluster/pod.ts';
import { sumPodRequests } from '../../cluster/pod-requirements.ts';
import { measureSize } from '../../cluster/resources.ts';
import { findUnneededSince, isMarkedUnneeded } from '../../cluster/taints.ts';
import type { Blocker } from '../../planner/blocker.ts';
import { hold } from '../../planner/blocker.ts';
import { compareBy, groupBy, listDistinct, sumBy } from '../../primitives/collections.ts';
import { formatTime } from '../../primitives/time.ts';
import { takeTurn } from '../../primitives/turns.ts';
import type { ScaleUpPlan } from '../../provisioning/scale-up-plan.ts';
import { findCooldown } from '../graceful.ts';
import type { DisruptionContext } from '../method.ts';
import type { Move } from './move.ts';
import { measureSavings, sumLaunches } from './move.ts';
import { planNextDrains } from './next-drains.ts';
import type { ConsolidationPlan, NodeStanding } from './plan.ts';
import type { Scope, Source } from './scope.ts';
import { countComing, isEmpty, measureClusterCost } from './scope.ts';
import { MoveSearch } from './search.ts';
import type { PlannedMove } from './variations.ts';

/** The most nodes that one search looks at, and so that one move removes. */
const MAX_NODES = 60;
/**
 * Most passes find no move, so their search is short. What a large move misses is seldom worth a second one, so it is
 * searched for again at length before it begins. A large cluster's pass has no time for that.
 */
const THOROUGH = { effort: 5, leastRemoved: 4, mostNodes: 200 };

export function proposeMove(
  context: DisruptionContext,
  scope: Scope,
  before: ScaleUpPlan,
  stored: ConsolidationState,
): ConsolidationPlan {
  const { state } = scope;
  const { now } = state;
  const { consolidation, scaleDown } = state.config.scaling;
  const findStart = ({ stateNode, pool: { scaling } }: Source): number => {
    // A pool that has been given a time of its own keeps its nodes for that long.
    const own = scaling.scaleDown.after === scaleDown.after ? 0 : scaling.scaleDown.after;
    return findUnneededSince(stateNode.node, now) + Math.max(consolidation.after, own);
  };
  const launching = scope.launching.filter((pool) => before.count(pool) === 0);
  const search = (sources: Source[], targets = scope.targets, effort = 1): PlannedMove | undefined =>
    sources.length > 0 ? new MoveSearch({ ...scope, sources, targets, launching }, before, effort).find() : undefined;

  const sources = chooseSources(scope);
  // No move could begin now, and the pass has had its search already.
  if (context.isScalingUp) return keepMarks(sources);
  const wait = findCooldown(context) ?? (countComing(scope.launching) > 0 ? hold('waiting-for-capacity') : undefined);
  const due = wait ? [] : sources.filter((source) => findStart(source) <= now);
  // In a cluster that keeps changing, the best move may always have a node that is new to it. Those that are due do not wait for that.
  const unripe = new Set(
    sources
      .filter((each) => !due.includes(each) && isMarkedUnneeded(each.stateNode.node))
      .map(({ stateNode }) => stateNode),
  );
  const targets = scope.targets.filter((each) => !unripe.has(each));
  const ready = search(due, targets);
  if (ready) {
    const isThorough = ready.removed.length >= THOROUGH.leastRemoved && state.nodes.length <= THOROUGH.mostNodes;
    return beginMove((isThorough && search(due, targets, THOROUGH.effort)) || ready, scope, stored);
  }

  const move = due.length < sources.length ? search(sources) : undefined;
  if (!move) return { nodes: new Map() };
  const until = Math.max(...move.removed.map(findStart));
  return describeMove(move, (now < until ? undefined : wait) ?? hold('waiting-for-time', `until ${formatTime(until)}`));
}

function keepMarks(sources: Source[]): ConsolidationPlan {
  const marked = sources.filter(({ stateNode }) => isMarkedUnneeded(stateNode.node));
  const standing = { blocker: hold('waiting-for-capacity'), isMarked: true };
  return { nodes: new Map(marked.map(({ stateNode }) => [stateNode.node.name, standing])) };
}

/** How many passes it takes until a search has looked at each of so many nodes. */
export function countTurns(nodes: number): number {
  return nodes <= MAX_NODES ? 1 : Math.ceil(nodes / (MAX_NODES / 2));
}

/** Those that are marked, then those that waste most, and the others in turn. */
function chooseSources({ sources, state }: Scope): Source[] {
  if (sources.length <= MAX_NODES) return sources;
  const ranked = sources
    .map((source) => {
      const { node, pods } = source.stateNode;
      const used = measureSize(sumPodRequests(pods));
      return {
        source,
        isMarked: isMarkedUnneeded(node),
        waste: source.price * (1 - used / (measureSize(node.allocatable) || 1)),
      };
    })
    .sort(
      compareBy(
        ({ isMarked }) => !isMarked,
        ({ waste }) => -waste,
      ),
    );
  const count = Math.min(MAX_NODES, Math.max(MAX_NODES / 2, ranked.filter(({ isMarked }) => isMarked).length));
  const first = new Set(ranked.slice(0, count).map(({ source }) => source));
  return [
    ...first,
    ...takeTurn(
      sources.filter((source) => !first.has(source)),
      MAX_NODES - count,
      state.now,
    ),
  ];
}

function beginMove(move: PlannedMove, scope: Scope, stored: ConsolidationState): ConsolidationPlan {
  const { state, targets } = scope;
  const { removed, launches, plan } = move;
  const groups = [...launches.map(({ pool }) => pool.group), ...targets.filter(isEmpty).map(({ group }) => group)];
  const begun: StoredMove = {
    since: state.now,
    nodes: removed.map(({ stateNode, price }) => ({ instanceId: stateNode.node.instanceId ?? '', price })),
    launched: launches.length > 0 ? sumLaunches(move) : undefined,
    groups: listDistinct(groups.map((group) => group?.name)),
    costBefore: measureClusterCost(state),
  };
  const wait = hold(launches.length > 0 ? 'waiting-for-replacement' : 'waiting-for-turn');
  const described = describeMove(move, wait);
  const due = planNextDrains(
    scope,
    launches.length > 0 ? [] : removed,
    removed.map(({ stateNode }) => stateNode),
  );
  for (const [{ stateNode }, standing] of due) described.nodes.set(stateNode.node.name, standing);
  return {
    ...described,
    scaleUp: plan,
    replacing: new Set(launches.map(({ pool }) => pool)),
    state: { ...stored, move: begun },
  };
}

function describeMove(move: Move, wait: Blocker): ConsolidationPlan {
  const { removed, launches } = move;
  const pods = sumBy(removed, ({ stateNode }) => stateNode.pods.filter(isPresent).length);
  const kinds = [...groupBy(launches, ({ pool, offering }) => offering.instanceType ?? pool.name)];
  const replacements = kinds.map(([name, { length }]) => `${length} ${name}`).join(', ') || 'none';
  const toStanding = ({ stateNode, price }: Source): [string, NodeStanding] => [
    stateNode.node.name,
    { blocker: { ...wait, hourly: -price }, isMarked: true },
  ];
  return {
    nodes: new Map(removed.map(toStanding)),
    remark: {
      ...hold('consolidation', `nodes to remove: ${removed.length}, pods to move: ${pods}, to launch: ${replacements}`),
      hourly: -measureSavings(move),
    },
  };
}
